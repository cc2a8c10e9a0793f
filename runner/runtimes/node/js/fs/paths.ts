// The operations of `fs` on paths. Each is synchronous here; index.ts derives the other forms.

import { Buffer } from "node:buffer";
import { dirname, join, resolve } from "node:path";
import { abortError, unsupported, withCode } from "../errors.ts";
import { FileType, host } from "../host.ts";
import {
  constants, decodeContent, encodeName, isUtf8, type Options, type OptionsOrEncoding, type PathLike, toData, toMilliseconds, toOptions, toPath,
} from "./arguments.ts";
import { close, fsync, ftruncate, isDevice, open, openPaths, readStdin, writeData } from "./descriptors.ts";
import { attempt, systemCall, systemError } from "./errors.ts";
import { isPrivate, reportIgnoredMode, toMode } from "./permissions.ts";
import { Dirent, Stats } from "./stats.ts";

const { files } = host;

/**
 * Playwright and Puppeteer ask whether Chrome is here, and if not tell the user to install it, which
 * cannot help. Told that it is, they go on to start it, and hear what the sandbox lacks.
 */
export const CHROME = "/opt/google/chrome/chrome";

const COPY_CHUNK = 1 << 20;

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
  if (typeof file !== "number") reportIgnoredMode(toPath(file), mode);
  const data = toData(content, encoding);
  withFile(file, flag ?? "w", (fd) => {
    writeData(fd, data);
    if (flush) fsync(fd);
  });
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
  return attempt(() => files.stat(path, follow))?.[0];
}

/** It finds out about writing only for a file, which it can try to open. */
export function access(path: PathLike, mode: number = constants.F_OK): void {
  const name = toPath(path);
  if (name === CHROME) return;
  systemCall("access", name, () => {
    const [type] = files.stat(name, true);
    if (mode & constants.W_OK && type === FileType.File && !isPrivate(name)) files.close(files.open(name, constants.O_WRONLY));
  });
}

export function realpath(path: PathLike, options?: OptionsOrEncoding): string | Buffer {
  const name = toPath(path) || ".";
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
      found.push(options.withFileTypes ? new Dirent(name, type, parent) : encodeName(relative, options));
      if (options.recursive && type === FileType.Directory) folders.push(relative);
    }
  }
  return found;
}

/** With `recursive`, returns the first folder that it created. */
export function mkdir(path: PathLike, options?: Options | number | string | null): string | undefined {
  const name = toPath(path);
  reportIgnoredMode(name, typeof options === "object" ? options?.mode : options);
  if (typeof options !== "object" || !options?.recursive) return void systemCall("mkdir", name, () => files.mkdir(name));
  const missing: string[] = [];
  for (let folder = resolve(name); typeOf(folder) !== FileType.Directory; folder = dirname(folder)) missing.unshift(folder);
  for (const folder of missing) systemCall("mkdir", name, () => files.mkdir(folder));
  return missing[0];
}

export function mkdtemp(prefix: PathLike, options?: OptionsOrEncoding): string | Buffer {
  const name = toPath(prefix, "prefix") + Math.random().toString(36).slice(2, 8).padEnd(6, "0");
  systemCall("mkdtemp", name, () => files.mkdir(name));
  return encodeName(name, options);
}

export function rmdir(path: PathLike, options?: Options): void {
  const name = toPath(path);
  if (options?.recursive) rm(name, options);
  else systemCall("rmdir", name, () => files.rmdir(name));
}

export function unlink(path: PathLike): void {
  const name = toPath(path);
  systemCall("unlink", name, () => files.unlink(name));
}

export function rm(path: PathLike, { force, recursive }: Options = {}): void {
  const name = toPath(path);
  const stats = lstat(name, { throwIfNoEntry: !force });
  if (!stats) return;
  if (!stats.isDirectory()) return unlink(name);
  if (!recursive) throw withCode(new Error(`Path is a directory: ${name}`), "ERR_FS_EISDIR");
  for (const child of readdir(name)) rm(`${name}/${child}`, { force, recursive });
  rmdir(name);
}

export function rename(from: PathLike, to: PathLike): void {
  between("rename", from, to, files.rename);
}

