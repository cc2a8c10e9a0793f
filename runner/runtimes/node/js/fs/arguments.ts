// The many forms in which `fs` takes paths, flags, options and data.

import { Buffer } from "node:buffer";
import { fileURLToPath } from "node:url";
import { invalidType, withCode } from "../errors.ts";
import { host } from "../host.ts";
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

/** As the engine spells it. */
export function toPath(path: unknown, name: string = "path"): string {
  const given = typeof path === "object" && path !== null && "href" in path ? fileURLToPath(String(path.href)) : path;
  if (typeof given !== "string" && !(given instanceof Uint8Array)) throw invalidType(name, "of type string or an instance of Buffer or URL", path);
  if (typeof given === "string" ? given.includes("\0") : Uint8Array.prototype.includes.call(given, 0)) {
    throw withCode(new TypeError(`The argument '${name}' must be a string without null bytes`), "ERR_INVALID_ARG_VALUE");
  }
  return typeof given === "string" ? given.toWellFormed() : host.files.spell(given);
}

/** A path of the engine's, as Node gives it in a string. */
export function shown(path: string): string {
  return path.includes("\0") ? asBuffer(host.files.bytesOf(path)).toString() : path;
}

export function toInteger(value: unknown, name: string, least: number = Number.MIN_SAFE_INTEGER, most: number = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== "number") throw invalidType(name, "of type number", value);
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  const wanted = Number.isInteger(value) ? `>= ${least} && <= ${most}` : "an integer";
  throw withCode(new RangeError(`The value of "${name}" is out of range. It must be ${wanted}. Received ${value}`), "ERR_OUT_OF_RANGE");
}

/** The text "false" must not pass for true where that would delete a tree. */
export function toBoolean(value: unknown, name: string): boolean {
  if (value !== undefined && typeof value !== "boolean") throw invalidType(name, "of type boolean", value);
  return value === true;
}

export function toMode(mode: unknown, usual?: number): number {
  if (typeof mode === "string" && !/^[0-7]+$/.test(mode)) {
    throw withCode(new TypeError(`The argument 'mode' must be a 32-bit unsigned integer or an octal string. Received '${mode}'`), "ERR_INVALID_ARG_VALUE");
  }
  return toInteger(typeof mode === "string" ? parseInt(mode, 8) : (mode ?? usual), "mode", 0, 2 ** 32 - 1);
}

/** The user and the group. */
export function toOwner(user: unknown, group: unknown): [number, number] {
  return [toInteger(user, "uid", -1, 2 ** 32 - 1), toInteger(group, "gid", -1, 2 ** 32 - 1)];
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
  return access | creation | (text.includes("x") ? O_EXCL : 0) | (text.includes("s") ? constants.O_SYNC : 0);
}

export function toOptions(options: OptionsOrEncoding): Options {
  if (options !== undefined && !["string", "object"].includes(typeof options)) throw invalidType("options", "one of type string or object", options);
  const given = typeof options === "string" ? { encoding: options } : (options ?? {});
  if (given.encoding && given.encoding !== "buffer" && !Buffer.isEncoding(given.encoding)) {
    throw withCode(new TypeError(`The argument 'encoding' is invalid encoding. Received '${given.encoding}'`), "ERR_INVALID_ARG_VALUE");
  }
  return given;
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
  return (Number.isSafeInteger(position) || typeof position === "bigint") && Number(position) >= 0 ? Number(position) : undefined;
}

export function toSeconds(time: unknown): number {
  if (time instanceof Date) return time.getTime() / 1000;
  if (typeof time === "string" && !Number.isNaN(Number(time))) return Number(time);
  if (typeof time === "number" && Number.isFinite(time)) return time < 0 ? Date.now() / 1000 : time;
  throw invalidType("time", "an instance of Date or a time in seconds", time);
}

export function decodeContent(bytes: Uint8Array, encoding: BufferEncoding | "buffer" | null | undefined): string | Buffer {
  return encoding && encoding !== "buffer" ? asBuffer(bytes).toString(encoding) : asBuffer(bytes);
}

export function encodeName(name: string, options: OptionsOrEncoding): string | Buffer {
  const { encoding } = toOptions(options);
  return !encoding || isUtf8(encoding) ? shown(name) : decodeContent(host.files.bytesOf(name), encoding);
}
