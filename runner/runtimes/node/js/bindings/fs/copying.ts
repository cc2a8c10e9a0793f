// Copying a file, and the parts of `cpSync` that Node does not have in JavaScript.

import { withCode } from "../../errors.ts";
import { FileType, host, type RawStats, Stat } from "../../host.ts";
import { library } from "../../library.ts";
import { attempt } from "../../system_errors.ts";
import CONSTANTS from "../constants.json";
import { type Path, shown, spell, systemCall } from "./calls.ts";
import { makeFolders } from "./paths.ts";
import { isSameFile, typeIn } from "./stats.ts";

const { files } = host;
const { COPYFILE_EXCL, COPYFILE_FICLONE_FORCE, O_CREAT, O_EXCL, O_RDONLY, O_WRONLY } = CONSTANTS.fs;

const CHUNK = 1 << 20;

/** A copy does not run as its owner or its group, which no guest's file may. */
const PERMISSIONS = 0o777;

export const copying = {
  cpSyncCheckPaths(source: Path, target: Path, follow: boolean, isRecursive: boolean): void {
    const from = spell(source);
    const to = spell(target);
    const stats = systemCall(follow ? "stat" : "lstat", from, () => files.stat(from, follow));
    checkPair(
      from,
      stats,
      to,
      attempt(() => files.stat(to, follow)),
    );
    const type = typeIn(stats);
    if (type === FileType.Directory) checkNotWithin(from, stats, to);
    if (type === FileType.Directory && !isRecursive)
      throw failure("ERR_FS_EISDIR", `Recursive option not enabled, cannot copy a directory: ${from}`);
    if (type === FileType.Socket) throw failure("ERR_FS_CP_SOCKET", `Cannot copy a socket file: ${to}`);
    if (type === FileType.Fifo) throw failure("ERR_FS_CP_FIFO_PIPE", `Cannot copy a FIFO pipe: ${to}`);
    const folder = library("path").dirname(to);
    if (!attempt(() => files.stat(folder, true))) systemCall("mkdir", folder, () => makeFolders(folder, 0o777));
  },

  /** What is in the way loses its name, and is not written to: it may be a link, or have another name. */
  cpSyncOverrideFile(source: Path, target: Path, mode: number, keepsTimes: boolean): void {
    const from = spell(source);
    const to = spell(target);
    systemCall("unlink", to, () => files.unlink(to));
    systemCall("copyfile", from, () => copyContent(from, to, mode), to);
    if (!keepsTimes) return;
    const { atime, mtime } = library("fs").statSync(source);
    library("fs").utimesSync(target, atime, mtime);
  },

  /** Node walks the tree in JavaScript whenever it has a filter. */
  cpSyncCopyDir(
    source: Path,
    target: Path,
    force: boolean,
    dereference: boolean,
    errorOnExist: boolean,
    verbatimSymlinks: boolean,
    preserveTimestamps: boolean,
  ): void {
    const options = {
      force,
      dereference,
      errorOnExist,
      verbatimSymlinks,
      preserveTimestamps,
      recursive: true,
      mode: 0,
      filter: () => true,
    };
    library("internal/fs/cp/cp-sync").cpSyncFn(String(source), String(target), options);
  },
};

export function copyContent(from: string, to: string, mode: number): void {
  if (mode & COPYFILE_FICLONE_FORCE) throw "ENOTSUP";
  const input = files.open(from, O_RDONLY, 0);
  try {
    const stats = files.fstat(input);
    if (typeIn(stats) === FileType.Directory) throw "EISDIR";
    const permissions = stats[Stat.Mode] & PERMISSIONS;
    const output = files.open(to, O_WRONLY | O_CREAT | (mode & COPYFILE_EXCL ? O_EXCL : 0), permissions);
    try {
      if (isSameFile(stats, files.fstat(output))) return;
      files.fchmod(output, permissions);
      files.ftruncate(output, 0);
      for (let chunk; (chunk = files.read(input, CHUNK, undefined)).length > 0;) files.write(output, chunk, undefined);
    } finally {
      files.close(output);
    }
  } finally {
    files.close(input);
  }
}

function checkPair(from: string, stats: RawStats, to: string, old: RawStats | undefined): void {
  if (!old) return;
  if (isSameFile(stats, old)) throw failure("ERR_FS_CP_EINVAL", `src and dest cannot be the same ${to}`);
  const isFolder = typeIn(stats) === FileType.Directory;
  if (isFolder === (typeIn(old) === FileType.Directory)) return;
  if (isFolder)
    throw failure("ERR_FS_CP_DIR_TO_NON_DIR", `Cannot overwrite non-directory ${to} with directory ${from}`);
  throw failure("ERR_FS_CP_NON_DIR_TO_DIR", `Cannot overwrite directory ${to} with non-directory ${from}`);
}

/** A link may lead into the source, which the names alone do not show. */
function checkNotWithin(from: string, stats: RawStats, to: string): void {
  const { dirname, resolve } = library("path");
  const top = resolve(dirname(from));
  for (let folder = resolve(dirname(to)); folder !== top && folder !== "/"; folder = dirname(folder)) {
    const found = attempt(() => files.stat(folder, true));
    if (found && isSameFile(stats, found))
      throw failure("ERR_FS_CP_EINVAL", `Cannot copy ${from}/ to a subdirectory of self ${to}`);
  }
}

function failure(code: string, message: string): Error {
  return withCode(new Error(shown(message)), code);
}
