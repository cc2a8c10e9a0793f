// The operations of `fs` on paths. Each is synchronous here; index.ts derives the other forms.

import { Buffer } from "node:buffer";
import { join, resolve } from "node:path";
import { abortError, withCode } from "../errors.ts";
import { FileType, host } from "../host.ts";
import {
  constants, decodeContent, encodeName, isUtf8, type Options, type OptionsOrEncoding, type PathLike, shown,
  toBoolean, toData, toInteger, toMode, toOptions, toOwner, toPath, toSeconds,
} from "./arguments.ts";
import { close, fsync, ftruncate, isDevice, open, readStdin, writeData } from "./descriptors.ts";
import { attempt, systemCall, systemError } from "./errors.ts";
import { Dirent, Stats, typeIn } from "./stats.ts";

const { files } = host;

/**
 * Playwright and Puppeteer ask whether Chrome is here, and if not tell the user to install it, which
 * cannot help. Told that it is, they go on to start it, and hear what the sandbox lacks.
 */
export const CHROME = "/opt/google/chrome/chrome";

type PathOrFd = PathLike | number;

export function readFile(file: PathOrFd, given?: OptionsOrEncoding): string | Buffer {
  const { encoding, flag, signal } = toOptions(given);
  if (signal?.aborted) throw abortError(signal);
  return withFile(file, flag ?? constants.O_RDONLY, (fd) => {
    if (isDevice(fd)) return decodeContent(fd === 0 ? readAllInput() : new Uint8Array(), encoding);
    if (isUtf8(encoding)) return systemCall("read", undefined, () => files.readRest(fd, true));
    return decodeContent(systemCall("read", undefined, () => files.readRest(fd, false)), encoding);
  });
}

export function writeFile(file: PathOrFd, content: unknown, given?: OptionsOrEncoding): void {
  const { encoding, flag, flush, mode, signal } = toOptions(given);
  if (signal?.aborted) throw abortError(signal);
  const data = toData(content, encoding);
  withFile(file, flag ?? "w", (fd) => {
    writeData(fd, data);
    if (flush) fsync(fd);
  }, mode);
}

export function appendFile(file: PathOrFd, content: unknown, given?: OptionsOrEncoding): void {
  const options = toOptions(given);
  writeFile(file, content, { ...options, flag: options.flag ?? "a" });
}

export function truncate(path: PathLike, length?: number): void {
  withFile(path, "r+", (fd) => ftruncate(fd, length));
}

export function stat(path: PathLike, options?: Options): Stats | undefined {
  return describe("stat", toPath(path), options);
}

export function lstat(path: PathLike, options?: Options): Stats | undefined {
  return describe("lstat", toPath(path), options);
}

export function typeOf(path: string, follow: boolean = true): FileType | undefined {
  const stats = attempt(() => files.stat(path, follow));
  return stats && typeIn(stats);
}

export function access(path: PathLike, mode?: number | null): void {
  const name = toPath(path);
  if (name !== CHROME) systemCall("access", name, () => files.access(name, toInteger(mode ?? constants.F_OK, "mode", 0, 7)));
}

/** As Node's own, it resolves `..` as text before it follows any link. */
export function realpath(path: PathLike, options?: OptionsOrEncoding): string | Buffer {
  const name = resolve(toPath(path));
  return encodeName(systemCall("lstat", name, () => files.realpath(name)), options);
}

export function nativeRealpath(path: PathLike, options?: OptionsOrEncoding): string | Buffer {
  const name = toPath(path);
  return encodeName(systemCall("realpath", name, () => files.realpath(name)), options);
}

export function readlink(path: PathLike, options?: OptionsOrEncoding): string | Buffer {
  const name = toPath(path);
  return encodeName(systemCall("readlink", name, () => files.readlink(name)), options);
}

export function readdir(path: PathLike, given?: OptionsOrEncoding): (string | Buffer | Dirent)[] {
  const [root, options, found] = [toPath(path), toOptions(given), [] as (string | Buffer | Dirent)[]];
  const folders = [""];
  for (const folder of folders) {
    const parent = folder ? join(root, folder) : root;
    for (const [name, type] of systemCall("scandir", parent, () => files.readdir(parent))) {
      const relative = folder ? `${folder}/${name}` : name;
      found.push(options.withFileTypes ? new Dirent(encodeName(name, options), type, shown(parent)) : encodeName(relative, options));
      if (options.recursive && type === FileType.Directory) folders.push(relative);
    }
  }
  return found;
}

/** With `recursive`, returns the first folder that it created. */
export function mkdir(path: PathLike, options?: Options | number | string | null): string | undefined {
  const name = toPath(path);
  const { mode, recursive } = typeof options === "object" ? (options ?? {}) : { mode: options, recursive: false };
  if (toBoolean(recursive, "options.recursive")) return makeFolders(name, toMode(mode, 0o777));
  return void systemCall("mkdir", name, () => files.mkdir(name, toMode(mode, 0o777)));
}

