// `TextEncoder`, `TextDecoder`, `buffer.transcode`, and the width of text on a terminal.

import { type Bytes, toBytes } from "../bytes.ts";
import { withCode } from "../errors.ts";
import { host } from "../host.ts";
import { internals } from "../internals.ts";
import { library } from "../library.ts";

type Decoder = (bytes: Uint8Array, isLast: boolean) => string | undefined;

const FLUSH = 1;
const FATAL = 2;
const IGNORE_BOM = 4;

/** ICU's numbers for what can go wrong in `transcode`. */
const ILLEGAL_ARGUMENT = 1;
const INVALID_CHARACTER = 10;

export function encodingBinding(): object {
  /** How many units were read, and how many bytes were written. */
  const encodeIntoResults = new Uint32Array(2);
  return {
    encodeIntoResults,
    encodeUtf8String: host.encodeUtf8,
    encodeInto(text: string, target: Uint8Array): void {
      const written = host.writeUtf8(target, text, 0, target.length);
      encodeIntoResults.set([host.decodeUtf8(target, 0, written).length, written]);
    },
    decodeUTF8(input: Bytes, keepsMark: boolean, isFatal: boolean): string {
      const bytes = checked(input);
      if (isFatal && !host.isUtf8(bytes)) throw notValid("utf-8");
      const hasMark = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf;
      return host.decodeUtf8(bytes, hasMark && !keepsMark ? 3 : 0, bytes.length);
    },
    toASCII: host.domainToAscii,
    toUnicode: (name: string): string => host.domainToUnicode(name.toWellFormed()),
  };
}

export function icu(): object {
  return {
    getConverter: (label: string, flags: number): Decoder | undefined =>
      host.newDecoder(label, (flags & FATAL) !== 0, (flags & IGNORE_BOM) !== 0),
    decode(decoder: Decoder, input: Bytes, flags: number, encoding: string): string {
      const text = decoder(checked(input), (flags & FLUSH) !== 0);
      if (text === undefined) throw notValid(encoding);
      return text;
    },
    getStringWidth(text: string): number {
      let width = 0;
      for (const character of text) width += host.characterWidth(character.codePointAt(0)!);
      return width;
    },
    transcode,
    icuErrName: (number: number): string =>
      number === ILLEGAL_ARGUMENT ? "U_ILLEGAL_ARGUMENT_ERROR" : "U_INVALID_CHAR_FOUND",
  };
}

function transcode(source: Uint8Array, from: string, to: string): Buffer | number {
  const { Buffer } = library("buffer");
  if (![from, to].every((name) => ["ascii", "latin1", "utf8", "utf16le"].includes(name))) return ILLEGAL_ARGUMENT;
  if (from === "utf8" && to === "utf16le" && !host.isUtf8(source)) return INVALID_CHARACTER;
  const text: string = Buffer.from(source).toString(from === "ascii" ? "latin1" : from);
  const foreign = to === "ascii" ? /[^\0-\x7f]/gu : to === "latin1" ? /[^\0-\xff]/gu : undefined;
  return Buffer.from(foreign ? text.replace(foreign, "?") : text, to);
}

function checked(input: Bytes): Uint8Array {
  const { isArrayBuffer, isSharedArrayBuffer } = internals.types;
  if (ArrayBuffer.isView(input) || isArrayBuffer(input) || isSharedArrayBuffer(input)) return toBytes(input);
  const message = 'The "input" argument must be an instance of SharedArrayBuffer, ArrayBuffer or ArrayBufferView.';
  throw withCode(new TypeError(message), "ERR_INVALID_ARG_TYPE");
}

function notValid(encoding: string): Error {
  return withCode(
    new TypeError(`The encoded data was not valid for encoding ${encoding}`),
    "ERR_ENCODING_INVALID_ENCODED_DATA",
  );
}
