// The operations on paths.

import { standsForBrowser } from "../../browser/places.ts";
import { unsupported, withCode } from "../../errors.ts";
import { FileType, host } from "../../host.ts";
import { attempt } from "../../system_errors.ts";
import CONSTANTS from "../constants.json";
import { answer, encodeName, type Path, type Request, shown, spell, systemCall } from "./calls.ts";
import { filesAndCommands as files } from "./commands.ts";
import { copyContent } from "./copying.ts";
import { deviceStats } from "./descriptors.ts";
import { forNode, typeIn } from "./stats.ts";

type Encoding = string | null | undefined;

const {
  UV_DIRENT_FILE,
  UV_DIRENT_DIR,
  UV_DIRENT_LINK,
  UV_DIRENT_FIFO,
  UV_DIRENT_SOCKET,
  UV_DIRENT_CHAR,
  UV_DIRENT_BLOCK,
} = CONSTANTS.fs;

export const ENTRY_TYPES: Record<FileType, number> = {
  [FileType.File]: UV_DIRENT_FILE,
  [FileType.Directory]: UV_DIRENT_DIR,
  [FileType.SymbolicLink]: UV_DIRENT_LINK,
  [FileType.Fifo]: UV_DIRENT_FIFO,
  [FileType.Socket]: UV_DIRENT_SOCKET,
  [FileType.CharacterDevice]: UV_DIRENT_CHAR,
  [FileType.BlockDevice]: UV_DIRENT_BLOCK,
};

const NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

export const onPaths = {
  existsSync: (path: Path): boolean => typeOf(spell(path)) !== undefined || standsForBrowser(path),
  stat: (path: Path, isBig: boolean, request: Request, mustExist?: boolean) =>
    describe("stat", path, isBig, request, mustExist),
  lstat: (path: Path, isBig: boolean, request: Request, mustExist?: boolean) =>
    describe("lstat", path, isBig, request, mustExist),
  realpath: (path: Path, encoding: Encoding, request: Request) =>
    on("realpath", path, request, (name) => encodeName(files.realpath(name), encoding)),
  readlink: (path: Path, encoding: Encoding, request: Request) =>
    on("readlink", path, request, (name) => encodeName(files.readlink(name), encoding)),
  rmdir: (path: Path, request: Request) => on("rmdir", path, request, files.rmdir),
  unlink: (path: Path, request: Request) => on("unlink", path, request, files.unlink),
  chmod: (path: Path, mode: number, request: Request) => on("chmod", path, request, (name) => files.chmod(name, mode)),
  chown: (path: Path, user: number, group: number, request: Request) =>
    on("chown", path, request, (name) => files.chown(name, true, user, group)),
  lchown: (path: Path, user: number, group: number, request: Request) =>
    on("lchown", path, request, (name) => files.chown(name, false, user, group)),
  utimes: (path: Path, accessed: number, modified: number, request: Request) =>
    on("utime", path, request, (name) => files.utimes(name, true, accessed, modified)),
  lutimes: (path: Path, accessed: number, modified: number, request: Request) =>
    on("lutime", path, request, (name) => files.utimes(name, false, accessed, modified)),
  rename: (from: Path, to: Path, request: Request) => between("rename", from, to, request, files.rename),
  link: (from: Path, to: Path, request: Request) => between("link", from, to, request, files.link),
  symlink: (target: Path, path: Path, _flags: number, request: Request) =>
    between("symlink", target, path, request, (to, link) => files.symlink(link, to)),

  statfs: (_path: Path, _isBig: boolean, request: Request) =>
    answer(request, () => {
      throw unsupported("the size of a file system");
    }),

  access(path: Path, mode: unknown, request: Request): unknown {
    const wanted = checkMode(mode);
    return on("access", path, request, (name) => {
      try {
        files.access(name, wanted);
      } catch (code) {
        if (code !== "ENOENT" || !standsForBrowser(name)) throw code;
      }
    });
  },

  copyFile(from: Path, to: Path, mode: unknown, request: Request): unknown {
    const flags = checkMode(mode);
    return between("copyfile", from, to, request, (source, target) => copyContent(source, target, flags));
  },

  readdir: (path: Path, encoding: Encoding, wantsTypes: boolean, request: Request) =>
    on("scandir", path, request, (folder) => {
      const entries = files.readdir(folder);
      const names = entries.map(([name]) => encodeName(name, encoding));
      return wantsTypes ? [names, entries.map(([, type]) => ENTRY_TYPES[type])] : names;
    }),

  mkdir: (path: Path, mode: number, isRecursive: boolean, request: Request) =>
    on("mkdir", path, request, (name) => (isRecursive ? makeFolders(name, mode) : files.mkdir(name, mode))),

  mkdtemp: (prefix: Path, encoding: Encoding, request: Request) =>
    on("mkdtemp", `${spell(prefix)}XXXXXX`, request, (pattern) => {
      const name = pattern.replace(/X{6}$/, () => Array.from({ length: 6 }, randomCharacter).join(""));
      files.mkdir(name, 0o700);
      return encodeName(name, encoding);
    }),

  rmSync(path: Path, _retries: number, isRecursive: boolean): void {
    const name = spell(path);
    const type = typeOf(name, false);
    if (type === undefined) return;
    if (type !== FileType.Directory) return systemCall("rm", name, () => files.unlink(name));
    if (!isRecursive) throw withCode(new Error(`Path is a directory: ${shown(name)}`), "ERR_FS_EISDIR");
    systemCall("rm", name, () => removeTree(name));
  },
};

