// The many forms in which `fs` takes paths, flags, options and data.

import { Buffer } from "node:buffer";
import { fileURLToPath } from "node:url";
import { invalidType, withCode } from "../errors.ts";
import { asBuffer } from "../stdio.ts";

export type PathLike = string | Uint8Array | URL;
export type Options = Record<string, any>;
export type OptionsOrEncoding = Options | string | null | undefined;

/** Linux's values. */
export const constants = {
  F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4,
  O_RDONLY: 0, O_WRONLY: 0o1, O_RDWR: 0o2, O_CREAT: 0o100, O_EXCL: 0o200, O_NOCTTY: 0o400, O_TRUNC: 0o1000, O_APPEND: 0o2000,
  O_NONBLOCK: 0o4000, O_DSYNC: 0o10000, O_DIRECTORY: 0o200000, O_NOFOLLOW: 0o400000, O_SYNC: 0o4010000,
  S_IFMT: 0o170000, S_IFIFO: 0o10000, S_IFCHR: 0o20000, S_IFDIR: 0o40000, S_IFBLK: 0o60000, S_IFREG: 0o100000,
  S_IFLNK: 0o120000, S_IFSOCK: 0o140000,
  S_IRWXU: 0o700, S_IRUSR: 0o400, S_IWUSR: 0o200, S_IXUSR: 0o100, S_IRWXG: 0o70, S_IRGRP: 0o40, S_IWGRP: 0o20, S_IXGRP: 0o10,
  S_IRWXO: 0o7, S_IROTH: 0o4, S_IWOTH: 0o2, S_IXOTH: 0o1,
  COPYFILE_EXCL: 1, COPYFILE_FICLONE: 2, COPYFILE_FICLONE_FORCE: 4,
};

export function toPath(path: unknown, name: string = "path"): string {
  const text = typeof path === "string" ? path : spell(path, name);
  if (text.includes("\0")) throw withCode(new TypeError(`The argument '${name}' must be a string without null bytes`), "ERR_INVALID_ARG_VALUE");
  return text.toWellFormed();
}

function spell(path: unknown, name: string): string {
  if (path instanceof Uint8Array) return Buffer.from(path).toString();
  if (typeof path === "object" && path !== null && "href" in path) return fileURLToPath(String(path.href));
  throw invalidType(name, "of type string or an instance of Buffer or URL", path);
}

export function toFlags(flags: unknown): number {
  if (typeof flags === "number") return flags;
  const { O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND } = constants;
  const text = String(flags);
  if (!/^(rs?|sr|[wa][xs]?|[xs][wa])\+?$/.test(text)) {
    throw withCode(new TypeError(`The argument 'flags' is invalid. Received '${text}'`), "ERR_INVALID_ARG_VALUE");
  }
  const access = text.includes("+") ? O_RDWR : text.includes("r") ? 0 : O_WRONLY;
  const creation = text.includes("w") ? O_CREAT | O_TRUNC : text.includes("a") ? O_CREAT | O_APPEND : 0;
  return access | creation | (text.includes("x") ? O_EXCL : 0);
}

export function toOptions(options: OptionsOrEncoding): Options {
  return typeof options === "string" ? { encoding: options } : (options ?? {});
}

export function isUtf8(encoding: unknown): boolean {
  return typeof encoding === "string" && /^utf-?8$/i.test(encoding);
}

export function toBytes(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** What the engine can write. */
export function toData(data: unknown, encoding?: BufferEncoding | null): Uint8Array | string {
  if (typeof data === "string") return !encoding || isUtf8(encoding) ? data.toWellFormed() : Buffer.from(data, encoding);
  if (ArrayBuffer.isView(data)) return toBytes(data);
  throw invalidType("data", "of type string or an instance of Buffer, TypedArray, or DataView", data);
}

/** Anything but an offset means the file's own position. */
export function toPosition(position: unknown): number | undefined {
  return (typeof position === "number" || typeof position === "bigint") && position >= 0 ? Number(position) : undefined;
}

export function toMilliseconds(time: Date | number | string): number {
  return time instanceof Date ? time.getTime() : Number(time) * 1000;
}

export function decodeContent(bytes: Uint8Array, encoding: BufferEncoding | "buffer" | null | undefined): string | Buffer {
  return encoding && encoding !== "buffer" ? asBuffer(bytes).toString(encoding) : asBuffer(bytes);
}

export function encodeName(name: string, options: OptionsOrEncoding): string | Buffer {
  const { encoding } = toOptions(options);
  return !encoding || isUtf8(encoding) ? name : decodeContent(Buffer.from(name), encoding);
}
