// What loading a package found out and compiled, kept in one file for its next start.
//
// The file is the bytecode, then an index in JSON, then the index's length in four bytes. It is the
// guest's own, and disposable: one that is damaged or is for another package is made again.

import CONSTANTS from "../bindings/constants.json";
import { asBuffer } from "../bytes.ts";
import { CACHE, FileType, host, LAYER, PACKAGE, Stat } from "../host.ts";
import { doChores, whenIdle } from "../loop.ts";
import { attempt } from "../system_errors.ts";
import { isInPlace } from "./layout.ts";

const { files } = host;
const { O_CREAT, O_RDONLY, O_RDWR } = CONSTANTS.fs;
const FILE = `${CACHE}/modules`;

/** `libraries.ts` keeps it, beside ours. */
export const LIBRARIES_FILE: string = `${CACHE}/libraries`;

interface Index {
  /** The runner's digest of the package and of this runtime. */
  digest: string;
  facts: Record<string, string>;
  code: Record<string, [start: number, length: number]>;
  /** Where the bytecode ends. */
  end: number;
}

let index: Index | undefined;
let stored: number | undefined;
const unsaved = new Map<string, Uint8Array>();

/** Until this is called, nothing is cached. Returns whether an earlier start has left anything. */
export function openCache(digest: string): boolean {
  return !changedCode() && load(digest);
}

function load(digest: string): boolean {
  stored = attempt(() => files.open(FILE, O_RDONLY, 0));
  const found = stored === undefined ? undefined : readIndex(stored);
  index = found?.digest === digest ? found : { digest, facts: {}, code: {}, end: 0 };
  return index === found;
}

export function isCacheOpen(): boolean {
  return index !== undefined;
}

export function closeCache(): void {
  doChores();
  if (stored !== undefined) files.close(stored);
  [index, stored] = [undefined, undefined];
}

/** A file of its own code that the server has written to, if there is any. */
export function changedCode(): string | undefined {
  return findCode(LAYER)?.replace(LAYER, PACKAGE);
}

/** Whether what is known of `path` still holds at the next start. */
export function isStable(path: string): boolean {
  return path.startsWith(PACKAGE) || path.startsWith("node:");
}

/** What the bytecode of `file` is kept under, if it is kept. A file of the user's can change at any time. */
export function codeKey(kind: string, file: string): string | undefined {
  if (isStable(file)) return `${kind} ${file}`;
  const stats = isInPlace() && file.startsWith("/") ? attempt(() => files.stat(file, true)) : undefined;
  if (!stats) return undefined;
  return `${kind} ${file} ${stats[Stat.Size]} ${stats.slice(Stat.Modified, Stat.Changed + 2).join(" ")}`;
}

export function recallFact(key: string): string | undefined {
  return index?.facts[key];
}

export function rememberFact(key: string, fact: string): void {
  if (!index) return;
  index.facts[key] = fact;
  whenIdle(save);
}

export function recallCode(key: string | undefined): Uint8Array | undefined {
  if (key === undefined) return undefined;
  const place = index?.code[key];
  return place ? files.read(stored!, place[1], place[0]) : unsaved.get(key);
}

export function rememberCode(key: string | undefined, bytecode: Uint8Array): void {
  if (!index || key === undefined) return;
  unsaved.set(key, bytecode);
  whenIdle(save);
}

function readIndex(fd: number): Index | undefined {
  try {
    const end = files.fstat(fd)[Stat.Size] - 4;
    const length = asBuffer(files.read(fd, 4, end)).readUInt32LE();
    return JSON.parse(asBuffer(files.read(fd, length, end - length)).toString());
  } catch {
    return undefined;
  }
}

/** Other instances may be reading the file, so it is replaced whole. A failure costs only time. */
function save(): void {
  const [old, partial] = [index!, `${FILE}.${Math.random().toString(36).slice(2)}`];
  const fd = attempt(() => files.open(partial, O_RDWR | O_CREAT, 0o666));
  if (fd === undefined) return unsaved.clear();
  const isWritten = attempt(() => write(fd, old));
  // Windows renames no file that is open, and replaces none.
  files.close(fd);
  if (stored !== undefined) files.close(stored);
  if (isWritten) attempt(() => files.rename(partial, FILE));
  // That takes what a failure or a stopped instance has left, too.
  for (const [name] of attempt(() => files.readdir(CACHE)) ?? []) {
    if (![FILE, LIBRARIES_FILE].includes(`${CACHE}/${name}`)) attempt(() => files.unlink(`${CACHE}/${name}`));
  }
  unsaved.clear();
  load(old.digest);
}

function write(fd: number, old: Index): true {
  const next: Index = { ...old, code: { ...old.code } };
  for (let at = 0; at < old.end; at += 1 << 20)
    files.write(fd, files.read(stored!, Math.min(1 << 20, old.end - at), at), undefined);
  for (const [key, bytecode] of unsaved) {
    next.code[key] = [next.end, bytecode.length];
    next.end += files.write(fd, bytecode, undefined);
  }
  const length = asBuffer(new Uint8Array(4));
  length.writeUInt32LE(files.write(fd, JSON.stringify(next), undefined));
  files.write(fd, length, undefined);
  files.fsync(fd);
  return true;
}

function findCode(folder: string): string | undefined {
  for (const [name, type] of attempt(() => files.readdir(folder)) ?? []) {
    const path = `${folder}/${name}`;
    const found = type === FileType.Directory ? findCode(path) : /(\.[cm]?[jt]s|package\.json)$/.test(name) && path;
    if (found) return found;
  }
  return undefined;
}
