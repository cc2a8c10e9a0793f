// `Request` and `Response`, of the Fetch standard.

import { Body, CONTENT } from "./body.ts";
import { Headers, type HeadersInit } from "./headers.ts";

const USUAL_METHODS = /^(delete|get|head|options|post|put)$/i;

export const BODILESS_STATUSES: number[] = [101, 103, 204, 205, 304];

export interface RequestInit {
  method?: string;
  headers?: HeadersInit;
  body?: unknown;
  signal?: AbortSignal | null;
  redirect?: string;
}

export class Request extends Body {
  readonly #url: string;
  readonly #method: string;
  readonly #redirect: string;
  #signal: AbortSignal | undefined;

  constructor(input: unknown, given?: RequestInit | null) {
    const [base, init] = [input instanceof Request ? input : undefined, given ?? {}];
    const url = base?.url ?? parseUrl(String(input));
    const method = init.method ?? base?.method ?? "GET";
    // A request can stand for the options too, as in `new Request(url, request)`.
    const body = init instanceof Request ? init[CONTENT](false) : (init.body ?? base?.[CONTENT](false));
    if (body !== undefined && body !== null && /^(get|head)$/i.test(method)) {
      throw new TypeError("Request with GET/HEAD method cannot have body.");
    }
    super(body, new Headers(init.headers ?? base?.headers));
    this.#url = url;
    this.#method = USUAL_METHODS.test(method) ? method.toUpperCase() : method;
    this.#redirect = init.redirect ?? base?.redirect ?? "follow";
    this.#signal = init.signal ?? base?.signal;
  }

  get url(): string { return this.#url; }
  get method(): string { return this.#method; }
  get redirect(): string { return this.#redirect; }
  get signal(): AbortSignal { return (this.#signal ??= new AbortController().signal); }
  get cache(): string { return "default"; }
  get credentials(): string { return "same-origin"; }
  get duplex(): string { return "half"; }
  get keepalive(): boolean { return false; }
  get mode(): string { return "cors"; }
  get [Symbol.toStringTag](): string { return "Request"; }

  clone(): Request {
    const { method, headers, redirect, signal } = this;
    return new Request(this.#url, { method, headers, redirect, signal, body: this[CONTENT](true) });
  }
}

export interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit;
}

/** What only `fetch` can say of a response. */
export interface Origin {
  type: string;
  url: string;
  redirected: boolean;
}

export class Response extends Body {
  readonly #status: number;
  readonly #statusText: string;
  readonly #origin: Origin;

  constructor(body?: unknown, init?: ResponseInit | null, origin?: Origin) {
    const status = init?.status ?? 200;
    if (!origin && !(status >= 200 && status <= 599)) throw new RangeError('init["status"] must be in the range of 200 to 599, inclusive.');
    if (body !== undefined && body !== null && BODILESS_STATUSES.includes(status)) {
      throw new TypeError(`Response constructor: Invalid response status code ${status}`);
    }
    super(body, new Headers(init?.headers));
    this.#status = status;
    this.#statusText = init?.statusText ?? "";
    this.#origin = origin ?? { type: "default", url: "", redirected: false };
  }

  static json(data: unknown, init?: ResponseInit): Response {
    const headers = new Headers(init?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(JSON.stringify(data), { ...init, headers });
  }

  static redirect(url: unknown, status: number = 302): Response {
    return new Response(null, { status, headers: { location: parseUrl(String(url)) } });
  }

  static error(): Response {
    return new Response(null, { status: 0 }, { type: "error", url: "", redirected: false });
  }

  get status(): number { return this.#status; }
  get statusText(): string { return this.#statusText; }
  get ok(): boolean { return this.#status >= 200 && this.#status < 300; }
  get type(): string { return this.#origin.type; }
  get url(): string { return this.#origin.url; }
  get redirected(): boolean { return this.#origin.redirected; }
  get [Symbol.toStringTag](): string { return "Response"; }

  clone(): Response {
    return new Response(this[CONTENT](true), this, this.#origin);
  }
}

function parseUrl(text: string): string {
  if (!URL.canParse(text)) throw new TypeError(`Failed to parse URL from ${text}`);
  const url = new URL(text);
  if (url.username || url.password) throw new TypeError(`Request cannot be constructed from a URL that includes credentials: ${text}`);
  return url.href;
}
