// Stands for the undici package, which speaks HTTP over raw sockets with a parser in WebAssembly.
// Its requests go through the runner, so its dispatchers have nothing to do.

import { EventEmitter } from "node:events";
import { Blob, File } from "borrowed:http_blob";
import { FormData } from "borrowed:http_form_data";
import { lacking, unsupported } from "../errors.ts";
import { CONTENT, readAll } from "./body.ts";
import { fetch, send } from "./fetch.ts";
import { Headers } from "./headers.ts";
import { Request, type RequestInit, Response } from "./messages.ts";

type Options = RequestInit & { origin?: string | URL; path?: string; query?: Record<string, string> };

async function request(address: string | URL, options: Options = {}): Promise<object> {
  const url = new URL(options.path ?? "", address);
  if (options.query) url.search = String(new URLSearchParams(options.query));
  const message = new Request(url, { method: options.body ? "PUT" : "GET", ...options });
  const outgoing = { url, method: message.method, headers: message.headers, body: await readAll(message[CONTENT](false)) };
  const { status, headers, body } = await send(outgoing, options.signal ?? undefined);
  const reader = (name: "text" | "json" | "bytes" | "arrayBuffer" | "blob") => [name, () => new Response(body, { headers })[name]()];
  Object.assign(body, Object.fromEntries((["text", "json", "bytes", "arrayBuffer", "blob"] as const).map(reader)), { dump: async () => body.destroy() });
  return { statusCode: status, headers: Object.fromEntries(headers), body, trailers: {} };
}

async function fetchAsUndici(input: unknown, init?: RequestInit): Promise<Response> {
  const message = new Request(input, init);
  if (!message.headers.has("user-agent")) message.headers.set("user-agent", "undici");
  return fetch(message);
}

class Dispatcher extends EventEmitter {
  readonly #origin: unknown;

  constructor(origin?: unknown) {
    super();
    this.#origin = origin;
  }

  request(options: Options): Promise<object> {
    return request(options.origin ?? String(this.#origin), options);
  }

  compose(): this { return this; }
  async close(): Promise<void> {}
  async destroy(): Promise<void> {}
}
Object.assign(Dispatcher.prototype, { dispatch: lacking("undici's dispatch") });

const DISPATCHERS = ["Agent", "BalancedPool", "Client", "Dispatcher", "EnvHttpProxyAgent", "Pool", "RetryAgent"];
const ERRORS = ["BodyTimeoutError", "ConnectTimeoutError", "HeadersTimeoutError", "RequestAbortedError", "ResponseError", "SocketError", "UndiciError"];
const INTERCEPTORS = ["decompress", "dns", "redirect", "responseError", "retry"];
const LACKING = ["EventSource", "MockAgent", "WebSocket", "connect", "pipeline", "stream", "upgrade"];

let globalDispatcher: unknown = new Dispatcher();

export const undici: object = {
  fetch: fetchAsUndici, request, Headers, Request, Response, FormData, Blob, File,
  ...Object.fromEntries(DISPATCHERS.map((name) => [name, Dispatcher])),
  ...Object.fromEntries(LACKING.map((name) => [name, lacking(`undici's ${name}`)])),
  ProxyAgent: lacking("an HTTP proxy"),
  errors: Object.fromEntries(ERRORS.map((name) => [name, class extends Error {}])),
  // Requests can be made without them, so the log alone tells of it.
  interceptors: Object.fromEntries(INTERCEPTORS.map((name) => [name, () => void unsupported(`undici's ${name} interceptor`)])),
  buildConnector: () => lacking("a raw TCP connection"),
  getGlobalDispatcher: (): unknown => globalDispatcher,
  setGlobalDispatcher(dispatcher: unknown): void {
    globalDispatcher = dispatcher;
  },
};