/** Returns the first that it created. */
export function makeFolders(path: string, mode: number): string | undefined {
  let first: string | undefined;
  const make = (folder: string, mayLackParent: boolean): void => {
    try {
      files.mkdir(folder, mode);
      first ??= folder;
    } catch (code) {
      const parent = folder.slice(0, Math.max(0, folder.lastIndexOf("/")));
      if (code === "ENOENT" && mayLackParent && parent) return (make(parent, true), make(folder, false));
      if (code !== "EEXIST") throw code;
      if (typeIn(files.stat(folder, true)) !== FileType.Directory) throw folder === path ? code : "ENOTDIR";
    }
  };
  systemCall("mkdir", path, () => make(path, true));
  return first && shown(first);
}

export function mkdtemp(prefix: PathLike, options?: OptionsOrEncoding): string | Buffer {
  const name = toPath(prefix, "prefix") + Math.random().toString(36).slice(2, 8).padEnd(6, "0");
  systemCall("mkdtemp", name, () => files.mkdir(name, 0o700));
  return encodeName(name, options);
}

export function rmdir(path: PathLike, options?: Options): void {
  const name = toPath(path);
  if (toBoolean(options?.recursive, "options.recursive") && typeOf(name, false) === FileType.Directory) removeTree(name);
  else systemCall("rmdir", name, () => files.rmdir(name));
}

export function unlink(path: PathLike): void {
  const name = toPath(path);
  systemCall("unlink", name, () => files.unlink(name));
}

export function rm(path: PathLike, options: Options = {}): void {
  const name = toPath(path);
  const isRecursive = toBoolean(options.recursive, "options.recursive");
  const stats = describe("lstat", name, {}, toBoolean(options.force, "options.force") ? ["ENOENT"] : []);
  if (!stats) return;
  if (!stats.isDirectory()) return systemCall("unlink", name, () => files.unlink(name));
  if (!isRecursive) throw withCode(new Error(`Path is a directory: ${shown(name)}`), "ERR_FS_EISDIR");
  removeTree(name);
}

export function rename(from: PathLike, to: PathLike): void {
  between("rename", from, to, files.rename);
}

export function link(from: PathLike, to: PathLike): void {
  between("link", from, to, files.link);
}

export function symlink(target: PathLike, path: PathLike): void {
  between("symlink", target, path, (to, link) => files.symlink(link, to));
}

export function utimes(path: PathLike, accessed: unknown, modified: unknown): void {
  const name = toPath(path);
  systemCall("utime", name, () => files.utimes(name, true, toSeconds(accessed), toSeconds(modified)));
}

export function lutimes(path: PathLike, accessed: unknown, modified: unknown): void {
  const name = toPath(path);
  systemCall("lutime", name, () => files.utimes(name, false, toSeconds(accessed), toSeconds(modified)));
}

export function chmod(path: PathLike, mode: unknown): void {
  const name = toPath(path);
  systemCall("chmod", name, () => files.chmod(name, toMode(mode)));
}

export function chown(path: PathLike, user: unknown, group: unknown): void {
  const name = toPath(path);
  systemCall("chown", name, () => files.chown(name, true, ...toOwner(user, group)));
}

export function lchown(path: PathLike, user: unknown, group: unknown): void {
  const name = toPath(path);
  systemCall("lchown", name, () => files.chown(name, false, ...toOwner(user, group)));
}

/** It empties a folder only if that is all that keeps it from being removed. So `a/.` loses nothing. */
function removeTree(folder: string): void {
  try {
    return files.rmdir(folder);
  } catch (code) {
    if (code !== "ENOTEMPTY") throw systemError(String(code), "rmdir", folder);
  }
  for (const [name, type] of systemCall("scandir", folder, () => files.readdir(folder))) {
    const child = `${folder}/${name}`;
    if (type === FileType.Directory) removeTree(child);
    else systemCall("unlink", child, () => files.unlink(child));
  }
  systemCall("rmdir", folder, () => files.rmdir(folder));
}

/** It returns nothing for a failure that is `excused`. */
function describe(
  syscall: "stat" | "lstat",
  path: string,
  options: Options | undefined,
  excused: unknown[] = options?.throwIfNoEntry === false ? ["ENOENT", "ENOTDIR"] : [],
): Stats | undefined {
  const follow = syscall === "stat";
  try {
    return new Stats(files.stat(path, follow), options?.bigint);
  } catch (failure) {
    if (excused.includes(failure)) return undefined;
    throw typeof failure === "string" ? systemError(failure, syscall, path) : failure;
  }
}

function between(syscall: string, source: PathLike, target: PathLike, call: (from: string, to: string) => void): void {
  const [from, to] = [toPath(source), toPath(target)];
  systemCall(syscall, from, () => call(from, to), to);
}

function withFile<T>(file: PathOrFd, flags: string | number, use: (fd: number) => T, mode?: unknown): T {
  if (typeof file === "number") return use(file);
  const fd = open(file, flags, mode);
  try {
    return use(fd);
  } finally {
    close(fd);
  }
}

function readAllInput(): Uint8Array {
  const chunks: Uint8Array[] = [];
  for (let chunk; (chunk = readStdin(Infinity)); ) chunks.push(chunk);
  return Buffer.concat(chunks);
}
