// What the engine offers, and what it asks of us. The other side of each is in engine/src.

/** Its times are in milliseconds. */
export type RawStats = [
  mode: number, links: number, size: number, accessed: number, modified: number, changed: number, created: number,
  device: number, inode: number, user: number, group: number, blocks: number,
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

export interface RequestHead {
  method: string;
  isSecure: boolean;
  authority: string;
  path: string;
  headers: [string, string][];
}

export interface ResponseHead {
  status: number;
  headers: [string, string][];
}

export enum PromiseStep {
  Created,
  BeforeThen,
  AfterThen,
  Fulfilled,
}

export interface Hooks {
  preload(name: string, source: string): void;
  /** Returns the variables that must stay unset for this memory to be used, or why it is not to be saved. */
  prepare(args: string[]): string[] | "later" | "never";
  main(args: string[]): void;
  resolve(specifier: string, importer: string): string;
  /** Source or bytecode. `isStatic` is false for `import()`. */
  load(name: string, isStatic: boolean): string | Uint8Array;
  compiled(name: string, bytecode: Uint8Array): void;
  describe(name: string, meta: object): void;
  rejection(promise: Promise<unknown>, reason: unknown, isHandled: boolean): void;
  promise(step: PromiseStep, promise: Promise<unknown>): void;
}

/** Strings that are passed to it must be well-formed. */
interface Host {
  hooks: Hooks;
  files: Files;

  compileScript(name: string, source: string, keepSource: boolean): Uint8Array;
  runScript(bytecode: Uint8Array): unknown;
  /** Runs a module as far as it goes without waiting. */
  runModule(name: string, source: string): Promise<void>;
  /** The bytecode holds its source. */
  compileModule(name: string, source: string): Uint8Array;
  findFunctionText(bytecode: Uint8Array, source: string, line: number, column: number): string | undefined;
  declareModule(name: string): void;
  runJobs(): void;
  queueJob(job: () => void): void;
  watchPromises(): void;
  collectGarbage(): void;
  collectGarbageAt(heapSize: number): void;
  heapSize(): number;
  memorySize(): number;

  /** A range may reach past the end of its bytes. */
  decodeUtf8(bytes: Uint8Array, start: number, end: number): string;
  decodeLatin1(bytes: Uint8Array, start: number, end: number): string;
  decodeAscii(bytes: Uint8Array, start: number, end: number): string;
  encodeLatin1(text: string): Uint8Array;
  findLastBytes(bytes: Uint8Array, wanted: Uint8Array | string): number | undefined;
  findBytes(bytes: Uint8Array, wanted: Uint8Array | string, start: number): number | undefined;
  compareBytes(left: Uint8Array, right: Uint8Array): -1 | 0 | 1;
  normalizePath(path: string): string;

  /** A source is stdin, which is 0, or the id of a request or a connection. Returns those that are ready. */
  wait(sources: number[], timeoutMs: number | undefined): number[];
  /** What has arrived, which may be nothing, or `null` at the end. */
  readStdin(): Uint8Array | null;
  /** Returns whether the stream is still open. */
  writeOutput(fd: number, data: Uint8Array | string): boolean;

  /** These throw WASI's name for a failure, such as "ConnectionRefused". */
  startRequest(id: number, request: RequestHead & { body: Uint8Array }): void;
  /** The head, then each piece of the body, then `null`. While it must wait, `undefined`. */
  stepRequest(id: number): ResponseHead | Uint8Array | null | undefined;
  closeRequest(id: number): void;

  /** These two throw WASI's name for a failure, such as "connection-refused". */
  openConnection(id: number, host: string, port: number): void;
  /** What has arrived, which may be nothing, or `null` at the end. */
  readConnection(id: number): Uint8Array | null;
  /** Returns whether the connection is still open. */
  writeConnection(id: number, data: Uint8Array): boolean;
  endConnection(id: number): void;
  closeConnection(id: number): void;

  environment(): [string, string][];
  /** Monotonic, in milliseconds. */
  now(): number;
  random(): number;
  /** Returns the zone's proper name, if there is such a zone. */
  setTimeZone(name: string): string | undefined;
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
