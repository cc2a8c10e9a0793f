// What `Buffer` does with its bytes.

import { type Bytes, setBufferPrototype, toBytes, view } from "../bytes.ts";
import { withCode } from "../errors.ts";
import { host } from "../host.ts";
import { internals } from "../internals.ts";
import { library } from "../library.ts";

/** Node's numbers for them. */
export enum Encoding {
  Ascii,
  Utf8,
  Base64,
  Utf16,
  Latin1,
  Hex,
  Buffer,
  Base64Url,
}

type Decoder = (bytes: Uint8Array, start: number, end: number) => string;
/** Returns how many bytes it wrote. */
type Writer = (target: Uint8Array, text: string, start: number, end: number) => number;

/** The longest that QuickJS can make. */
const MAX_LENGTH = 2 ** 31 - 1;
const MAX_STRING_LENGTH = 2 ** 30 - 1;

const { fill: fillArray, copyWithin, set: setArray } = Uint8Array.prototype;

const writeBase64: Writer = (target, text, start, end) => writeSome(target, decodeBase64(text), start, end);
const writeHex: Writer = (target, text, start, end) => writeSome(target, decodeHex(text), start, end);

export default function buffer(): object {
  return {
    kMaxLength: MAX_LENGTH,
    kStringMaxLength: MAX_STRING_LENGTH,
    setBufferPrototype,
    setDetachKey: internals.forbidTransfer,
    createUnsafeArrayBuffer: (size: number): ArrayBuffer => new ArrayBuffer(size),
    byteLengthUtf8: host.utf8Length,
    isAscii: (bytes: Bytes): boolean => host.isAscii(toBytes(bytes)),
    isUtf8: (bytes: Bytes): boolean => host.isUtf8(toBytes(bytes)),
    compare: (left: Bytes, right: Bytes): number => host.compareBytes(checked(left), checked(right)),
    compareOffset,
    copy,
    copyArrayBuffer,
    fill,
    atob,
    btoa,
    indexOfBuffer,
    indexOfNumber,
    indexOfString,
    swap16: swapper(2),
    swap32: swapper(4),
    swap64: swapper(8),
    asciiSlice: slicer(host.decodeAscii),
    latin1Slice: slicer(host.decodeLatin1),
    utf8Slice: slicer(host.decodeUtf8),
    ucs2Slice: slicer(host.decodeUtf16),
    hexSlice: slicer((bytes, start, end) => view(bytes, start, end - start).toHex()),
    base64Slice: slicer((bytes, start, end) => view(bytes, start, end - start).toBase64()),
    base64urlSlice: slicer((bytes, start, end) =>
      view(bytes, start, end - start).toBase64({ alphabet: "base64url", omitPadding: true }),
    ),
    asciiWriteStatic: writer(host.writeLatin1),
    latin1WriteStatic: writer(host.writeLatin1),
    utf8WriteStatic: writer(host.writeUtf8),
    ucs2Write: writer(host.writeUtf16),
    hexWrite: writer(writeHex),
    base64Write: writer(writeBase64),
    base64urlWrite: writer(writeBase64),
  };
}

function slicer(decode: Decoder) {
  return (source: Bytes, from?: number, to?: number): string => {
    const bytes = checked(source);
    if (bytes.length === 0) return "";
    const start = index(from, 0);
    const end = Math.max(start, index(to, bytes.length));
    if (start > bytes.length) throw outOfBounds();
    if (end > bytes.length) throw outOfRange();
    return decode(bytes, start, end);
  };
}

function writer(write: Writer) {
  return (target: Bytes, text: string, offset?: number, length?: number): number => {
    const bytes = checked(target);
    if (typeof text !== "string") throw withCode(new TypeError("argument must be a string"), "ERR_INVALID_ARG_TYPE");
    const start = index(offset, 0);
    if (start > bytes.length) throw outOfBounds();
    return write(bytes, text, start, Math.min(bytes.length, start + index(length, bytes.length)));
  };
}

function writeSome(target: Uint8Array, bytes: Uint8Array, start: number, end: number): number {
  const fitting = bytes.subarray(0, end - start);
  setArray.call(target, fitting, start);
  return fitting.length;
}

/** Node takes both alphabets, passes over what is in neither, and stops at the padding. */
function decodeBase64(text: string): Uint8Array {
  try {
    return Uint8Array.fromBase64(text);
  } catch {
    const digits = lowBytes(text)
      .replace(/=.*|[^\w+/=-]/gs, "")
      .replaceAll("-", "+")
      .replaceAll("_", "/");
    return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
  }
}

/** Node stops at the first pair that is not hexadecimal. */
function decodeHex(text: string): Uint8Array {
  const narrow = lowBytes(text);
  const length = narrow.search(/[^\da-f]|$/i);
  return Uint8Array.fromHex(narrow.slice(0, length - (length % 2)));
}

function lowBytes(text: string): string {
  return text.replace(/[^\0-\xff]/g, (unit) => String.fromCharCode(unit.charCodeAt(0) & 0xff));
}

/** A failure is a number: -2 for a character that does not belong, and -1 for one that is left over. */
function atob(text: string): string | number {
  let digits = text.replace(/[\t\n\f\r ]/g, "");
  if (digits.length % 4 === 0) digits = digits.replace(/==?$/, "");
  if (/[^A-Za-z\d+/]/.test(digits)) return -2;
  if (digits.length % 4 === 1) return -1;
  const bytes = Uint8Array.fromBase64(digits);
  return host.decodeLatin1(bytes, 0, bytes.length);
}

