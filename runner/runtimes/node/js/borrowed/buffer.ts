// The borrowed Buffer loops over bytes in JavaScript. Here the engine does the usual forms of those
// calls, and the rest, with their errors, are left as they were.

import { Buffer } from "node:buffer";
import { host } from "../host.ts";

type Decoder = (bytes: Uint8Array, start: number, end: number) => string;

const DECODERS = new Map<unknown, Decoder>([
  [undefined, host.decodeUtf8],
  ["utf8", host.decodeUtf8],
  ["utf-8", host.decodeUtf8],
  ["latin1", host.decodeLatin1],
  ["binary", host.decodeLatin1],
  ["hex", (bytes, start, end) => bytes.subarray(start, end).toHex()],
  ["ascii", host.decodeAscii],
  ["base64url", (bytes, start, end) => bytes.subarray(start, end).toBase64({ alphabet: "base64url", omitPadding: true })],
]);

/** These may throw where Node makes the best of what is malformed. */
const ENCODERS = new Map<unknown, (text: string) => Uint8Array>([
  ["base64", (text) => Uint8Array.fromBase64(text)],
  ["base64url", (text) => Uint8Array.fromBase64(text, { alphabet: "base64url" })],
  ["hex", (text) => Uint8Array.fromHex(text)],
  ["ascii", host.encodeLatin1],
  ["latin1", host.encodeLatin1],
  ["binary", host.encodeLatin1],
]);

export function speedUpBuffer(): void {
  const { compare, from } = Buffer;
  const { fill, indexOf, lastIndexOf, toString } = Buffer.prototype;
  Object.assign(Buffer.prototype, {
    toString(this: Uint8Array, encoding?: unknown, start: unknown = 0, end: unknown = this.length): string {
      const decode = DECODERS.get(encoding);
      return decode && isOffset(start) && isOffset(end) ? decode(this, start, end) : toString.call(this, encoding, start, end);
    },

    /** A server looks for a line's end in all that it holds, each time that a piece of the line arrives. */
    indexOf(this: Uint8Array, value: unknown, start: unknown = 0, encoding?: unknown): number {
      if (!isBytes(value) || !isOffset(start) || start >= this.length || encoding !== undefined) return indexOf.call(this, value, start, encoding);
      return host.findBytes(this, value, start) ?? -1;
    },

    lastIndexOf(this: Uint8Array, value: unknown, start?: unknown, encoding?: unknown): number {
      const isWhole = isBytes(value) && start === undefined && encoding === undefined;
      return isWhole ? (host.findLastBytes(this, value) ?? -1) : lastIndexOf.call(this, value, start, encoding);
    },

    fill(this: Uint8Array, value: unknown, ...rest: unknown[]): Uint8Array {
      const isWhole = rest.every((argument) => argument === undefined);
      return isWhole && Number.isInteger(value) ? Uint8Array.prototype.fill.call(this, value as number) : fill.call(this, value, ...rest);
    },
  });
  Object.assign(Buffer, {
    from(value: unknown, encoding?: unknown, length?: unknown): Buffer {
      const bytes = typeof value === "string" ? encode(value, encoding) : undefined;
      return bytes ? Object.setPrototypeOf(bytes, Buffer.prototype) : (from as Function)(value, encoding, length);
    },
  });
  // `equals` calls it too.
  Buffer.compare = (left, right) => (left instanceof Uint8Array && right instanceof Uint8Array ? host.compareBytes(left, right) : compare(left, right));
}

function encode(text: string, encoding: unknown): Uint8Array | undefined {
  const encoder = ENCODERS.get(encoding);
  try {
    return encoder && text.isWellFormed() ? encoder(text) : undefined;
  } catch {
    return undefined;
  }
}

function isBytes(value: unknown): value is string | Uint8Array {
  return typeof value === "string" ? value.isWellFormed() : value instanceof Uint8Array;
}

function isOffset(value: unknown): value is number {
  return typeof value === "number" && value >>> 0 === value;
}
