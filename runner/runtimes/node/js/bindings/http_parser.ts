// The parser under `node:http`, which gathers llhttp's pieces into heads, and the list of a server's connections.

import { asBuffer, type Bytes, toBytes } from "../bytes.ts";
import { host } from "../host.ts";
import { type Events, type Failure, Parser } from "../net/llhttp.ts";
import { captureScope, releaseScope, type Scope, within } from "../scope.ts";
import CONSTANTS from "./constants.json";

const USUAL_MAX_HEAD = 16 << 10;

/** What a callback returns to make llhttp stop. */
const STOP = -1;

const OVERFLOW: Failure = { code: "HPE_HEADER_OVERFLOW", reason: "Header overflow" };

export class HTTPParser {
  static readonly REQUEST = 1;
  static readonly RESPONSE = 2;

  // Node's modules put their callbacks under these keys.
  static readonly kOnMessageBegin = 0;
  static readonly kOnHeaders = 1;
  static readonly kOnHeadersComplete = 2;
  static readonly kOnBody = 3;
  static readonly kOnMessageComplete = 4;
  static readonly kOnExecute = 5;
  static readonly kOnTimeout = 6;

  static readonly kLenientNone = 0;
  static readonly kLenientAll = 2 ** 11 - 1;
  static readonly kLenientHeaderValueRelaxed = 2 ** 10;

  [key: number]: Function | undefined;

  /** When the message under way began, or 0 between messages. */
  startedAt = 0;
  hasWholeHead = false;

  #parser!: Parser;
  #isRequest = false;
  #scope!: Scope;
  #connections: ConnectionsList | undefined;
  #maxHead = 0;
  #headSize = 0;
  #url = "";
  #reason = "";
  /** Names and values in turn. */
  #headers: string[] = [];
  #current: Uint8Array | undefined;
  #failure: Failure | undefined;
  #thrown: [error: unknown] | undefined;

  initialize(
    type: number,
    resource: object,
    maxHead?: number,
    leniencies: number = 0,
    connections?: ConnectionsList,
  ): void {
    this.#parser = new Parser(type, leniencies);
    this.#isRequest = type === HTTPParser.REQUEST;
    this.#scope = captureScope(this.#isRequest ? "HTTPINCOMINGMESSAGE" : "HTTPCLIENTREQUEST", resource);
    this.#maxHead = maxHead || USUAL_MAX_HEAD;
    this.#headSize = 0;
    this.#failure = undefined;
    this.#connections = connections;
    this.startedAt = connections ? host.now() : 0;
    this.hasWholeHead = false;
    connections?.parsers.add(this);
  }

  /** Returns how many bytes it took, or an error. */
  execute(bytes: Bytes, start?: number, length?: number): number | Error {
    const all = toBytes(bytes);
    return this.#run(start === undefined ? all : all.subarray(start, start + length!));
  }

  finish(): Error | undefined {
    const outcome = this.#run(undefined);
    return typeof outcome === "number" ? undefined : outcome;
  }

