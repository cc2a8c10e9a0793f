// Looking into values, for `util.inspect`, `assert` and the rest.

import { parseEnv } from "../environment.ts";
import { host } from "../host.ts";
import { internals } from "../internals.ts";
import { callSites, userCallSites } from "../language/stacks.ts";
import { library } from "../library.ts";
import { privateSymbols } from "./symbols.ts";

const ONLY_ENUMERABLE = 2;
const SKIP_SYMBOLS = 16;

const constants = {
  kPending: 0,
  kFulfilled: 1,
  kRejected: 2,
  kExiting: 0,
  kExitCode: 1,
  kHasExitCode: 2,
  ALL_PROPERTIES: 0,
  ONLY_ENUMERABLE,
  SKIP_SYMBOLS,
  kDisallowCloneAndTransfer: 0,
  kTransferable: 1,
  kCloneable: 2,
};

const { propertyIsEnumerable, toString } = Object.prototype;
const { then } = Promise.prototype;

export function types(): object {
  const is = internals.types;
  const anyOf =
    (...checks: (typeof is)[string][]) =>
    (value: unknown): boolean =>
      checks.some((check) => check(value));
  const plain = Object.getOwnPropertyNames(is).filter((name) => !/Plain|Async|Arguments/.test(name));
  return {
    ...Object.fromEntries(plain.map((name) => [name, is[name]])),
    isAnyArrayBuffer: (value: unknown): boolean => is.isArrayBuffer(value) || is.isSharedArrayBuffer(value),
    isArgumentsObject: anyOf(is.isSloppyArguments, is.isStrictArguments),
    isAsyncFunction: anyOf(is.isPlainAsyncFunction, is.isAsyncGeneratorFunction),
    isBoxedPrimitive: anyOf(
      is.isNumberObject,
      is.isStringObject,
      is.isBooleanObject,
      is.isBigIntObject,
      is.isSymbolObject,
    ),
    isGeneratorFunction: anyOf(is.isPlainGeneratorFunction, is.isAsyncGeneratorFunction),
    isGeneratorObject: anyOf(is.isPlainGeneratorObject, is.isAsyncGeneratorObject),
    isExternal: (): boolean => false,
    isEventTarget: (value: unknown): boolean => library("internal/event_target").isEventTarget(value),
  };
}

export function util(): object {
  return {
    constants,
    privateSymbols,
    shouldAbortOnUncaughtToggle: [0],
    defineLazyProperties,
    getCallSites,
    getCallerLocation(): unknown[] | undefined {
      const [site] = userCallSites(10);
      return site && [site.getLineNumber(), site.getColumnNumber(), site.getFileName()];
    },
    getOwnNonIndexProperties,
    parseEnv,
    getPromiseDetails: internals.promiseDetails,
    getProxyDetails(value: unknown, wantsHandler: boolean = true): unknown {
      const details = internals.proxyDetails(value);
      return wantsHandler ? details : details?.[0];
    },
    previewEntries(collection: object, wantsKind?: boolean): unknown {
      const [hasPairs, ...entries] = internals.previewEntries(collection);
      return wantsKind ? [entries, hasPairs] : entries;
    },
    /** V8 remembers what made an object that has lost its prototype. QuickJS knows only its kind. */
    getConstructorName: (value: object): string =>
      Symbol.toStringTag in value ? "Object" : toString.call(value).slice("[object ".length, -1),
    getSystemErrorName: (number: number): string => library("internal/util").getSystemErrorName(number),
    isInsideNodeModules: (): boolean => userCallSites(100)[0]?.getFileName()?.includes("/node_modules/") ?? false,
    constructSharedArrayBuffer: (length: number): SharedArrayBuffer => new SharedArrayBuffer(length),
    markPromiseAsHandled: (promise: Promise<unknown>): void => void then.call(promise, undefined, () => {}),
    guessHandleType: (fd: number): number => (fd <= 2 ? HandleType.Pipe : HandleType.File),
    sleep: (ms: number): void => void host.wait([], ms),
  };
}

enum HandleType {
  File = 3,
  Pipe = 4,
}

function getOwnNonIndexProperties(object: object, filter: number): (string | symbol)[] {
  const isIndex = (key: string | symbol): boolean =>
    typeof key === "string" && String(Number(key) >>> 0) === key && key !== "4294967295";
  const keys = internals.namedKeys(object) ?? Reflect.ownKeys(object).filter((key) => !isIndex(key));
  const wanted = filter & ONLY_ENUMERABLE ? keys.filter((key) => propertyIsEnumerable.call(object, key)) : keys;
  const names = wanted.filter((key) => typeof key === "string");
  return filter & SKIP_SYMBOLS ? names : [...names, ...wanted.filter((key) => typeof key === "symbol")];
}

/** Each becomes a plain property when it is first used. */
function defineLazyProperties(target: object, id: string, keys: string[], enumerable: boolean = true): void {
  for (const key of keys) defineLazily(target, key, () => library(id)[key], enumerable);
}

export function defineLazily(target: object, key: string, make: () => unknown, enumerable: boolean): void {
  const settle = (owner: object, value: unknown): unknown => {
    Reflect.defineProperty(owner, key, {
      value,
      enumerable: enumerable || owner !== target,
      writable: true,
      configurable: true,
    });
    return value;
  };
  Object.defineProperty(target, key, {
    enumerable,
    configurable: true,
    get: () => settle(target, make()),
    set(value: unknown): void {
      settle(this, value);
    },
  });
}

function getCallSites(count: number): object[] {
  // This function and `util.getCallSites` are left out.
  return callSites(internals.currentFrames(count + 2))
    .slice(2)
    .map((site) => ({
      functionName: site.getFunctionName() ?? "",
      scriptId: site.getFileName() ?? "",
      scriptName: site.getFileName() ?? "",
      lineNumber: site.getLineNumber(),
      columnNumber: site.getColumnNumber(),
      column: site.getColumnNumber(),
    }));
}
