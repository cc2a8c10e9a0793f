// What QuickJS can do that JavaScript cannot ask of it. The other side is in the folder quickjs.

import { host } from "./host.ts";

/** See quickjs/stacks.c. */
export type StackRecord = unknown[];

export interface ScriptRunner {
  /** Returns `timedOut` if the script takes longer than that. */
  runScript(bytecode: Uint8Array, timeoutMs?: number, timedOut?: symbol): unknown;
}

export interface Realm extends ScriptRunner {
  global: typeof globalThis;
  replaceGlobal(proxy: object): void;
  forbidEval(): void;
}

export enum PromiseState {
  Pending,
  Fulfilled,
  Rejected,
}

export interface Internals extends ScriptRunner {
  types: Record<string, (value: unknown) => boolean>;
  privateSymbol(description: string): symbol;
  promiseDetails(promise: unknown): [PromiseState, unknown?] | undefined;
  proxyDetails(value: unknown): [target: object | null, handler: object | null] | undefined;
  previewEntries(collection: object): [hasPairs: boolean, ...entries: unknown[]];
  namedKeys(array: object): (string | symbol)[] | undefined;
  moduleDetails(name: string): [isAsync: boolean, ...imports: string[]] | undefined;
  /** The match, nine groups, the last group, the index and the input. */
  lastMatch(): (string | number | undefined)[];

  stackRecord(error: object): StackRecord | undefined;
  currentFrames(limit: number): StackRecord;
  locate(code: Function, offset: number): [file: string, line: number, column: number] | undefined;
  isGuarded(code: Function, offset: number): boolean;

  allocatedBytes(): number;
  /** Makes `transfer` refuse it. */
  forbidTransfer(buffer: ArrayBuffer): void;

  getContinuation(): unknown;
  setContinuation(value: unknown): void;
  usePromiseHooks(isUsed: boolean): void;
  queueJob(job: () => void): void;
  runJobs(): void;

  newRealm(): Realm;

  // We supply these, and QuickJS calls them.
  formatStack(error: object, record: StackRecord): unknown;
  /** `place` is an offset and a length in the file's UTF-8, with a comma between. */
  functionText(file: string, place: string): string;
  /** Is given the target of each new `WeakRef`, and each that a `FinalizationRegistry` is to watch. */
  keepTarget(target: WeakKey): void;
  scopeOfReaction(): (isEntering: boolean) => void;
}

export const { internals } = host;
