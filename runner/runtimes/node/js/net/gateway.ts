// The far end of a socket that is for HTTP. It reads the requests that the server writes, has the
// runner make them, and writes the responses back. So Node's client, undici and any agent work as they are.

import { HTTPParser } from "../bindings/http_parser.ts";
import CONSTANTS from "../bindings/constants.json";
import { unsupported, withCode } from "../errors.ts";
import { host, type RequestHead, type ResponseHead } from "../host.ts";
import { collectOlderThan } from "../language/weak_targets.ts";
import { library } from "../library.ts";
import { newSource, unwatch, watch } from "../loop.ts";
import { errno } from "../system_errors.ts";
import { isAddressOf, type Route } from "./routes.ts";
import type { Transport } from "./transport.ts";

/** A request that has been read, as far as it has. */
interface Pending {
  head: RequestHead;
  expectsContinue: boolean;
  keepsAlive: boolean;
  isUpgrade: boolean;
  body: Uint8Array[];
  isWhole: boolean;
}

interface Owner {
  onFailure(error: Error): void;
  /** The gateway has closed, and the rest of the connection is that WebSocket's. */
  onWebSocket(request: RequestHead): void;
}

const MAX_HEAD = 1 << 20;

/** Node sends these in a path as they are, and WASI takes them only escaped. */
const NOT_FOR_WASI = /["<>`]/g;

/** The other end has hung up. Each client has words of its own for that. */
const HANG_UPS = ["ConnectionTerminated", "HttpProtocolError", "HttpResponseIncomplete"];

/** The runner allows 64 requests at a time. Near that, responses that nobody will read are looked for. */
const MANY_EXCHANGES = 56;
const FORGOTTEN_MS = 2000;

let exchanges = 0;
let sweep: NodeJS.Timeout | undefined;

/** By WASI's name for the failure. */
const FAILURES: Record<string, [code: string, description: string]> = {
  ConnectionLimitReached: ["EAGAIN", "too many requests are under way"],
  ConnectionReadTimeout: ["ETIMEDOUT", "the server did not answer in time"],
  ConnectionRefused: ["ECONNREFUSED", "the connection was refused"],
  ConnectionTimeout: ["ETIMEDOUT", "the connection timed out"],
  DestinationIpProhibited: ["EACCES", "the sandbox does not allow that address"],
  DnsError: ["ENOTFOUND", "the name was not found"],
  HttpRequestBodySize: ["EMSGSIZE", "the request is larger than the sandbox allows"],
  HttpRequestDenied: ["EACCES", "the sandbox does not allow that host"],
  HttpRequestUriInvalid: ["ENOTFOUND", "the address is not valid"],
  HttpResponseBodySize: ["EMSGSIZE", "the response is larger than the sandbox allows"],
  TlsCertificateError: ["UNABLE_TO_VERIFY_LEAF_SIGNATURE", "the certificate is not trusted"],
};

export class Gateway {
  readonly #pipe: Transport;
  readonly #route: Route;
  readonly #port: number;
  readonly #owner: Owner;
  readonly #parser = new HTTPParser();
  /** Only the first is under way. */
  readonly #requests: Pending[] = [];
  #exchange: number | undefined;
  /** What the pipe has had no room for. Nothing more of the response is taken meanwhile. */
  #unsent: Uint8Array[] = [];
  #isChunked = false;
  #isDone = false;

  constructor(pipe: Transport, route: Route, port: number, owner: Owner) {
    this.#pipe = pipe;
    this.#route = route;
    this.#port = port;
    this.#owner = owner;
    const latest = (): Pending => this.#requests.at(-1)!;
    this.#parser.initialize(HTTPParser.REQUEST, {}, MAX_HEAD);
    Object.assign(this.#parser, {
      [HTTPParser.kOnHeadersComplete]: this.#onHead,
      [HTTPParser.kOnBody]: (bytes: Uint8Array) => latest().body.push(bytes),
      [HTTPParser.kOnMessageComplete]: () => (latest().isWhole = true),
    });
    this.#advance();
  }

  close(): void {
    this.#isDone = true;
    this.#endExchange();
    this.#parser.close();
    this.#pipe.onReadable(undefined);
    this.#pipe.onWritable(undefined);
  }

  readonly #onHead = (
    _major: number,
    _minor: number,
    flat: string[],
    method: number,
    path: string,
    _status: unknown,
    _reason: unknown,
    isUpgrade: boolean,
    keepsAlive: boolean,
  ): number => {
    const all = flat.flatMap((name, index): [string, string][] =>
      index % 2 === 0 ? [[name.toLowerCase(), flat[index + 1]]] : [],
    );
    const valueOf = (wanted: string): string | undefined => all.find(([name]) => name === wanted)?.[1].toLowerCase();
    const methodName = CONSTANTS.http.allMethods[method];
    if (methodName === "CONNECT" || !/^[/*]/.test(path)) throw unsupported("an HTTP proxy");
    if (isUpgrade && valueOf("upgrade") !== "websocket")
      throw unsupported("an HTTP connection that changes to another protocol");
    if (["GET", "HEAD"].includes(methodName) && valueOf("transfer-encoding"))
      throw unsupported(`a ${methodName} request with a body in chunks`);
    const withoutPort = (text: string): string => text.toLowerCase().replace(/:\d+$/, "");
    // An agent may look a name up itself, and connect to the address. The runner must be given the name.
    const named = withoutPort(valueOf("host") ?? "");
    const authority = this.#authority(isAddressOf(named, this.#route.name) ? named : undefined);
    if (withoutPort(valueOf("host") ?? authority) !== withoutPort(authority))
      throw unsupported("a Host header that names another host than the request goes to");
    const head = {
      method: methodName,
      isSecure: this.#route.protocol === "https",
      authority,
      path: path.replace(NOT_FOR_WASI, encodeURIComponent),
      headers: all.filter(([name]) => name !== "expect"),
    };
    this.#requests.push({
      head,
      expectsContinue: valueOf("expect") === "100-continue",
      keepsAlive,
      isUpgrade,
      body: [],
      isWhole: false,
    });
    return 0;
  };

  #authority(name: string = this.#route.name): string {
    const { protocol } = this.#route;
    const bracketed = name.includes(":") ? `[${name}]` : name;
    return this.#port === (protocol === "https" ? 443 : 80) ? bracketed : `${bracketed}:${this.#port}`;
  }

  /** Does a step, then all that can be done without waiting, and then says what it waits for. */
  #advance(step?: () => void): void {
    try {
      step?.();
      if (this.#isDone) return;
      if (this.#requests[0]?.isUpgrade) {
        this.close();
        return this.#owner.onWebSocket(this.#requests[0].head);
      }
      if (this.#exchange === undefined && this.#requests.length > 0) this.#start(this.#requests[0]);
      if (this.#exchange !== undefined) this.#sendBody(this.#exchange, this.#requests[0]);
      this.#flush();
      this.#listen();
    } catch (failure) {
      this.close();
      if (HANG_UPS.includes(failure as string)) this.#pipe.end();
      else this.#owner.onFailure(typeof failure === "string" ? this.#errorFor(failure) : (failure as Error));
    }
  }

  #listen(): void {
    const hasBodyWaiting = this.#requests[0]?.body.length > 0;
    const mayRead = !hasBodyWaiting && this.#requests.length < 2;
    this.#pipe.onReadable(mayRead ? () => this.#advance(() => this.#readRequest()) : undefined);
    this.#pipe.onWritable(this.#unsent.length > 0 ? () => this.#advance() : undefined);
    const id = this.#exchange;
    if (id === undefined) return;
    if (this.#unsent.length === 0) watch(id, () => this.#advance(() => this.#readResponse(id)));
    else unwatch(id);
    if (hasBodyWaiting) watch(-id, () => this.#advance());
    else unwatch(-id);
  }

  #readRequest(): void {
    const bytes = this.#pipe.read();
    if (typeof bytes === "number") {
      this.close();
      this.#pipe.end();
    } else if (bytes && typeof this.#parser.execute(bytes) !== "number") {
      throw unsupported(`a connection to ${this.#authority()} for something other than HTTP`);
    }
  }

  #start({ head, expectsContinue }: Pending): void {
    this.#exchange = newSource();
    exchanges++;
    collectForgottenResponses();
    host.startRequest(this.#exchange, head);
    // The runner sends the body without asking, which HTTP allows.
    if (expectsContinue) this.#write("HTTP/1.1 100 Continue\r\n\r\n");
  }

  #sendBody(id: number, { body, isWhole }: Pending): void {
    while (body.length > 0) {
      // If no more can be sent, the response says why.
      const sent = host.writeRequest(id, body[0]) ?? body[0].length;
      if (sent === body[0].length) body.shift();
      else if (sent > 0) body[0] = body[0].subarray(sent);
      else return;
    }
    if (isWhole) host.endRequest(id);
  }

  #readResponse(id: number): void {
    const step = host.stepRequest(id);
    if (step instanceof Uint8Array) {
      if (this.#isChunked) this.#write(`${step.length.toString(16)}\r\n`, step, "\r\n");
      else this.#write(step);
    } else if (step) {
      this.#writeHead(step, this.#requests[0]);
    } else if (step === null) {
      if (this.#isChunked) this.#write("0\r\n\r\n");
      this.#endExchange();
      this.#requests.shift();
    }
  }

  #writeHead({ status, reason, headers }: ResponseHead, request: Pending): void {
    const lines = headers.map(([name, value]) => `${name}: ${value}\r\n`);
    const hasBody = request.head.method !== "HEAD" && status !== 204 && status !== 304;
    this.#isChunked = hasBody && !headers.some(([name]) => name === "content-length");
    if (this.#isChunked) lines.push("transfer-encoding: chunked\r\n");
    // One that is answered before it has been written whole cannot be followed by another.
    lines.push(`connection: ${request.keepsAlive && request.isWhole ? "keep-alive" : "close"}\r\n`);
    this.#write(`HTTP/1.1 ${status} ${reason ?? library("http").STATUS_CODES[status] ?? ""}\r\n${lines.join("")}\r\n`);
  }

  #write(...pieces: (string | Uint8Array)[]): void {
    this.#unsent.push(
      ...pieces.map((piece) => (typeof piece === "string" ? library("buffer").Buffer.from(piece, "latin1") : piece)),
    );
  }

  #flush(): void {
    while (this.#unsent.length > 0) {
      const [next] = this.#unsent;
      const written = this.#pipe.write(next);
      if (written < 0) return void (this.#unsent = []);
      if (written < next.length) return void (this.#unsent[0] = next.subarray(written));
      this.#unsent.shift();
    }
  }

  #endExchange(): void {
    if (this.#exchange === undefined) return;
    unwatch(this.#exchange);
    unwatch(-this.#exchange);
    host.closeRequest(this.#exchange);
    exchanges--;
    this.#exchange = undefined;
  }

  #errorFor(failure: string): Error {
    const [code, description] = FAILURES[failure] ?? ["ECONNRESET", `the connection failed (${failure})`];
    const error = withCode(new Error(`${code} ${this.#authority()}: ${description}`), code);
    return Object.assign(error, { errno: errno(code), address: this.#route.name, port: this.#port });
  }
}

/** `fetch` closes the connection of a response only when that is read or collected. */
function collectForgottenResponses(): void {
  if (sweep || exchanges < MANY_EXCHANGES) return;
  const collect = (): void => {
    sweep = undefined;
    if (exchanges >= MANY_EXCHANGES) collectOlderThan(FORGOTTEN_MS);
    collectForgottenResponses();
  };
  sweep = library("timers").setTimeout(collect, FORGOTTEN_MS).unref();
}
