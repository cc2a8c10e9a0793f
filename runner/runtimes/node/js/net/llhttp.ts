// llhttp, which Node parses HTTP with. undici has it as WebAssembly, and one instance serves every parser.

import { host } from "../host.ts";
import { useScript } from "../scripts.ts";

/** Each returns 0 to go on. The bytes are good only until it returns. */
export interface Events {
  messageBegin(): number;
  url(bytes: Uint8Array): number;
  status(bytes: Uint8Array): number;
  headerField(bytes: Uint8Array): number;
  headerValue(bytes: Uint8Array): number;
  headersComplete(status: number, isUpgrade: boolean, keepsAlive: boolean): number;
  body(bytes: Uint8Array): number;
  messageComplete(): number;
}

export interface Failure {
  code: string;
  reason: string;
}

/** In the order of their bits in Node's flags. */
const LENIENCIES = [
  "headers",
  "chunked_length",
  "keep_alive",
  "transfer_encoding",
  "version",
  "data_after_close",
  "optional_lf_after_cr",
  "optional_crlf_after_chunk",
  "optional_cr_before_lf",
  "spaces_after_chunk_size",
];

const RESPONSE = 2;
const PAUSED_FOR_UPGRADE = 22;

let llhttp: Record<string, any>;

/** Of the parser that is running. A callback may run another. */
let events: Events;

const collected = new FinalizationRegistry((address: number) => llhttp.llhttp_free(address));

export class Parser {
  readonly #address: number;

  constructor(type: number, leniencies: number) {
    llhttp ??= instantiate();
    this.#address = llhttp.llhttp_alloc(type);
    collected.register(this, this.#address);
    for (const [bit, name] of LENIENCIES.entries()) {
      if (leniencies & (1 << bit)) llhttp[`llhttp_set_lenient_${name}`](this.#address, 1);
    }
  }

  get version(): [major: number, minor: number] {
    return [llhttp.llhttp_get_http_major(this.#address), llhttp.llhttp_get_http_minor(this.#address)];
  }

  get method(): number {
    return llhttp.llhttp_get_method(this.#address);
  }

  /** With no bytes, the input has ended. It returns how many it took, which is fewer after an upgrade or a failure. */
  execute(bytes: Uint8Array | undefined, listener: Events): [taken: number, failure?: Failure] {
    const outer = events;
    const start = bytes ? llhttp.malloc(bytes.length) : 0;
    events = listener;
    try {
      if (bytes) at(start, bytes.length).set(bytes);
      const status = bytes
        ? llhttp.llhttp_execute(this.#address, start, bytes.length)
        : llhttp.llhttp_finish(this.#address);
      if (status === 0) return [bytes?.length ?? 0];
      const taken = bytes ? llhttp.llhttp_get_error_pos(this.#address) - start : 0;
      if (status !== PAUSED_FOR_UPGRADE)
        return [
          taken,
          {
            code: textAt(llhttp.llhttp_errno_name(status)),
            reason: textAt(llhttp.llhttp_get_error_reason(this.#address)),
          },
        ];
      llhttp.llhttp_resume_after_upgrade(this.#address);
      return [taken];
    } finally {
      events = outer;
      llhttp.free(start);
    }
  }
}

/** The interpreter translates each function when it is first called, and the parser is one large function. */
export function compileParserAhead(): void {
  const goOn = (): number => 0;
  const listener: Events = {
    messageBegin: goOn,
    url: goOn,
    status: goOn,
    headerField: goOn,
    headerValue: goOn,
    headersComplete: goOn,
    body: goOn,
    messageComplete: goOn,
  };
  new Parser(RESPONSE, 0).execute(Buffer.from("HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n."), listener);
}

function instantiate(): Record<string, any> {
  const env = {
    wasm_on_message_begin: () => events.messageBegin(),
    wasm_on_url: (_: number, start: number, length: number) => events.url(at(start, length)),
    wasm_on_status: (_: number, start: number, length: number) => events.status(at(start, length)),
    wasm_on_header_field: (_: number, start: number, length: number) => events.headerField(at(start, length)),
    wasm_on_header_value: (_: number, start: number, length: number) => events.headerValue(at(start, length)),
    wasm_on_headers_complete: (_: number, status: number, upgrade: number, keepAlive: number) =>
      events.headersComplete(status, upgrade !== 0, keepAlive !== 0),
    wasm_on_body: (_: number, start: number, length: number) => events.body(at(start, length)),
    wasm_on_message_complete: () => events.messageComplete(),
  };
  const { Instance, Module } = (globalThis as any).WebAssembly;
  return new Instance(new Module(useScript<typeof import("../lazy/llhttp.ts")>("llhttp").code), { env }).exports;
}

function at(start: number, length: number): Uint8Array {
  return new Uint8Array(llhttp.memory.buffer, start, length);
}

function textAt(start: number): string {
  const memory = new Uint8Array(llhttp.memory.buffer);
  return host.decodeLatin1(memory, start, memory.indexOf(0, start));
}
