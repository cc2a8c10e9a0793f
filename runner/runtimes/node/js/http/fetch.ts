// `fetch`: redirects, compression and aborting, over exchanges.

import { Buffer } from "node:buffer";
import { PassThrough, pipeline, type Readable, type Transform } from "node:stream";
import { ReadableStream } from "node:stream/web";
import { createBrotliDecompress, createGunzip, createInflate } from "node:zlib";
import { CONTENT, readAll } from "./body.ts";
import { Exchange } from "./exchange.ts";
import { Headers } from "./headers.ts";
import { BODILESS_STATUSES, Request, type RequestInit, Response } from "./messages.ts";
import { STATUS_CODES } from "./words.ts";

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];

const DEFAULT_HEADERS = { accept: "*/*", "accept-language": "*", "accept-encoding": "gzip, deflate, br", "sec-fetch-mode": "cors", "user-agent": "node" };
const CREDENTIALS = ["authorization", "cookie", "proxy-authorization"];
const ABOUT_BODY = ["content-encoding", "content-language", "content-length", "content-location", "content-type"];

const DECODERS = new Map<string, () => Transform>([
  ["br", createBrotliDecompress],
  ["deflate", createInflate],
  ["gzip", createGunzip],
  ["x-gzip", createGunzip],
]);

interface Outgoing {
  url: URL;
  method: string;
  headers: Headers;
  body: Uint8Array;
}

export interface Incoming {
  status: number;
  headers: Headers;
  /** Destroying it ends the exchange. */
  body: Readable;
}

export async function fetch(input: unknown, init?: RequestInit): Promise<Response> {
  const request = new Request(input, init);
  const { signal, method, headers, redirect } = request;
  signal.throwIfAborted();
  if (request.url.startsWith("data:")) return fromDataUrl(request.url);
  for (const [name, value] of Object.entries(DEFAULT_HEADERS)) {
    if (!headers.has(name)) headers.set(name, value);
  }
  let outgoing: Outgoing = { url: new URL(request.url), method, headers, body: await readAll(request[CONTENT](false)) };
  try {
    for (let redirects = 0; ; redirects++) {
      const incoming = await send(outgoing, signal);
      const location = REDIRECTS.includes(incoming.status) && redirect !== "manual" ? incoming.headers.get("location") : null;
      if (location === null) return respond(outgoing, incoming, redirects > 0, signal);
      incoming.body.destroy();
      if (redirect === "error") throw new Error("unexpected redirect");
      if (redirects === MAX_REDIRECTS) throw new Error("redirect count exceeded");
      outgoing = follow(outgoing, incoming.status, location);
    }
  } catch (cause) {
    throw signal.aborted ? signal.reason : new TypeError("fetch failed", { cause });
  }
}

/** One request, with nothing added to it and nothing done to its response. */
export function send({ url, method, headers, body }: Outgoing, signal?: AbortSignal): Promise<Incoming> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    if (!["http:", "https:"].includes(url.protocol)) throw new Error("unknown scheme");
    if (body.length > 0 || /^(POST|PUT|PATCH)$/.test(method)) headers.set("content-length", body.length);
    const received = new PassThrough().on("error", reject);
    const head = { method, isSecure: url.protocol === "https:", authority: url.host, path: url.pathname + url.search, headers: [...headers] };
    const exchange = new Exchange(head, body, {
      head: ({ status, headers }) => resolve({ status, headers: new Headers(headers), body: received }),
      data: (bytes) => received.write(bytes),
      end: () => received.end(),
      fail: (error) => received.destroy(error),
    });
    const abort = (): unknown => received.destroy(signal!.reason);
    signal?.addEventListener("abort", abort);
    received.on("close", () => {
      signal?.removeEventListener("abort", abort);
      exchange.close();
    });
  });
}

function follow(previous: Outgoing, status: number, location: string): Outgoing {
  const url = new URL(Buffer.from(location, "latin1").toString(), previous.url);
  const headers = new Headers(previous.headers);
  if (url.origin !== previous.url.origin) CREDENTIALS.forEach((name) => headers.delete(name));
  const becomesGet = status === 303 ? previous.method !== "HEAD" : status < 303 && previous.method === "POST";
  if (!becomesGet) return { ...previous, url, headers };
  ABOUT_BODY.forEach((name) => headers.delete(name));
  return { url, headers, method: "GET", body: new Uint8Array() };
}

function respond({ url, method }: Outgoing, { status, headers, body }: Incoming, redirected: boolean, signal: AbortSignal): Response {
  const hasBody = method !== "HEAD" && !BODILESS_STATUSES.includes(status);
  if (!hasBody) body.destroy();
  const init = { status, statusText: STATUS_CODES[status] ?? "", headers };
  const origin = { type: "basic", url: url.href.replace(/#.*/, ""), redirected };
  return new Response(hasBody ? toWebStream(decode(body, headers), signal) : null, init, origin);
}

function decode(body: Readable, headers: Headers): Readable {
  const names = (headers.get("content-encoding") ?? "").toLowerCase().split(",").reverse();
  const decoders = names.map((name) => DECODERS.get(name.trim()));
  if (decoders.includes(undefined) || headers.get("content-length") === "0") return body;
  // A failure reaches the reader through the last stream.
  return decoders.reduce((source: Readable, create) => pipeline(source, create!(), () => {}), body);
}

function toWebStream(body: Readable, signal: AbortSignal): ReadableStream<Uint8Array> {
  return new ReadableStream({
    start(controller) {
      body.on("data", (chunk: Buffer) => {
        controller.enqueue(new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.length));
        if (controller.desiredSize! <= 0) body.pause();
      });
      body.on("end", () => controller.close());
      body.on("error", (cause) => controller.error(signal.aborted ? signal.reason : new TypeError("terminated", { cause })));
    },
    pull: () => void body.resume(),
    cancel: () => void body.removeAllListeners("data").removeAllListeners("end").destroy(),
  });
}

function fromDataUrl(url: string): Response {
  const { type, content } = parseDataUrl(url);
  return new Response(content, { statusText: "OK", headers: { "content-type": type } }, { type: "basic", url, redirected: false });
}

export function parseDataUrl(url: string): { type: string; content: Buffer } {
  const [, type, isBase64, data] = /^data:([^,]*?)(;base64)?,(.*)$/is.exec(url) ?? [];
  if (data === undefined) throw new TypeError("Invalid data URL");
  const unescaped = Buffer.from(data).toString("latin1").replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  return { type: type || "text/plain;charset=US-ASCII", content: Buffer.from(unescaped, isBase64 ? "base64" : "latin1") };
}
