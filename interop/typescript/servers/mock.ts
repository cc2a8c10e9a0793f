// Stands for every server's API, on loopback.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { bringUpLoopback } from "./server.js";

const here = (name: string): string => join(import.meta.dirname, name);

export const CERTIFICATE: string = here("mock.pem");

const PRIVATE_ADDRESS = "127.0.0.1";

/** Only in looks: it is given to this namespace's loopback interface, and there is no other. */
const PUBLIC_ADDRESS = "11.0.0.1";

/** These are about the connection, which in the sandbox is the runner's. */
export const CONNECTION_HEADERS: Set<string> = new Set(["accept-encoding", "connection", "content-length", "transfer-encoding"]);

export interface Request {
  line: string;
  headers: Record<string, unknown>;
  body: string;
}

export class Mock {
  pages: Record<string, unknown> = {};
  requests: Request[] = [];

  /**
   * Makes the hosts' names lead here. It must run in network and mount namespaces of its own.
   *
   * Only `privateHosts` have a private address, so the others need no grant but that of their names.
   */
  async start(hosts: string[], privateHosts: string[]): Promise<void> {
    bringUpLoopback();
    execFileSync("ip", ["address", "add", `${PUBLIC_ADDRESS}/32`, "dev", "lo"]);
    const addressOf = (host: string): string => (privateHosts.includes(host) ? PRIVATE_ADDRESS : PUBLIC_ADDRESS);
    const lines = hosts.map((host) => `${addressOf(host)} ${host}\n`);
    writeFileSync(here("hosts"), [`${PRIVATE_ADDRESS} localhost\n`, ...lines].join(""));
    execFileSync("mount", ["--bind", here("hosts"), "/etc/hosts"]);

    const identity = newIdentity(hosts);
    for (const address of [PRIVATE_ADDRESS, PUBLIC_ADDRESS]) {
      const plain = http.createServer((request, response) => this.#answer("http", request, response));
      const secure = https.createServer(identity, (request, response) => this.#answer("https", request, response));
      await Promise.all([plain.listen(80, address), secure.listen(443, address)].map((server) => once(server.unref(), "listening")));
    }
  }

  /** For use outside those namespaces. Returns the address of a proxy that answers every request itself, and passes none on. */
  async startAsProxy(hosts: string[]): Promise<string> {
    const proxy = http.createServer((request, response) => this.#answer("http", request, response));
    const secure = https.createServer(newIdentity(hosts), (request, response) => this.#answer("https", request, response));
    proxy.on("connect", (request, socket) => {
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      const server = request.url?.endsWith(":80") ? proxy : secure;
      server.emit("connection", socket);
    });
    await once(proxy.listen(0, PRIVATE_ADDRESS).unref(), "listening");
    return `http://${PRIVATE_ADDRESS}:${(proxy.address() as AddressInfo).port}`;
  }

  async #answer(scheme: string, request: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    // A request to a proxy has the whole address.
    const address = request.url?.startsWith("http://") ? request.url : `${scheme}://${request.headers.host}${request.url}`;
    const headers = Object.fromEntries(Object.entries(request.headers).filter(([name]) => !CONNECTION_HEADERS.has(name)));
    this.requests.push({ line: `${request.method} ${address}`, headers, body: await text(request) });
    const page = Object.entries(this.pages).find(([start]) => address.startsWith(start))?.[1];
    const json = { "content-type": "application/json" };
    if (page === undefined) response.writeHead(404, json).end(JSON.stringify({ message: "Not Found" }));
    else if (typeof page === "string") response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(page);
    else response.writeHead(200, json).end(JSON.stringify(page));
  }
}

/** Writes `CERTIFICATE`. */
export function newIdentity(hosts: string[]): https.ServerOptions {
  const names = ["localhost", ...hosts].map((host) => `DNS:${host}`).join(",");
  const extensions = ["-addext", `subjectAltName=${names}`, "-addext", "basicConstraints=critical,CA:FALSE"];
  const files = ["-keyout", here("mock.key"), "-out", CERTIFICATE];
  execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=mock", ...extensions, ...files], { stdio: "pipe" });
  return { key: readFileSync(here("mock.key")), cert: readFileSync(CERTIFICATE) };
}
