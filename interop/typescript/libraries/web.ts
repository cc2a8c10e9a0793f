// The web server that the HTTP clients talk to, with and without TLS.

import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { CONNECTION_HEADERS, newIdentity } from "../servers/mock.js";

/** Nothing else listens in this network namespace. */
export const WEB = "http://localhost:8080";
export const SECURE_WEB = "https://localhost:8443";

const TEXT = { "content-type": "text/plain; charset=utf-8" };
const PAGE = "Boil the thé. ".repeat(20);

export async function startWeb(): Promise<void> {
  const plain = http.createServer(answer).listen(Number(new URL(WEB).port), "127.0.0.1");
  const secure = https.createServer(newIdentity([]), answer).listen(Number(new URL(SECURE_WEB).port), "127.0.0.1");
  await Promise.all([plain, secure].map((server) => once(server.unref(), "listening")));
}

async function answer(request: http.IncomingMessage, response: http.ServerResponse): Promise<unknown> {
  const { method, url = "" } = request;
  const body = await text(request);
  switch (url.split("?")[0]) {
    case "/echo": {
      const headers = Object.entries(request.headers).filter(([name]) => !CONNECTION_HEADERS.has(name));
      return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ method, url, headers: headers.sort(), body }));
    }
    case "/redirect":
      return response.writeHead(302, { location: "/echo?from=redirect" }).end();
    case "/cookies":
      return response.writeHead(200, { "set-cookie": ["a=1; Path=/", "b=2; Expires=Fri, 01 Jan 2100 00:00:00 GMT"] }).end();
    case "/gzip":
      return response.writeHead(200, { ...TEXT, "content-encoding": "gzip" }).end(gzipSync(PAGE));
    case "/br":
      return response.writeHead(200, { ...TEXT, "content-encoding": "br" }).end(brotliCompressSync(PAGE));
    case "/large":
      return response.writeHead(200, TEXT).end(PAGE.repeat(10_000));
    case "/never":
      return undefined;
    default:
      return response.writeHead(404, TEXT).end("There is no such page.");
  }
}