  getCurrentBuffer(): Buffer {
    return asBuffer(new Uint8Array(this.#current ?? []));
  }

  remove(): void {
    this.#connections?.parsers.delete(this);
  }

  free(): void {
    if (this.#scope) releaseScope(this.#scope);
  }

  close(): void {}
  // It is never given a socket to read by itself, so it has none to leave off reading.
  pause(): void {}
  resume(): void {}
  unconsume(): void {}

  #run(bytes: Uint8Array | undefined): number | Error {
    this.#current = bytes;
    const [taken, failure] = this.#parser.execute(bytes, this.#events);
    this.#current = undefined;
    const thrown = this.#thrown;
    this.#thrown = undefined;
    if (thrown) throw thrown[0];
    return failure
      ? Object.assign(new Error("Parse Error"), { bytesParsed: taken, ...(this.#failure ?? failure) })
      : taken;
  }

  readonly #events: Events = {
    messageBegin: () => {
      this.#url = this.#reason = "";
      this.#headers = [];
      this.startedAt = host.now();
      this.hasWholeHead = false;
      return this.#tell(HTTPParser.kOnMessageBegin);
    },
    url: (bytes) => this.#gather(bytes, (text) => (this.#url += text)),
    status: (bytes) => this.#gather(bytes, (text) => (this.#reason += text)),
    headerField: (bytes) => this.#gather(bytes, (text) => this.#addToHeaders(text, 1)),
    headerValue: (bytes) => this.#gather(bytes, (text) => this.#addToHeaders(text, 0)),
    headersComplete: (status, isUpgrade, keepsAlive) => {
      this.hasWholeHead = true;
      const line = this.#isRequest
        ? [this.#parser.method, this.#url, undefined, undefined]
        : [undefined, undefined, status, this.#reason];
      const details = [...this.#parser.version, this.#takeHeaders(), ...line, isUpgrade, keepsAlive];
      return this.#tell(HTTPParser.kOnHeadersComplete, details, true);
    },
    body: (bytes) => (bytes.length > 0 ? this.#tell(HTTPParser.kOnBody, [asBuffer(new Uint8Array(bytes))]) : 0),
    messageComplete: () => {
      this.startedAt = 0;
      this.hasWholeHead = false;
      const trailers = this.#takeHeaders();
      return (
        (trailers.length > 0 && this.#tell(HTTPParser.kOnHeaders, [trailers, ""])) ||
        this.#tell(HTTPParser.kOnMessageComplete)
      );
    },
  };

  #gather(bytes: Uint8Array, add: (text: string) => void): number {
    this.#headSize += bytes.length;
    if (this.#headSize >= this.#maxHead) this.#failure = OVERFLOW;
    else add(host.decodeLatin1(bytes, 0, bytes.length));
    return this.#failure ? STOP : 0;
  }

  /** A name or a value may come in pieces. `parity` is that of the list's length while it does. */
  #addToHeaders(text: string, parity: number): void {
    if (this.#headers.length % 2 === parity) this.#headers[this.#headers.length - 1] += text;
    else this.#headers.push(text);
  }

  #takeHeaders(): string[] {
    const headers = this.#headers.map((text, index) =>
      index % 2 === 1 && /[ \t]$/.test(text) ? text.replace(/[ \t]+$/, "") : text,
    );
    this.#headers = [];
    this.#headSize = 0;
    return headers.length % 2 === 0 ? headers : [...headers, ""];
  }

  /** An exception must not pass through llhttp, which would be left half way. */
  #tell(key: number, details: unknown[] = [], isAsked: boolean = false): number {
    const callback = this[key];
    if (typeof callback !== "function") return 0;
    try {
      const answer = within(this.#scope, () => callback.apply(this, details));
      return isAsked ? Number(answer) | 0 : 0;
    } catch (error) {
      this.#thrown = [error];
      return STOP;
    }
  }
}

class ConnectionsList {
  readonly parsers = new Set<HTTPParser>();

  all(): HTTPParser[] {
    return [...this.parsers];
  }

  idle(): HTTPParser[] {
    return this.all().filter((parser) => parser.startedAt === 0);
  }

  active(): HTTPParser[] {
    return this.all().filter((parser) => parser.startedAt > 0);
  }

  /** Each is given once. A limit of 0 is none. */
  expired(headTimeoutMs: number, requestTimeoutMs: number): HTTPParser[] {
    const isOver = (parser: HTTPParser, limit: number): boolean => limit > 0 && host.now() - parser.startedAt > limit;
    const late = this.active().filter(
      (parser) => (!parser.hasWholeHead && isOver(parser, headTimeoutMs)) || isOver(parser, requestTimeoutMs),
    );
    for (const parser of late) this.parsers.delete(parser);
    return late;
  }
}

export default function httpParser(): object {
  return { HTTPParser, ConnectionsList, methods: [...CONSTANTS.http.methods], allMethods: CONSTANTS.http.allMethods };
}
