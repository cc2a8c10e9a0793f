// What the engine offers, and what it asks of us. The other side of each is in engine/src.

import type { Native as Crypto } from "./bindings/crypto/native.ts";
import type { Sqlite } from "./bindings/sqlite/native.ts";
import type { Compression } from "./bindings/zlib/codec.ts";
import type { Internals } from "./internals.ts";
import type { Interpreter } from "./webassembly/native.ts";

/** In the order that Node's modules take them in. Each time is its seconds and then its nanoseconds. */
export type RawStats = number[];

/** Places in `RawStats`. */
export enum Stat {
  Device = 0,
  Mode = 1,
  Inode = 7,
  Size = 8,
  Accessed = 10,
  Modified = 12,
  Changed = 14,
  Fields = 18,
}

/** What bytecode keeps of its functions' text: all of it, where it is in the source, or nothing. */
export enum FunctionText {
  All,
  Place,
  Nothing,
}

/** The whole of it, then offsets in that, but for the port. */
export type ParsedUrl = [
  href: string,
  schemeEnd: number,
  usernameEnd: number,
  hostStart: number,
  hostEnd: number,
  port: number | undefined,
  pathStart: number,
  query: number | undefined,
  fragment: number | undefined,
];

/** The bits of a mode that give the type. */
export enum FileType {
  Fifo = 0o010000,
  CharacterDevice = 0o020000,
  Directory = 0o040000,
  BlockDevice = 0o060000,
  File = 0o100000,
  SymbolicLink = 0o120000,
  Socket = 0o140000,
}

/**
 * A failure throws its name, such as "ENOENT". In a path, a byte that is not UTF-8 is spelled as a NUL and
 * two hexadecimal digits. Times are set in seconds.
 */
export interface Files {
  spell(path: Uint8Array): string;
  bytesOf(path: string): Uint8Array;
  ownIds(): [user: number, group: number];
  /** Returns the mask that it had. */
  umask(mask: number): number;
  cwd(): string;
  chdir(path: string): void;
  stat(path: string, follow: boolean): RawStats;
  access(path: string, mode: number): void;
  realpath(path: string): string;
  readlink(path: string): string;
  readdir(path: string): [name: string, type: FileType][];
  mkdir(path: string, mode: number): void;
  rmdir(path: string): void;
  unlink(path: string): void;
  rename(from: string, to: string): void;
  link(from: string, to: string): void;
  symlink(path: string, target: string): void;
  chmod(path: string, mode: number): void;
  chown(path: string, follow: boolean, user: number, group: number): void;
  utimes(path: string, follow: boolean, accessed: number, modified: number): void;
  open(path: string, flags: number, mode: number): number;
  read(fd: number, length: number, position: number | undefined): Uint8Array;
  readRest(fd: number, asText: true): string;
  readRest(fd: number, asText: false): Uint8Array;
  write(fd: number, data: Uint8Array | string, position: number | undefined): number;
  fstat(fd: number): RawStats;
  fsync(fd: number): void;
  ftruncate(fd: number, length: number): void;
  fchmod(fd: number, mode: number): void;
  fchown(fd: number, user: number, group: number): void;
  futimes(fd: number, accessed: number, modified: number): void;
  close(fd: number): void;
}

/** As `runner:system/tls` describes them. */
export interface TlsOptions {
  name: string;
  sendsName: boolean;
  authorities: string;
  trustsSystem: boolean;
  requiresTrust: boolean;
  requiresName: boolean;
  identity: { certificates: string; key: string } | undefined;
  protocols: string[];
  allowsVersion12: boolean;
  allowsVersion13: boolean;
}

export interface Agreement {
  version: string;
  cipher: string;
  protocol: string | undefined;
  certificates: Uint8Array[];
  /** OpenSSL's code for what was wrong with the certificate. */
  overlooked: string | undefined;
}

