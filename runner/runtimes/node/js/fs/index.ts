// `fs` and `fs/promises`: each operation in its three forms.

import { Buffer } from "node:buffer";
import type { Callback } from "../tasks.ts";
import { setImmediate } from "../timers.ts";
import { constants, type Options, type OptionsOrEncoding, type PathLike, toPath } from "./arguments.ts";
import * as copying from "./copying.ts";
import * as descriptors from "./descriptors.ts";
import { Dir, FileHandle, unwrap, writeFile } from "./handles.ts";
import { promised, withCallback } from "./later.ts";
import * as paths from "./paths.ts";
import { Dirent, Stats } from "./stats.ts";
import { createReadStream, createWriteStream, ReadStream, WriteStream } from "./streams.ts";
import { unwatchFile, watch, watchFile } from "./watch.ts";

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

const { CHROME, makeFolders: _, nativeRealpath, typeOf, ...onPaths } = paths;
const { open, close, fchmod, fchown, fstat, fsync, ftruncate, futimes, read, readv, write, writev } = descriptors;

const byPath: Record<string, Callback> = { ...onPaths, ...copying, opendir: (path: PathLike, options?: Options) => new Dir(path, options) };
const byDescriptor: Record<string, Callback> = { open, close, fchmod, fchown, fdatasync: fsync, fstat, fsync, ftruncate, futimes };

export const promises: Record<string, unknown> = { constants };

const fs: Record<string, any> = {
  constants, promises, Dir, Dirent, Stats, ReadStream, WriteStream,
  createReadStream, createWriteStream, watch, watchFile, unwatchFile, existsSync, exists,
};

for (const [name, operation] of Object.entries({ ...byPath, ...byDescriptor })) {
  fs[`${name}Sync`] = operation;
  fs[name] = withCallback(operation);
}
for (const [name, operation] of Object.entries(byPath)) promises[name] = promised(operation);

// These report a count, and give back what they were given.
for (const [name, operation, count, given] of [
  ["read", read, "bytesRead", "buffer"],
  ["readv", readv, "bytesRead", "buffers"],
  ["write", write, "bytesWritten", "buffer"],
  ["writev", writev, "bytesWritten", "buffers"],
] as [string, Callback, string, string][]) {
  const call = withCallback(operation, (done, args) => [done, args[1]]);
  fs[`${name}Sync`] = operation;
  fs[name] = (...args: unknown[]): unknown => call(...(name === "read" ? withBuffer(args) : args));
  fs[name][PROMISIFIED] = async (...args: unknown[]) => ({ [count]: await promised(operation)(...args), [given]: args[1] });
}

fs.close = (fd: number, callback: Callback = () => {}): unknown => withCallback(close)(fd, callback);
fs.realpath.native = withCallback(nativeRealpath);
fs.realpathSync.native = nativeRealpath;
fs.exists[PROMISIFIED] = promised(existsSync);

Object.assign(promises, {
  open: promised((path: PathLike, flags?: string, mode?: unknown) => new FileHandle(open(path, flags, mode))),
  readFile: promised((file: PathLike, options?: OptionsOrEncoding) => paths.readFile(unwrap(file), options)),
  appendFile: promised((file: PathLike, content: unknown, options?: OptionsOrEncoding) => paths.appendFile(unwrap(file), content, options)),
  realpath: promised(nativeRealpath),
  writeFile,
});

export default fs;

function existsSync(path: PathLike): boolean {
  try {
    return path === CHROME || typeOf(toPath(path)) !== undefined;
  } catch {
    return false;
  }
}

function exists(path: PathLike, callback: (exists: boolean) => void): void {
  setImmediate(callback, existsSync(path));
}

/** `fs.read` may be given options in place of a buffer, or neither. */
function withBuffer(args: any[]): unknown[] {
  if (ArrayBuffer.isView(args[1])) return args;
  const options = args.length > 2 ? args[1] : undefined;
  return [args[0], options?.buffer ?? Buffer.alloc(16 << 10), options, args.at(-1)];
}
