// The frames of a stack, as V8 gives them to `Error.prepareStackTrace`.

import { internals, type StackRecord } from "../internals.ts";

type Place = [file: string, line: number, column: number];

/** The name of code from a string is this and the name of the file that made it. */
export const EVAL = "eval at ";

export class CallSite {
  readonly #code: Function | undefined;
  readonly #offset: number;
  readonly #isConstructor: boolean;
  readonly #place: Place | undefined;

  /** A syntax error has a place, and no function. */
  constructor(code: Function | string, offset: number, last: boolean | number) {
    const isPlace = typeof code === "string";
    this.#code = isPlace ? undefined : code;
    this.#offset = offset;
    this.#isConstructor = last === true;
    this.#place = isPlace ? [code, offset, Number(last)] : internals.locate(code, offset);
  }

  /** Whether it is within a `try`. */
  static isGuarded(site: CallSite): boolean {
    return site.#code !== undefined && internals.isGuarded(site.#code, site.#offset);
  }

  getFunctionName(): string | null {
    const name = this.#code && Object.getOwnPropertyDescriptor(this.#code, "name")?.value;
    return typeof name === "string" && name !== "" && name !== "<eval>" ? name : null;
  }

  getFileName(): string | null {
    return this.#place?.[0] ?? null;
  }
  getScriptNameOrSourceURL(): string | null {
    return this.getFileName();
  }
  getLineNumber(): number | null {
    return this.#place?.[1] ?? null;
  }
  getColumnNumber(): number | null {
    return this.#place?.[2] ?? null;
  }
  getEnclosingLineNumber(): number | null {
    return (this.#code as any)?.lineNumber ?? null;
  }
  getEnclosingColumnNumber(): number | null {
    return (this.#code as any)?.columnNumber ?? null;
  }
  isConstructor(): boolean {
    return this.#isConstructor;
  }
  isEval(): boolean {
    return this.getFileName()?.startsWith(EVAL) ?? false;
  }
  isToplevel(): boolean {
    return !this.#isConstructor;
  }

  // V8 gives these for strict code, or QuickJS does not keep them.
  getThis(): undefined {
    return undefined;
  }
  getFunction(): undefined {
    return undefined;
  }
  getEvalOrigin(): undefined {
    return undefined;
  }
  getTypeName(): null {
    return null;
  }
  getMethodName(): null {
    return null;
  }
  getPromiseIndex(): null {
    return null;
  }
  getPosition(): number {
    return 0;
  }
  getScriptHash(): string {
    return "";
  }
  isAsync(): boolean {
    return false;
  }
  isNative(): boolean {
    return false;
  }
  isPromiseAll(): boolean {
    return false;
  }

  toString(): string {
    const place = this.#place?.join(":") ?? "<anonymous>";
    const name = this.getFunctionName();
    if (this.#isConstructor) return `new ${name ?? "<anonymous>"} (${place})`;
    return name ? `${name} (${place})` : place;
  }
}

export function callSites(record: StackRecord): CallSite[] {
  const sites: CallSite[] = [];
  for (let index = 1; index + 2 < record.length; index += 3) {
    sites.push(new CallSite(record[index] as Function, record[index + 1] as number, record[index + 2] as boolean));
  }
  return sites;
}

export function plainStack(error: object, record: StackRecord): string {
  return [Error.prototype.toString.call(error), ...callSites(record)].join("\n    at ");
}

/** Those of the server's own code and its packages, the innermost first. */
export function userCallSites(limit: number): CallSite[] {
  return callSites(internals.currentFrames(limit)).filter((site) => site.getFileName()?.startsWith("node:") === false);
}