export interface RequestHead {
  method: string;
  isSecure: boolean;
  authority: string;
  path: string;
  headers: [string, string][];
}

export interface ResponseHead {
  status: number;
  /** The server's own words for the status, if they are not the usual ones. */
  reason: string | undefined;
  headers: [string, string][];
}

export interface Hooks {
  preload(name: string, source: string): void;
  /** It follows each run of `preload`s. */
  preloaded(): void;
  /** Returns the variables that must stay unset for this memory to be used, or why it is not to be saved. */
  prepare(args: string[]): string[] | "later" | "never";
  main(args: string[]): void;
  resolve(specifier: string, importer: string, attributes: Record<string, string> | undefined): string;
  /** Source or bytecode. `isStatic` is false for `import()`. */
  load(name: string, isStatic: boolean): [source: string, kept: FunctionText] | Uint8Array;
  compiled(name: string, bytecode: Uint8Array): void;
  describe(name: string, meta: object): void;
  rejection(promise: Promise<unknown>, reason: unknown, isHandled: boolean): void;
}

/** In such a string, a lone surrogate stands for U+FFFD. Any other string must be well-formed. */
type Text = string;

interface Host {
  hooks: Hooks;
  files: Files;
  internals: Internals;
  createCompression(): Compression;
  createCrypto(): Crypto;
  createSqlite(): Sqlite;
  createWebAssembly(): Interpreter;

  compileScript(name: Text, source: Text | Uint8Array, kept: FunctionText): Uint8Array;
  /** Runs a module as far as it goes without waiting. */
  runModule(name: string, source: string): Promise<void>;
  declareModule(name: string): void;
  collectGarbage(): void;
  collectGarbageAt(heapSize: number): void;
  heapSize(): number;
  memorySize(): number;
  memoryLimit(): number;

  /** A range may reach past the end of its bytes. */
  decodeUtf8(bytes: Uint8Array, start: number, end: number): string;
  decodeLatin1(bytes: Uint8Array, start: number, end: number): string;
  decodeAscii(bytes: Uint8Array, start: number, end: number): string;
  decodeUtf16(bytes: Uint8Array, start: number, end: number): string;
  encodeUtf8(text: Text): Uint8Array;
  utf8Length(text: Text): number;
  /** These write as much as fits in the range, and return how many bytes that is. */
  writeUtf8(target: Uint8Array, text: Text, start: number, end: number): number;
  writeLatin1(target: Uint8Array, text: Text, start: number, end: number): number;
  writeUtf16(target: Uint8Array, text: Text, start: number, end: number): number;
  isAscii(bytes: Uint8Array): boolean;
  isUtf8(bytes: Uint8Array): boolean;
  findBytes(bytes: Uint8Array, wanted: Uint8Array, start: number, end: number): number | undefined;
  findLastBytes(bytes: Uint8Array, wanted: Uint8Array, end: number): number | undefined;
  compareBytes(left: Uint8Array, right: Uint8Array): -1 | 0 | 1;
  normalizePath(path: string): string;

  /** The decoder returns nothing for bytes that are malformed, if that is fatal. */
  newDecoder(
    label: string,
    isFatal: boolean,
    keepsMark: boolean,
  ): ((bytes: Uint8Array, isLast: boolean) => string | undefined) | undefined;
  newCollator(locale: string, options: Intl.ResolvedCollatorOptions): (left: Text, right: Text) => number;
  characterWidth(codePoint: number): number;

  parseUrl(text: Text, base: Text | undefined): ParsedUrl | undefined;
  /** `part` is the name of a property of `URL`. It returns nothing if the value is refused. */
  changeUrl(href: string, part: string, value: Text): ParsedUrl | undefined;
  domainToAscii(name: Text): string;
  domainToUnicode(name: string): string;

