// `node:vm`: scripts, and contexts whose global names are the properties of an object.

import { lacking, withCode } from "../errors.ts";
import { FunctionText, host } from "../host.ts";
import { installIntl } from "../intl/index.ts";
import { internals, type Realm, type ScriptRunner } from "../internals.ts";
import { completeRealm } from "../language/index.ts";
import { compileForRequire } from "../loader/commonjs.ts";
import { hasModuleSyntax } from "../loader/sources.ts";
import { privateSymbols, symbols } from "./symbols.ts";

const TIMED_OUT = Symbol("timed out");

/** Only V8 can read its cached data. So ours is empty, and a script never accepts any. */
class ContextifyScript {
  readonly #bytecode: Uint8Array;
  declare cachedDataRejected?: boolean;
  declare cachedDataProduced?: boolean;

  constructor(
    code: string,
    file: string,
    line: number,
    column: number,
    cachedData?: unknown,
    producesCachedData?: boolean,
  ) {
    this.#bytecode = compile(code, file, line, column);
    if (cachedData) this.cachedDataRejected = true;
    else if (producesCachedData) this.cachedDataProduced = false;
  }

  createCachedData(): Buffer {
    return Buffer.alloc(0);
  }

  runInContext(sandbox: object | null, timeoutMs: number): unknown {
    const runner: ScriptRunner = realmOf(sandbox) ?? internals;
    const result = runner.runScript(this.#bytecode, timeoutMs, TIMED_OUT);
    if (result === TIMED_OUT)
      throw withCode(new Error(`Script execution timed out after ${timeoutMs}ms`), "ERR_SCRIPT_EXECUTION_TIMEOUT");
    return result;
  }
}

export default function contextify(): object {
  return {
    ContextifyScript,
    makeContext,
    compileFunction,
    compileFunctionForCJSLoader: compileForRequire,
    containsModuleSyntax: hasModuleSyntax,
    constants: { measureMemory: { mode: {}, execution: {} } },
    measureMemory: lacking("vm.measureMemory"),
  };
}

function compile(code: string, file: string, line: number, column: number): Uint8Array {
  const margin = code.startsWith("#!") ? "" : "\n".repeat(Math.max(0, line)) + " ".repeat(Math.max(0, column));
  return host.compileScript(file, margin + code, FunctionText.All);
}

function realmOf(sandbox: any): Realm | undefined {
  return sandbox?.[privateSymbols.contextify_context_private_symbol];
}

function compileFunction(
  body: string,
  file: string,
  line: number,
  column: number,
  cachedData: unknown,
  _producesCachedData: boolean,
  sandbox: object | undefined,
  extensions: object[],
  parameters: string[] = [],
): object {
  const withs = extensions.map((_, index) => `with (arguments[${index}]) `).join("");
  const code = `(function () { ${withs}return function (${parameters.join(", ")}) {${body.replace(/^#!/, "//")}\n}; })`;
  const make = (realmOf(sandbox) ?? internals).runScript(compile(code, file, line, column)) as Function;
  return {
    function: make(...extensions),
    cachedDataProduced: false,
    cachedDataRejected: cachedData ? true : undefined,
  };
}

function makeContext(
  given: object | symbol,
  _name: string,
  _origin: string,
  allowsEval: boolean,
  allowsWasm: boolean,
  hasOwnJobs: boolean,
): object {
  if (hasOwnJobs) lacking("a vm context with a microtask queue of its own")();
  const realm = internals.newRealm();
  const { global } = realm;
  completeRealm(global);
  installIntl(global);
  const silent = Object.fromEntries(Object.keys(console).map((name) => [name, () => {}]));
  Object.defineProperty(global, "console", { value: silent, writable: true, configurable: true });
  if (allowsWasm)
    Object.defineProperty(global, "WebAssembly", { get: () => (globalThis as any).WebAssembly, configurable: true });
  if (!allowsEval) realm.forbidEval();

  const sandbox: any = given === symbols.vm_context_no_contextify ? global : given;
  if (sandbox !== global) {
    const proxy = new Proxy(global, forwardingTo(sandbox));
    Object.assign(global, { globalThis: proxy });
    realm.replaceGlobal(proxy);
  }
  sandbox[privateSymbols.contextify_context_private_symbol] = realm;
  return sandbox;
}

/** The sandbox comes first, and the realm's own global object has the language's names. */
function forwardingTo(sandbox: object): ProxyHandler<object> {
  const isFixed = (global: object, key: string | symbol): boolean =>
    Reflect.getOwnPropertyDescriptor(global, key)?.configurable === false;
  const isConstant = (global: object, key: string | symbol): boolean =>
    isFixed(global, key) && Reflect.getOwnPropertyDescriptor(global, key)!.writable === false;
  return {
    has: (global, key) => key in sandbox || key in global,

    get(global, key, proxy) {
      const isShadowed = Object.hasOwn(sandbox, key) || (key in sandbox && !(key in Object.prototype));
      const value = Reflect.get(isShadowed && !isConstant(global, key) ? sandbox : global, key);
      return value === sandbox ? proxy : value;
    },

    set(global, key, value) {
      if (isConstant(global, key)) return false;
      if (Object.hasOwn(global, key)) Reflect.set(global, key, value);
      return Reflect.set(sandbox, key, value);
    },

    defineProperty(global, key, descriptor) {
      // A proxy may call a property fixed only if its target has it so.
      if (
        (descriptor.configurable !== true || isFixed(global, key)) &&
        !Reflect.defineProperty(global, key, descriptor)
      )
        return false;
      const isDeclaration = descriptor.writable && descriptor.enumerable;
      return (
        Reflect.defineProperty(sandbox, key, isDeclaration ? { ...descriptor, configurable: true } : descriptor) ||
        isFixed(global, key)
      );
    },

    deleteProperty: (global, key) => Reflect.deleteProperty(global, key) && Reflect.deleteProperty(sandbox, key),

    getOwnPropertyDescriptor(global, key) {
      const descriptor = Reflect.getOwnPropertyDescriptor(sandbox, key);
      if (descriptor?.configurable === false || (descriptor && isFixed(global, key))) {
        Reflect.defineProperty(global, key, { ...descriptor, configurable: false });
      }
      return isFixed(global, key) || !descriptor ? Reflect.getOwnPropertyDescriptor(global, key) : descriptor;
    },

    ownKeys: (global) => [...new Set([...Reflect.ownKeys(global), ...Reflect.ownKeys(sandbox)])],
  };
}
