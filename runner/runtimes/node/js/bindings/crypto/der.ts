// Takes DER apart and puts it together, for what OpenSSL has already checked or will check.

import { concat, fromBigInt, toText, withoutZeros } from "./bytes.ts";
import type { Output } from "./native.ts";

export enum Tag {
  Integer = 0x02,
  Null = 0x05,
  Identifier = 0x06,
  Utf8String = 0x0c,
  Ia5String = 0x16,
  Sequence = 0x30,
  /** The first that is particular to its context and holds other elements. */
  Explicit = 0xa0,
}

export interface Element {
  tag: number;
  content: Uint8Array;
  /** With its tag and its length. */
  whole: Uint8Array;
}

export class MalformedDer extends Error {
  constructor() {
    super("The ASN.1 is not valid DER");
  }
}

/** The element that the bytes start with. */
export function readElement(bytes: Uint8Array): Element {
  if (bytes.length < 2 || bytes[1] === 0x80) throw new MalformedDer();
  const start = bytes[1] < 0x80 ? 2 : 2 + bytes[1] - 0x80;
  const length = start === 2 ? bytes[1] : bytes.subarray(2, start).reduce((sum, byte) => sum * 256 + byte, 0);
  if (start + length > bytes.length) throw new MalformedDer();
  return { tag: bytes[0], content: bytes.subarray(start, start + length), whole: bytes.subarray(0, start + length) };
}

export function childrenOf(parent: Element | undefined): Element[] {
  if (!parent) throw new MalformedDer();
  const children = [];
  for (let rest = parent.content; rest.length > 0;) {
    const child = readElement(rest);
    children.push(child);
    rest = rest.subarray(child.whole.length);
  }
  return children;
}

export function writeElement(tag: Tag, parts: Uint8Array[]): Output {
  const content = concat(parts);
  if (content.length < 0x80) return concat([[tag, content.length], content]);
  const length = fromBigInt(BigInt(content.length));
  return concat([[tag, 0x80 + length.length], length, content]);
}

export function writeUnsigned(number: Uint8Array): Output {
  const digits = withoutZeros(number);
  return writeElement(Tag.Integer, digits.length === 0 || digits[0] >= 0x80 ? [new Uint8Array(1), digits] : [digits]);
}

export function toPem(label: string, der: Uint8Array): string {
  return `-----BEGIN ${label}-----\n${toText(der, "base64").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;
}