  /** Stdin is source 0. The id of a request or a connection stands for reading it, and its negation for writing. Returns those that are ready. */
  wait(sources: number[], timeoutMs: number | undefined): number[];
  /** What has arrived, which may be nothing, or `null` at the end. */
  readStdin(): Uint8Array | null;
  /** Returns whether the stream is still open. */
  writeOutput(fd: number, data: Uint8Array | Text): boolean;

  /** These throw WASI's name for a failure, such as "ConnectionRefused". */
  startRequest(id: number, request: RequestHead): void;
  /** Returns how much there was room for, or nothing if no more can be sent. */
  writeRequest(id: number, data: Uint8Array): number | undefined;
  endRequest(id: number): void;
  /** The head, then each piece of the body, then `null`. While it must wait, `undefined`. */
  stepRequest(id: number): ResponseHead | Uint8Array | null | undefined;
  closeRequest(id: number): void;

  mayConnect(host: string, port: number): boolean;
  /** Zero stands for any port that is free. */
  mayListen(port: number): boolean;
  /** The same, but if it may not, the call's result says how to grant that. */
  requirePort(port: number): boolean;
  /** Has it opened for the user, or shown. Returns whether it is the address of a web page. */
  showPage(address: string): boolean;

  /** None of these waits. They throw the code of a failure, such as "ECONNREFUSED". */
  openConnection(id: number, host: string, port: number): void;
  openWebSocket(id: number, request: RequestHead): void;
  isConnectionOpen(id: number): boolean;
  /** Its own end, and the other. */
  addressesOf(id: number): [address: string, port: number][] | undefined;
  /** What has arrived, which may be nothing, or `null` at the end. */
  readConnection(id: number): Uint8Array | null;
  /** Returns how much there was room for. */
  writeConnection(id: number, data: Uint8Array): number;
  endConnection(id: number): void;
  /** A family of zero is both. Returns the port. */
  listen(id: number, port: number, family: 0 | 4 | 6): number;
  /** Returns whether there was a visitor, which is then the connection `newId`. */
  accept(id: number, newId: number): boolean;
  startLookup(id: number, name: string): void;
  startQuery(id: number, name: string, isForText: boolean): void;
  /** Addresses or records, once they have come. */
  answersOf(id: number): unknown[] | undefined;
  /** For a connection, a listener, a lookup or a query. */
  closeSocket(id: number): void;

  /** These throw an `Error` with a code. Any bytes that they return are to be sent to the server. */
  startTls(id: number, options: TlsOptions): Uint8Array;
  receiveTls(id: number, data: Uint8Array): { plain: Uint8Array; reply: Uint8Array; hasEnded: boolean };
  encryptTls(id: number, plain: Uint8Array): Uint8Array;
  endTls(id: number): Uint8Array;
  agreementOf(id: number): Agreement | undefined;
  closeTls(id: number): void;

  /** If it is not, the call's result says how to grant it. */
  isBrowserGranted(): boolean;
  /** Waits until it has started. Returns why it did not, if it did not. */
  startBrowser(id: number, flags: string[]): string | undefined;
  readBrowser(id: number): Uint8Array | null;
  writeBrowser(id: number, data: Uint8Array): number | undefined;
  closeBrowser(id: number): void;

  environment(): [string, string][];
  /** Monotonic, in milliseconds. */
  now(): number;
  random(): number;
  /** Returns the zone's proper name, if there is such a zone. */
  setTimeZone(name: string): string | undefined;
  isSummerTime(instant: number): boolean;
  /** See `runner:system/lacks`. */
  reportLack(need: string, advice: string, role: "met" | "used" | "suspected" | "fatal"): void;
  /** Writes a line of the runtime's own to stderr. */
  log(line: string): void;
  exit(status: number): never;
}

declare const ENGINE: Host;

export const host: Host = ENGINE;

/** Where the runner mounts what it gives a package. */
export const PACKAGE = "/opt/package";
export const LAYER = "/opt/runner/layer";
export const CACHE = "/opt/runner/cache";
export const HOME = "/home/guest";
