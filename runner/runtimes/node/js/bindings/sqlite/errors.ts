// The errors of `node:sqlite`, and the checks of arguments that give them.

import { withCode } from "../../errors.ts";
import { library } from "../../library.ts";
import { type Dialect, sqlite } from "./native.ts";
import { isInt32 } from "./values.ts";

export type Options = Record<string, unknown>;

export const invalidState = (message: string) => withCode(new Error(message), "ERR_INVALID_STATE");
export const invalidType = (message: string) => withCode(new TypeError(message), "ERR_INVALID_ARG_TYPE");
export const invalidValue = (message: string) => withCode(new TypeError(message), "ERR_INVALID_ARG_VALUE");
export const outOfRange = (message: string) => withCode(new RangeError(message), "ERR_OUT_OF_RANGE");
export const mustBe = (name: string, what: string) => invalidType(`The "${name}" argument must be ${what}.`);

export function sqliteError(errcode: number, message?: string): Error {
  const errstr = sqlite.describeStatus(errcode);
  return Object.assign(new Error(message ?? errstr), { code: "ERR_SQLITE_ERROR", errcode, errstr });
}

export const DIALECT: Dialect = {
  rowPrototype: null,
  error: sqliteError,
  misuse: invalidState,
  inexact: (integer) => outOfRange(`Value is too large to be represented as a JavaScript number: ${integer}`),
};

export function isObject(value: unknown): value is Options {
  return (typeof value === "object" && value !== null) || typeof value === "function";
}

interface Types {
  boolean: boolean;
  string: string;
  function: Function;
  integer: number;
  object: Options;
}

export function required<T extends keyof Types>(name: string, value: unknown, type: T): Types[T] {
  const isRight = type === "integer" ? isInt32(value) : type === "object" ? isObject(value) : typeof value === type;
  if (!isRight) throw mustBe(name, `${type === "integer" || type === "object" ? "an" : "a"} ${type}`);
  return value as Types[T];
}

export function optional<T extends keyof Types>(name: string, value: unknown, type: T): Types[T] | undefined {
  return value === undefined ? undefined : required(name, value, type);
}

export function option<T extends keyof Types>(options: Options, name: string, type: T): Types[T] | undefined {
  return optional(`options.${name}`, options[name], type);
}

export function isUint8Array(value: unknown): value is Uint8Array {
  return library("internal/util/types").isUint8Array(value);
}

/** A URL stays one, since SQLite reads those itself. */
export function toPath(path: unknown): string | Uint8Array {
  if (typeof path === "string") {
    if (!path.includes("\0")) return path;
  } else if (isUint8Array(path)) {
    if (!path.includes(0)) return new Uint8Array(path);
  } else if (isObject(path)) {
    const { href } = path;
    if (typeof href === "string" && !href.includes("\0")) {
      if (href.startsWith("file:")) return href;
      throw withCode(new TypeError("The URL must be of scheme file:"), "ERR_INVALID_URL_SCHEME");
    }
  }
  throw mustBe("path", "a string, Uint8Array, or URL without null bytes");
}
