// The common parts of `node:fs`, over the granted folders. Bytes come as a Uint8Array, not a Buffer.

import { getDirectories } from "wasi:filesystem/preopens@0.2.0";
import type { Descriptor, OpenFlags } from "wasi:filesystem/types@0.2.0";
import { concat, dispose } from "./transport.ts";

type Encoding = string | { encoding?: string | null } | null;
type Kind = { isFile(): boolean; isDirectory(): boolean; isSymbolicLink(): boolean };

const FOLLOW = { symlinkFollow: true };
const CODES: Record<string, string> = {
  access: "EACCES",
  exist: "EEXIST",
  "is-directory": "EISDIR",
  "no-entry": "ENOENT",
  "not-directory": "ENOTDIR",
  "not-empty": "ENOTEMPTY",
  "not-permitted": "EPERM",
};

let granted: [Descriptor, string][] | undefined;

export function readFileSync(path: string, options?: Encoding): string | Uint8Array {
  const bytes = opened(path, {}, false, (file) => {
    const parts: Uint8Array[] = [];
    for (let offset = 0n, ended = false, part; !ended; offset += BigInt(part.length)) {
      [part, ended] = file.read(1n << 20n, offset);
      parts.push(part);
    }
    return concat(parts);
  });
  const encoding = typeof options === "string" ? options : options?.encoding;
  return encoding ? new TextDecoder(encoding).decode(bytes) : bytes;
}

export function writeFileSync(path: string, data: string | Uint8Array): void {
  put(path, data, { create: true, truncate: true }, 0);
}

export function appendFileSync(path: string, data: string | Uint8Array): void {
  put(path, data, { create: true }, existsSync(path) ? statSync(path).size : 0);
}

export function readdirSync(path: string, options?: { withFileTypes?: boolean }): (string | (Kind & { name: string }))[] {
  return opened(path, { directory: true }, false, (folder) => {
    const stream = folder.readDirectory();
    const entries: ReturnType<typeof readdirSync> = [];
    for (let entry; (entry = stream.readDirectoryEntry()); ) entries.push(options?.withFileTypes ? { name: entry.name, ...kind(entry.type) } : entry.name);
    dispose(stream);
    return entries;
  });
}

export function statSync(path: string): Kind & { size: number; mtime: Date; mtimeMs: number } {
  const { type, size, dataModificationTimestamp: time } = at(path, (root, rest) => root.statAt(FOLLOW, rest));
  const mtimeMs = time ? Number(time.seconds) * 1e3 + time.nanoseconds / 1e6 : 0;
  return { size: Number(size), mtime: new Date(mtimeMs), mtimeMs, ...kind(type) };
}

export function existsSync(path: string): boolean {
  try {
    return Boolean(statSync(path));
  } catch {
    return false;
  }
}

export function mkdirSync(path: string, options?: { recursive?: boolean }): void {
  if (options?.recursive && existsSync(path)) return;
  const parent = path.replace(/\/+[^/]*\/*$/, "");
  if (options?.recursive && parent && parent !== path) mkdirSync(parent, options);
  at(path, (root, rest) => root.createDirectoryAt(rest));
}

export const rmdirSync = (path: string): void => at(path, (root, rest) => root.removeDirectoryAt(rest));
export const unlinkSync = (path: string): void => at(path, (root, rest) => root.unlinkFileAt(rest));
export const renameSync = (from: string, to: string): void => at(from, (root, rest) => at(to, (other, name) => root.renameAt(rest, other, name)));

export const promises = {
  readFile: deferred(readFileSync),
  writeFile: deferred(writeFileSync),
  appendFile: deferred(appendFileSync),
  readdir: deferred(readdirSync),
  stat: deferred(statSync),
  access: deferred((path: string) => void statSync(path)),
  mkdir: deferred(mkdirSync),
  rmdir: deferred(rmdirSync),
  unlink: deferred(unlinkSync),
  rename: deferred(renameSync),
};

export default { readFileSync, writeFileSync, appendFileSync, readdirSync, statSync, existsSync, mkdirSync, rmdirSync, unlinkSync, renameSync, promises };

function deferred<A extends unknown[], R>(work: (...args: A) => R): (...args: A) => Promise<R> {
  return async (...args) => work(...args);
}

function kind(type: string): Kind {
  return { isFile: () => type === "regular-file", isDirectory: () => type === "directory", isSymbolicLink: () => type === "symbolic-link" };
}

function put(path: string, data: string | Uint8Array, flags: OpenFlags, start: number): void {
  const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
  opened(path, flags, true, (file) => {
    for (let done = 0; done < bytes.length; ) done += Number(file.write(bytes.slice(done, done + (1 << 20)), BigInt(start + done)));
  });
}

function opened<T>(path: string, flags: OpenFlags, write: boolean, work: (file: Descriptor) => T): T {
  return at(path, (root, rest) => {
    const file = root.openAt(FOLLOW, rest, flags, { read: !write, write });
    try {
      return work(file);
    } finally {
      dispose(file);
    }
  });
}

/** Finds the granted folder that holds `path`, and gives WASI's errors the codes that Node's have. */
function at<T>(path: string, work: (root: Descriptor, rest: string) => T): T {
  const steps = (text: string): string[] => text.split("/").filter((step) => step && step !== ".");
  const fail = (code: string, why: string): Error => Object.assign(new Error(`${code}: ${why}, '${path}'`), { code, path });
  granted ??= getDirectories().sort(([, a], [, b]) => steps(b).length - steps(a).length);
  const found = granted.find(([, name]) => steps(name).every((step, index) => step === steps(path)[index]));
  if (!found) throw fail("ENOENT", "no granted folder holds it (see --dir)");
  try {
    return work(found[0], steps(path).slice(steps(found[1]).length).join("/") || ".");
  } catch (error) {
    const { payload } = error as { payload?: unknown };
    throw typeof payload === "string" ? fail(CODES[payload] ?? "EIO", payload) : error;
  }
}
