// Copying a file, and a tree. Each is synchronous here; index.ts derives the other forms.

import { dirname, isAbsolute, join, resolve } from "node:path";
import { unsupported, withCode } from "../errors.ts";
import { FileType, host, type RawStats } from "../host.ts";
import { constants, type Options, type PathLike, shown, toBoolean, toPath } from "./arguments.ts";
import { attempt, systemCall } from "./errors.ts";
import { makeFolders } from "./paths.ts";
import { isSameFile, typeIn } from "./stats.ts";

const { files } = host;

const CHUNK = 1 << 20;

/** A copy does not run as its owner or its group, which no guest's file may. */
const PERMISSIONS = 0o777;

export function copyFile(source: PathLike, target: PathLike, mode?: number | null): void {
  const from = toPath(source, "src");
  const to = toPath(target, "dest");
  systemCall("copyfile", from, () => copyContent(from, to, mode ?? 0), to);
}

export function cp(source: PathLike, target: PathLike, given: Options = {}): void {
  const options: Options = { force: true, ...given };
  for (const name of ["dereference", "errorOnExist", "force", "preserveTimestamps", "recursive", "verbatimSymlinks"]) {
    toBoolean(options[name], `options.${name}`);
  }
  copyEntry(toPath(source, "src"), toPath(target, "dest"), options, true);
}

function copyContent(from: string, to: string, mode: number): void {
  if (mode & constants.COPYFILE_FICLONE_FORCE) throw "ENOTSUP";
  const input = files.open(from, constants.O_RDONLY, 0);
  try {
    const stats = files.fstat(input);
    if (typeIn(stats) === FileType.Directory) throw "EISDIR";
    const flags = constants.O_WRONLY | constants.O_CREAT | (mode & constants.COPYFILE_EXCL ? constants.O_EXCL : 0);
    const output = files.open(to, flags, stats[0] & PERMISSIONS);
    try {
      if (isSameFile(stats, files.fstat(output))) return;
      files.fchmod(output, stats[0] & PERMISSIONS);
      files.ftruncate(output, 0);
      for (let chunk; (chunk = files.read(input, CHUNK, undefined)).length > 0; ) files.write(output, chunk, undefined);
    } finally {
      files.close(output);
    }
  } finally {
    files.close(input);
  }
}

function copyEntry(from: string, to: string, options: Options, isTop: boolean): void {
  const isWanted = options.filter ? options.filter(shown(from), shown(to)) : true;
  if (isWanted instanceof Promise) throw unsupported("an asynchronous filter in fs.cp");
  if (!isWanted) return;
  const follow = options.dereference === true;
  const stats = systemCall(follow ? "stat" : "lstat", from, () => files.stat(from, follow));
  const old = statsOfTarget(to, follow);
  checkPair(from, stats, to, old);
  if (isTop) checkNotWithin(from, stats, to);
  if (isTop && attempt(() => files.stat(dirname(to), true)) === undefined) makeFolders(dirname(to), 0o777);
  switch (typeIn(stats)) {
    case FileType.Directory:
      if (!options.recursive) throw failure("ERR_FS_EISDIR", `Recursive option is required to copy a directory: ${from}`);
      return copyFolder(from, stats, to, old, options);
    case FileType.SymbolicLink:
      return copyLink(from, to, old, options);
    case FileType.Fifo:
      throw failure("ERR_FS_CP_FIFO_PIPE", `Cannot copy a FIFO pipe: ${to}`);
    case FileType.Socket:
      throw failure("ERR_FS_CP_SOCKET", `Cannot copy a socket file: ${to}`);
    default:
      return copyPlainFile(from, to, old, options);
  }
}

function statsOfTarget(path: string, follow: boolean): RawStats | undefined {
  return systemCall(follow ? "stat" : "lstat", path, () => {
    try {
      return files.stat(path, follow);
    } catch (code) {
      if (code !== "ENOENT") throw code;
      return undefined;
    }
  });
}

