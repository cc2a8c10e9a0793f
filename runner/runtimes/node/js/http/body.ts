// What a `Request` and a `Response` share: headers, and a body that can be read once.

import { Buffer } from "node:buffer";
import { ReadableStream } from "node:stream/web";
import { unsupported } from "../errors.ts";
import { toBytes } from "../fs/arguments.ts";
import type { Headers } from "./headers.ts";

/** Only a stream cannot be read again, for a clone or after a redirect. */
export type Content = Uint8Array | Blob | ReadableStream<Uint8Array> | null;

export const CONTENT = Symbol("content");

export class Body {
  readonly #headers: Headers;
  #content: Content;
  #isUsed = false;

  /** `init` is anything that `fetch` takes as a body. */
  constructor(init: unknown, headers: Headers) {
    const [content, type] = extract(init);
    this.#content = content;
    this.#headers = headers;
    if (type && !headers.has("content-type")) headers.set("content-type", type);
  }

  get headers(): Headers {
    return this.#headers;
  }

  get body(): ReadableStream<Uint8Array> | null {
    const content = this.#content;
    if (content === null || content instanceof ReadableStream) return content;
    return (this.#content = streamOf(chunks(content)));
  }

  get bodyUsed(): boolean {
    return this.#isUsed || (this.#content instanceof ReadableStream && this.#content.locked);
  }

  async bytes(): Promise<Uint8Array> {
    return new Uint8Array(await this.#read());
  }

  async arrayBuffer(): Promise<ArrayBufferLike> {
    return (await this.bytes()).buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(await this.#read());
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text());
  }

  async blob(): Promise<Blob> {
    return new Blob([await this.#read()], { type: this.#headers.get("content-type") ?? "" });
  }

  async formData(): Promise<FormData> {
    if (!this.#headers.get("content-type")?.startsWith("application/x-www-form-urlencoded")) throw unsupported("a parser of multipart forms");
    const form = new FormData();
    for (const [name, value] of new URLSearchParams(await this.text())) form.append(name, value);
    return form;
  }

  /** Hands the content over. If it is to `keep` it too, a stream is split in two. */
  [CONTENT](keep: boolean): Content {
    if (this.bodyUsed) throw new TypeError("Body is unusable: Body has already been read");
    this.#isUsed = !keep && this.#content !== null;
    if (!keep || !(this.#content instanceof ReadableStream)) return this.#content;
    const [own, other] = this.#content.tee();
    this.#content = own;
    return other;
  }

  #read(): Promise<Uint8Array> {
    return readAll(this[CONTENT](false));
  }
}

export async function readAll(content: Content): Promise<Uint8Array> {
  return Buffer.concat(await Array.fromAsync(chunks(content)));
}

async function* chunks(content: Content | AsyncIterable<Uint8Array | string>): AsyncGenerator<Uint8Array> {
  if (content instanceof Uint8Array) yield content;
  else if (isBlob(content)) yield new Uint8Array(await content.arrayBuffer());
  else for await (const chunk of content ?? []) yield typeof chunk === "string" ? Buffer.from(chunk) : chunk;
}

function streamOf(source: AsyncGenerator<Uint8Array>): ReadableStream<Uint8Array> {
  return ReadableStream.from(source);
}

/** The content, and its media type if that follows from it. */
function extract(init: any): [Content, string?] {
  if (init === undefined || init === null) return [null];
  if (init instanceof ReadableStream) return [init];
  if (ArrayBuffer.isView(init)) return [toBytes(init).slice()];
  if (init instanceof ArrayBuffer) return [new Uint8Array(init.slice())];
  if (init instanceof URLSearchParams) return [encode(init), "application/x-www-form-urlencoded;charset=UTF-8"];
  if (isBlob(init)) return [init, init.type];
  if (init[Symbol.toStringTag] === "FormData") return multipart(init);
  if (init[Symbol.asyncIterator]) return [streamOf(chunks(init))];
  return [encode(init), "text/plain;charset=UTF-8"];
}

function multipart(form: FormData): [Blob, string] {
  const boundary = `----formdata-${Math.random().toString(36).slice(2)}${Math.random().toString(36).slice(2)}`;
  const quote = (name: string): string => `"${name.replace(/[\r\n"]/g, encodeURIComponent)}"`;
  const parts: (string | Blob)[] = [];
  for (const [name, value] of form) {
    parts.push(`--${boundary}\r\nContent-Disposition: form-data; name=${quote(name)}`);
    if (typeof value === "string") parts.push("\r\n\r\n", value.replace(/\r\n?|\n/g, "\r\n"), "\r\n");
    else parts.push(`; filename=${quote(value.name)}\r\nContent-Type: ${value.type || "application/octet-stream"}\r\n\r\n`, value, "\r\n");
  }
  return [new Blob([...parts, `--${boundary}--\r\n`]), `multipart/form-data; boundary=${boundary}`];
}

function isBlob(value: any): value is Blob {
  return value?.[Symbol.toStringTag] === "Blob" || value?.[Symbol.toStringTag] === "File";
}

function encode(text: unknown): Uint8Array {
  return new TextEncoder().encode(String(text).toWellFormed());
}