function btoa(text: string): string | number {
  if (/[^\0-\xff]/.test(text)) return -1;
  const bytes = new Uint8Array(text.length);
  host.writeLatin1(bytes, text, 0, bytes.length);
  return bytes.toBase64();
}

function compareOffset(
  source: Bytes,
  target: Bytes,
  targetStart: number,
  sourceStart: number,
  targetEnd: number,
  sourceEnd: number,
): number {
  const part = (bytes: Uint8Array, start: number, end: number, name: string): Uint8Array => {
    if (start > bytes.length)
      throw withCode(new RangeError(`The value of "${name}" is out of range.`), "ERR_OUT_OF_RANGE");
    return view(bytes, start, Math.min(end, bytes.length) - start);
  };
  return host.compareBytes(
    part(checked(source), sourceStart, sourceEnd, "sourceStart"),
    part(checked(target), targetStart, targetEnd, "targetStart"),
  );
}

function copy(source: Bytes, target: Bytes, targetStart: number, sourceStart: number, length: number): number {
  setArray.call(toBytes(target), view(source, sourceStart, length), targetStart);
  return length;
}

function copyArrayBuffer(
  target: ArrayBuffer,
  targetStart: number,
  source: ArrayBuffer,
  sourceStart: number,
  length: number,
): void {
  copy(source, target, targetStart, sourceStart, length);
}

/** A failure is a number: -1 for a value with no bytes, and -2 for a range that is out of bounds. */
function fill(target: Bytes, value: unknown, from: number, to: number, encoding?: string): number | undefined {
  const bytes = checked(target);
  const start = index(from, 0);
  const end = index(to, 0);
  if (start > end || end > bytes.length) return -2;
  if (typeof value !== "string" && !ArrayBuffer.isView(value))
    return void fillArray.call(bytes, Number(value) & 0xff, start, end);
  const pattern = typeof value === "string" ? library("buffer").Buffer.from(value, encoding) : toBytes(value);
  if (pattern.length === 0) return start < end ? -1 : undefined;
  let filled = writeSome(bytes, pattern, start, end);
  for (; filled < end - start; filled *= 2)
    copyWithin.call(bytes, start + filled, start, start + Math.min(filled, end - start - filled));
  return undefined;
}

function indexOfNumber(bytes: Bytes, value: number, offset: number, isForward: boolean, end?: number): number {
  return search(checked(bytes), Uint8Array.of(value), offset, isForward, end, 1);
}

function indexOfString(
  bytes: Bytes,
  text: string,
  offset: number,
  encoding: Encoding,
  isForward: boolean,
  end?: number,
): number {
  if (encoding === Encoding.Utf8) return search(checked(bytes), host.encodeUtf8(text), offset, isForward, end, 1);
  const wanted = library("buffer").Buffer.from(text, encoding === Encoding.Utf16 ? "utf16le" : "latin1");
  return indexOfBuffer(bytes, wanted, offset, encoding, isForward, end);
}

function indexOfBuffer(
  bytes: Bytes,
  wanted: Bytes,
  offset: number,
  encoding: Encoding,
  isForward: boolean,
  end?: number,
): number {
  return search(checked(bytes), checked(wanted), offset, isForward, end, encoding === Encoding.Utf16 ? 2 : 1);
}

/** A match begins at a multiple of `unit`. */
function search(
  bytes: Uint8Array,
  wanted: Uint8Array,
  offset: number,
  isForward: boolean,
  limit: number | undefined,
  unit: number,
): number {
  const end = Math.max(0, Math.min(Math.trunc(limit ?? Infinity), bytes.length));
  const given = Math.trunc(offset) < 0 ? Math.trunc(offset) + bytes.length : Math.trunc(offset);
  let start = Math.max(0, Math.min(given, end));
  if (wanted.length === 0) return start;
  if (wanted.length < unit || (given < 0 && !isForward)) return -1;
  const whole = unit === 1 ? wanted : view(wanted, 0, wanted.length - (wanted.length % unit));
  for (start -= start % unit; start >= 0;) {
    const found = isForward
      ? host.findBytes(bytes, whole, start, end)
      : host.findLastBytes(bytes, whole, Math.min(end, start + whole.length));
    if (found === undefined || found % unit === 0) return found ?? -1;
    start = found + (isForward ? 1 : -1);
  }
  return -1;
}

function swapper(size: number): (bytes: Uint8Array) => Uint8Array {
  return (bytes) => {
    for (let start = 0; start < bytes.length; start += size) view(bytes, start, size).reverse();
    return bytes;
  };
}

function checked(bytes: Bytes): Uint8Array {
  if (!ArrayBuffer.isView(bytes)) throw withCode(new TypeError("argument must be a buffer"), "ERR_INVALID_ARG_TYPE");
  return toBytes(bytes);
}

function index(given: number | undefined, usual: number): number {
  const whole = given === undefined ? usual : Math.trunc(given) || 0;
  if (whole < 0) throw outOfRange();
  return whole;
}

function outOfRange(): Error {
  return withCode(new RangeError("Index out of range"), "ERR_OUT_OF_RANGE");
}

function outOfBounds(): Error {
  return withCode(new RangeError('"offset" is outside of buffer bounds'), "ERR_BUFFER_OUT_OF_BOUNDS");
}