function checkPair(from: string, stats: RawStats, to: string, old: RawStats | undefined): void {
  const isFolder = typeIn(stats) === FileType.Directory;
  if (old && isSameFile(stats, old)) throw failure("ERR_FS_CP_EINVAL", `src and dest cannot be the same ${to}`);
  if (old && isFolder && typeIn(old) !== FileType.Directory) {
    throw failure("ERR_FS_CP_DIR_TO_NON_DIR", `Cannot overwrite non-directory ${to} with directory ${from}`);
  }
  if (old && !isFolder && typeIn(old) === FileType.Directory) {
    throw failure("ERR_FS_CP_NON_DIR_TO_DIR", `Cannot overwrite directory ${to} with non-directory ${from}`);
  }
  if (isFolder && isWithin(from, to)) throw intoItself(from, to);
}

/** A link may lead into the source, which the names alone do not show. */
function checkNotWithin(from: string, stats: RawStats, to: string): void {
  const top = resolve(dirname(from));
  for (let folder = resolve(dirname(to)); folder !== top && folder !== "/"; folder = dirname(folder)) {
    const found = statsOfTarget(folder, true);
    if (!found) return;
    if (isSameFile(stats, found)) throw intoItself(from, to);
  }
}

function copyFolder(from: string, stats: RawStats, to: string, old: RawStats | undefined, options: Options): void {
  // It must not be open to others while it is filled, if the source is not.
  if (!old) systemCall("mkdir", to, () => files.mkdir(to, (stats[0] & PERMISSIONS) | 0o700));
  for (const [name] of systemCall("opendir", from, () => files.readdir(from))) copyEntry(join(from, name), join(to, name), options, false);
  if (!old) systemCall("chmod", to, () => files.chmod(to, stats[0] & 0o7777));
}

/** What is in the way loses its name, and is not written to: it may be a link, or have another name. */
function copyPlainFile(from: string, to: string, old: RawStats | undefined, options: Options): void {
  if (old && !options.force) {
    if (options.errorOnExist) throw failure("ERR_FS_CP_EEXIST", `${to} already exists`);
    return;
  }
  if (old) systemCall("unlink", to, () => files.unlink(to));
  systemCall("copyfile", from, () => copyContent(from, to, options.mode ?? 0), to);
  if (!options.preserveTimestamps) return;
  const [, , , accessed, modified] = systemCall("stat", from, () => files.stat(from, true));
  systemCall("utime", to, () => files.utimes(to, true, Math.round(accessed) / 1000, Math.round(modified) / 1000));
}

function copyLink(from: string, to: string, old: RawStats | undefined, options: Options): void {
  const spelled = systemCall("readlink", from, () => files.readlink(from));
  const target = options.verbatimSymlinks || isAbsolute(spelled) ? spelled : resolve(dirname(from), spelled);
  if (old && typeIn(old) === FileType.SymbolicLink) {
    const replaced = resolve(dirname(to), systemCall("readlink", to, () => files.readlink(to)));
    const isFolder = typeIn(systemCall("stat", from, () => files.stat(from, true))) === FileType.Directory;
    if (isFolder && isWithin(target, replaced)) throw intoItself(target, replaced);
    if (isFolder && isWithin(replaced, target)) throw failure("ERR_FS_CP_SYMLINK_TO_SUBDIRECTORY", `Cannot overwrite ${replaced} with ${target}`);
    systemCall("unlink", to, () => files.unlink(to));
  }
  systemCall("symlink", target, () => files.symlink(to, target), to);
}

function isWithin(folder: string, path: string): boolean {
  return `${resolve(path)}/`.startsWith(join(resolve(folder), "/"));
}

function intoItself(from: string, to: string): Error {
  return failure("ERR_FS_CP_EINVAL", `Cannot copy ${from} to a subdirectory of self ${to}`);
}

function failure(code: string, message: string): Error {
  return withCode(new Error(message), code);
}