export function link(from: PathLike, to: PathLike): void {
  between("link", from, to, files.link);
}

export function symlink(target: PathLike, path: PathLike): void {
  between("symlink", target, path, files.symlink);
}

export function copyFile(source: PathLike, target: PathLike, mode: number = 0): void {
  between("copyfile", source, target, (from, to) => {
    if (files.stat(from, true)[0] === FileType.Directory) throw "is-directory";
    const isExclusive = mode & constants.COPYFILE_EXCL;
    if (!isExclusive && files.identity(from, true) === attempt(() => files.identity(to, true))) return;
    withFile(from, "r", (input) => {
      withFile(to, isExclusive ? "wx" : "w", (output) => {
        for (let chunk; (chunk = files.read(input, COPY_CHUNK, undefined)).length > 0; ) writeData(output, chunk);
      });
    });
  });
}

export function cp(source: PathLike, target: PathLike, options: Options = {}): void {
  const [from, to] = [toPath(source, "src"), toPath(target, "dest")];
  const isWanted = options.filter?.(from, to) ?? true;
  if (isWanted instanceof Promise) throw unsupported("an asynchronous filter in fs.cp");
  if (!isWanted) return;
  if (`${resolve(to)}/`.startsWith(`${resolve(from)}/`)) throw withCode(new Error(`Cannot copy ${from} into itself`), "ERR_FS_CP_EINVAL");
  const stats = (options.dereference ? stat : lstat)(from)!;
  if (stats.isDirectory()) {
    if (!options.recursive) throw withCode(new Error(`Recursive option is required to copy a directory: ${from}`), "ERR_FS_EISDIR");
    mkdir(to, { recursive: true });
    for (const child of readdir(from)) cp(join(from, String(child)), join(to, String(child)), options);
  } else if (typeOf(to, false) === undefined || (options.force ?? true)) {
    mkdir(dirname(to), { recursive: true });
    if (stats.isSymbolicLink()) rm(to, { force: true });
    if (stats.isSymbolicLink()) return symlink(readlink(from), to);
    copyFile(from, to);
    if (options.preserveTimestamps) utimes(to, stats.atime, stats.mtime);
  } else if (options.errorOnExist) {
    throw withCode(new Error(`${to} already exists`), "ERR_FS_CP_EEXIST");
  }
}

export function utimes(path: PathLike, accessed: Date | number, modified: Date | number, follow: boolean = true): void {
  const name = toPath(path);
  systemCall("utime", name, () => files.utimes(name, follow, toMilliseconds(accessed), toMilliseconds(modified)));
}

export function lutimes(path: PathLike, accessed: Date | number, modified: Date | number): void {
  utimes(path, accessed, modified, false);
}

export function chmod(path: PathLike, mode: number | string): void {
  const isUnchanged = ((Number(stat(path)!.mode) ^ toMode(mode)) & 0o777) === 0;
  if (!isUnchanged && !isPrivate(toPath(path))) throw unsupported("a way to change the permissions of a file in a granted folder");
}

export function fchmod(fd: number, mode: number | string): void {
  if (!isDevice(fd)) chmod(openPaths.get(fd) ?? "", mode);
}

export function chown(_file: PathOrFd, user: number, group: number): void {
  if (![user, group].every((id) => id === -1 || id === 1000)) throw systemError("not-permitted", "chown");
}

function describe(syscall: "stat" | "lstat", path: string, options: Options | undefined): Stats | undefined {
  const follow = syscall === "stat";
  try {
    return new Stats(files.stat(path, follow), () => files.identity(path, follow), options?.bigint);
  } catch (failure) {
    if (options?.throwIfNoEntry === false && (failure === "no-entry" || failure === "not-directory")) return undefined;
    throw typeof failure === "string" ? systemError(failure, syscall, path) : failure;
  }
}

function between(syscall: string, source: PathLike, target: PathLike, call: (from: string, to: string) => void): void {
  const [from, to] = [toPath(source), toPath(target)];
  systemCall(syscall, from, () => call(from, to), to);
}

function withFile<T>(file: PathOrFd, flags: string | number, use: (fd: number) => T): T {
  if (typeof file === "number") return use(file);
  const fd = open(file, flags);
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