export function typeOf(path: string, follow: boolean = true): FileType | undefined {
  const stats = attempt(() => files.stat(path, follow));
  return stats && typeIn(stats);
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
      if (code === "ENOENT" && mayLackParent && parent) {
        make(parent, true);
        return make(folder, false);
      }
      if (code !== "EEXIST") throw code;
      if (typeIn(files.stat(folder, true)) !== FileType.Directory) throw folder === path ? code : "ENOTDIR";
    }
  };
  make(path, true);
  return first && shown(first);
}

/** It empties a folder only if that is all that keeps it from being removed. So `a/.` loses nothing. */
function removeTree(folder: string): void {
  try {
    return files.rmdir(folder);
  } catch (code) {
    if (code !== "ENOTEMPTY") throw code;
  }
  for (const [name, type] of files.readdir(folder)) {
    if (type === FileType.Directory) removeTree(`${folder}/${name}`);
    else files.unlink(`${folder}/${name}`);
  }
  files.rmdir(folder);
}

function describe(
  syscall: "stat" | "lstat",
  path: Path,
  isBig: boolean,
  request: Request,
  mustExist: boolean = true,
): unknown {
  return on(syscall, path, request, (name) => {
    try {
      return forNode(deviceStats(name) ?? files.stat(name, syscall === "stat"), isBig);
    } catch (code) {
      if (mustExist || (code !== "ENOENT" && code !== "ENOTDIR")) throw code;
      return undefined;
    }
  });
}

function on(syscall: string, path: Path, request: Request, work: (name: string) => unknown): unknown {
  const name = spell(path);
  return answer(request, () => systemCall(syscall, name, () => work(name)));
}

function between(
  syscall: string,
  source: Path,
  target: Path,
  request: Request,
  work: (from: string, to: string) => void,
): unknown {
  const from = spell(source);
  const to = spell(target);
  return answer(request, () => systemCall(syscall, from, () => work(from, to), to));
}

/** For `access` and `copyFile`, each of which has three flags. */
function checkMode(mode: unknown): number {
  if (mode === undefined || mode === null) return 0;
  if (typeof mode !== "number")
    throw withCode(new TypeError("mode must be int32 or null/undefined"), "ERR_INVALID_ARG_TYPE");
  if (mode > -1 && mode < 8) return mode | 0;
  throw withCode(
    new RangeError(
      Number.isFinite(mode) ? `mode is out of range: >= 0 && <= 7. Received ${mode | 0}` : "mode is out of range",
    ),
    "ERR_OUT_OF_RANGE",
  );
}

function randomCharacter(): string {
  return NAME_CHARACTERS[Math.floor(host.random() * NAME_CHARACTERS.length)];
}
