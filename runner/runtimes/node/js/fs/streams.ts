// `ReadStream` and `WriteStream`. They are plain functions, since graceful-fs calls them as such.

import { Buffer } from "node:buffer";
import { Readable, Writable } from "node:stream";
import { setImmediate } from "../timers.ts";
import { type OptionsOrEncoding, type PathLike, toInteger, toOptions, toPath } from "./arguments.ts";
import { close, open, read, writeData } from "./descriptors.ts";
import { withCallback } from "./later.ts";

type Done = (error?: any) => void;

interface FileStream extends Readable {
  fd: number | null;
  path?: string | Uint8Array;
  flags: string;
  mode: unknown;
  pos: number | undefined;
  lastByte: number;
  bytesRead: number;
  bytesWritten: number;
}

export function ReadStream(this: FileStream, path: PathLike, given?: OptionsOrEncoding): void {
  const options = toOptions(given);
  Object.assign(this, { bytesRead: 0, lastByte: options.end ?? Infinity }, fields(path, options, "r"));
  Reflect.apply(Readable, this, [{ highWaterMark: 64 << 10, ...options, autoDestroy: options.autoClose ?? true }]);
}

export function WriteStream(this: FileStream, path: PathLike, given?: OptionsOrEncoding): void {
  const options = toOptions(given);
  Object.assign(this, { bytesWritten: 0 }, fields(path, options, "w"));
  Reflect.apply(Writable, this, [{ ...options, defaultEncoding: options.encoding, autoDestroy: options.autoClose ?? true }]);
}

function fields(path: PathLike, { fd, flags, mode, start }: Record<string, any>, usualFlags: string): object {
  const isOpen = fd !== undefined && fd !== null;
  if (start !== undefined) toInteger(start, "start", 0);
  const name = isOpen || path instanceof Uint8Array ? path : toPath(path);
  return { fd: isOpen ? (fd.fd ?? fd) : null, path: isOpen ? undefined : name, flags: flags ?? usualFlags, mode: mode ?? 0o666, pos: start };
}

const shared = {
  _construct(this: FileStream, done: Done): void {
    if (this.fd !== null) return done();
    withCallback(open)(this.path, this.flags, this.mode, (error: unknown, fd: number) => {
      if (error) return done(error);
      this.fd = fd;
      done();
      this.emit("open", fd);
      this.emit("ready");
    });
  },

  _destroy(this: FileStream, error: Error | null, done: Done): void {
    const { fd } = this;
    this.fd = null;
    if (fd === null) done(error);
    else withCallback(close)(fd, (failure: unknown) => done(error ?? failure));
  },
};

Object.setPrototypeOf(ReadStream, Readable);
Object.setPrototypeOf(ReadStream.prototype, Readable.prototype);
Object.assign(ReadStream.prototype, shared, {
  _read(this: FileStream, size: number): void {
    const left = this.lastByte + 1 - (this.pos ?? this.bytesRead);
    const chunk = Buffer.allocUnsafeSlow(Math.max(0, Math.min(size, left)));
    const length = read(this.fd!, chunk, 0, chunk.length, this.pos);
    this.bytesRead += length;
    if (this.pos !== undefined) this.pos += length;
    setImmediate(() => this.push(length > 0 ? chunk.subarray(0, length) : null));
  },

  close(this: FileStream, done?: Done): void {
    if (done) this.once("close", done);
    this.destroy();
  },
});

Object.setPrototypeOf(WriteStream, Writable);
Object.setPrototypeOf(WriteStream.prototype, Writable.prototype);
Object.assign(WriteStream.prototype, shared, {
  _write(this: FileStream, chunk: Buffer, _encoding: string, done: Done): void {
    withCallback(writeData)(this.fd, chunk, this.pos, done);
    this.bytesWritten += chunk.length;
    if (this.pos !== undefined) this.pos += chunk.length;
  },

  close(this: Writable, done?: Done): void {
    if (done) this.once("close", done);
    this.end();
  },
});

export function createReadStream(path: PathLike, options?: OptionsOrEncoding): Readable {
  return Reflect.construct(ReadStream, [path, options]);
}

export function createWriteStream(path: PathLike, options?: OptionsOrEncoding): Writable {
  return Reflect.construct(WriteStream, [path, options]);
}
