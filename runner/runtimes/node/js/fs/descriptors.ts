// The operations of `fs` on open files. Each is synchronous here; index.ts derives the other forms.

import { invalidType, withCode } from "../errors.ts";
import { FileType, host } from "../host.ts";
import { type Options, type PathLike, toBytes, toData, toFlags, toInteger, toMode, toOwner, toPath, toPosition, toSeconds } from "./arguments.ts";
import { systemCall } from "./errors.ts";
import { Stats, statsOfNothing } from "./stats.ts";

const { files } = host;

/** Stands for /dev/null. */
const NULL_FD = 2 ** 30;

const DEVICES = new Map([["/dev/stdin", 0], ["/dev/stdout", 1], ["/dev/stderr", 2], ["/dev/null", NULL_FD]]);

/** What has been read from stdin and not yet asked for. */
let unread: Uint8Array = new Uint8Array();

export function isDevice(fd: number): boolean {
  return fd <= 2 || fd === NULL_FD;
}

export function open(path: PathLike, flags?: string | number | null, mode?: unknown): number {
  const name = toPath(path);
  const device = DEVICES.get(name);
  if (device !== undefined) return device;
  return systemCall("open", name, () => files.open(name, toFlags(flags ?? "r"), toMode(mode, 0o666)));
}

export function close(fd: number): void {
  onFile("close", fd, () => files.close(fd));
}

export function read(fd: number, view: ArrayBufferView, offset?: number | Options | null, length?: number | null, position?: unknown): number {
  if (typeof offset === "object" && offset !== null) return read(fd, view, offset.offset, offset.length, offset.position);
  const target = slice(view, offset, length);
  const bytes = fd === 0 ? readStdin(target.length) : onFile("read", fd, () => files.read(fd, target.length, toPosition(position)));
  target.set(bytes ?? []);
  return bytes?.length ?? 0;
}

export function write(fd: number, data: ArrayBufferView | string, offset?: any, length?: any, position?: unknown): number {
  // With a string, the two arguments after it are the position and the encoding.
  if (typeof data === "string") return writeData(fd, toData(data, length), offset);
  if (typeof offset === "object" && offset !== null) return write(fd, data, offset.offset, offset.length, offset.position);
  return writeData(fd, slice(data, offset, length), position);
}

export function readv(fd: number, views: ArrayBufferView[], position?: unknown): number {
  return views.reduce((done, view) => done + read(fd, view, 0, view.byteLength, advance(position, done)), 0);
}

export function writev(fd: number, views: ArrayBufferView[], position?: unknown): number {
  return views.reduce((done, view) => done + writeData(fd, toBytes(view), advance(position, done)), 0);
}

export function fstat(fd: number, options?: Options): Stats {
  const raw = onFile("fstat", fd, () => files.fstat(fd)) ?? statsOfNothing(FileType.Fifo | 0o600);
  return new Stats(raw, options?.bigint);
}

export function fsync(fd: number): void {
  onFile("fsync", fd, () => files.fsync(fd));
}

export function ftruncate(fd: number, length: number = 0): void {
  onFile("ftruncate", fd, () => files.ftruncate(fd, Math.max(0, toInteger(length, "len"))));
}

export function futimes(fd: number, accessed: Date | number, modified: Date | number): void {
  onFile("futime", fd, () => files.futimes(fd, toSeconds(accessed), toSeconds(modified)));
}

export function fchmod(fd: number, mode: unknown): void {
  onFile("fchmod", fd, () => files.fchmod(fd, toMode(mode)));
}

export function fchown(fd: number, user: unknown, group: unknown): void {
  onFile("fchown", fd, () => files.fchown(fd, ...toOwner(user, group)));
}

export function writeData(fd: number, data: Uint8Array | string, position?: unknown): number {
  if (!isDevice(fd)) return onFile("write", fd, () => files.write(fd, data, toPosition(position)))!;
  if (fd !== NULL_FD && !host.writeOutput(fd, data)) throw withCode(new Error("EPIPE: broken pipe, write"), "EPIPE");
  return typeof data === "string" ? Buffer.byteLength(data) : data.length;
}

/** Waits for input, and returns nothing only at the end. */
export function readStdin(length: number): Uint8Array | undefined {
  while (unread.length === 0) {
    host.wait([0], undefined);
    const bytes = host.readStdin();
    if (!bytes) return undefined;
    unread = bytes;
  }
  const taken = unread.subarray(0, length);
  unread = unread.subarray(length);
  return taken;
}

/** Does nothing on a device. */
function onFile<T>(syscall: string, fd: number, call: () => T): T | undefined {
  if (!Number.isInteger(fd) || fd < 0) throw invalidType("fd", "of type number", fd);
  return isDevice(fd) ? undefined : systemCall(syscall, undefined, call);
}

function slice(view: ArrayBufferView, offset?: number | null, length?: number | null): Uint8Array {
  if (!ArrayBuffer.isView(view)) throw invalidType("buffer", "an instance of Buffer, TypedArray, or DataView", view);
  const start = toInteger(offset ?? 0, "offset", 0);
  const end = start + toInteger(length ?? view.byteLength - start, "length");
  if (end < start || end > view.byteLength) {
    throw withCode(new RangeError('The value of "length" is out of range.'), "ERR_OUT_OF_RANGE");
  }
  return toBytes(view).subarray(start, end);
}

function advance(position: unknown, by: number): number | undefined {
  const start = toPosition(position);
  return start === undefined ? undefined : start + by;
}
