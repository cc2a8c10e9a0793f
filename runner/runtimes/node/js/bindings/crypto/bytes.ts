// Bytes, between the forms that Node's library passes and expects and those of the primitives.

import { asBuffer, type Bytes, toBytes, view } from "../../bytes.ts";
import { library } from "../../library.ts";
import type { Input, Output } from "./native.ts";

export const NO_BYTES = new Uint8Array(0);

export function toOptionalBytes(source: Bytes | null | undefined): Uint8Array | undefined {
  return source == null ? undefined : toBytes(source);
}

/** A Buffer's own `slice` would not copy. */
export function copyOf(source: Bytes): Output {
  return new Uint8Array(toBytes(source));
}

/** An encoding that is not known means UTF-8. */
export function decode(data: string | Bytes, encoding?: unknown): Input {
  if (typeof data !== "string") return toBytes(data);
  const known = knownEncoding(encoding);
  return known === undefined || known === "utf8" ? data.toWellFormed() : fromText(data, known);
}

/** An encoding that is not known means a Buffer, which the bytes themselves then become. */
export function encode(bytes: Uint8Array, encoding: unknown): Buffer | string {
  const known = knownEncoding(encoding);
  return known === undefined ? asBuffer(bytes) : toText(bytes, known);
}

export function fromText(text: string, encoding: BufferEncoding): Uint8Array {
  return library("buffer").Buffer.from(text, encoding);
}

export function toText(bytes: Uint8Array, encoding: BufferEncoding): string {
  // Most digests are wanted so, and it needs no Buffer.
  if (encoding === "hex") return bytes.toHex();
  return asBuffer(view(bytes, 0, bytes.length)).toString(encoding);
}

export function concat(parts: ArrayLike<number>[]): Output {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  parts.forEach((part) => {
    whole.set(part, offset);
    offset += part.length;
  });
  return whole;
}

/** Clears the bits of the last byte that lie beyond that many. */
export function keepBits(bytes: Output, bits: number): Output {
  if (bits % 8 !== 0) bytes[bytes.length - 1] &= 0xff << (8 - (bits % 8));
  return bytes;
}

// In the rest, bytes are a number, with the most significant first.

export function toBigInt(bytes: Uint8Array): bigint {
  return BigInt(`0x0${toText(bytes, "hex")}`);
}

/** In capitals, as OpenSSL prints a number. */
export function toHex(number: bigint): string {
  return number.toString(16).toUpperCase();
}

export function fromBigInt(number: bigint): Output {
  const digits = number.toString(16);
  return withoutZeros(fromText(digits.length % 2 === 0 ? digits : `0${digits}`, "hex"));
}

/** A copy. */
export function withoutZeros(bytes: Uint8Array): Output {
  const start = bytes.findIndex((byte) => byte !== 0);
  return copyOf(start < 0 ? NO_BYTES : bytes.subarray(start));
}

/** A copy with at least that many bytes. */
export function padTo(length: number, bytes: Uint8Array): Output {
  return concat([new Uint8Array(Math.max(0, length - bytes.length)), bytes]);
}

export function bitLength(bytes: Uint8Array): number {
  const digits = withoutZeros(bytes);
  return digits.length === 0 ? 0 : digits.length * 8 - (Math.clz32(digits[0]) - 24);
}

function knownEncoding(encoding: unknown): BufferEncoding | undefined {
  if (typeof encoding !== "string" || encoding === "") return undefined;
  return encoding === "hex" || encoding === "utf8" ? encoding : library("internal/util").normalizeEncoding(encoding);
}
