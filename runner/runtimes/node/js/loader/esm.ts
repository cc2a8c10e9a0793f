// ES modules. What is not one is given a small module that stands for it.

import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { builtinExports, builtinName } from "../builtins.ts";
import { report, Unsupported } from "../errors.ts";
import { type Hooks, host } from "../host.ts";
import { parseDataUrl } from "../http/fetch.ts";
import { codeKey, isStable, recallCode, rememberCode } from "./cache.ts";
import { BRIDGE, load, receiveNamespace } from "./commonjs.ts";
import { commonJsExports, isEsModule, locate, REPLACED, sourceOf } from "./sources.ts";

/** Modules that have no file: the server of a guest that `runner build` made. */
const embedded = new Map<string, string>();
const importedStatically = new Set<string>();
/** The key that each had before its source was read, since an edit may follow. */
const compiling = new Map<string, string | undefined>();
let entry: string | undefined;

export const moduleHooks: Pick<Hooks, "resolve" | "load" | "compiled" | "describe"> = {
  resolve: (specifier, importer) => (specifier.startsWith("data:") || specifier === entry ? specifier : locate(specifier, importer, "import")),

  load(name, isStatic) {
    if (isStatic) importedStatically.add(name);
    if (name.startsWith("data:")) return parseDataUrl(name).content.toString();
    const own = embedded.get(name);
    if (own !== undefined) return own;
    const key = keyOf(name);
    const known = recallCode(key);
    if (!known) compiling.set(name, key);
    return known ?? sourceFor(name);
  },

  compiled(name, bytecode) {
    rememberCode(compiling.get(name), bytecode);
    compiling.delete(name);
  },

  describe(name, meta) {
    if (!name.startsWith("/")) return void Object.assign(meta, { url: name });
    Object.setPrototypeOf(Object.assign(meta, { filename: name }), META);
  },
};

/** Few modules look at `import.meta`, so its members are worked out when asked for. */
const META: object = {
  __proto__: null,
  get url(): string {
    return pathToFileURL(filenameOf(this)).href;
  },
  get dirname(): string {
    return dirname(filenameOf(this));
  },
  get main(): boolean {
    return filenameOf(this) === entry;
  },
  get resolve(): (specifier: string) => string {
    return (specifier) => {
      if (/^\.{0,2}\//.test(specifier)) return new URL(specifier, pathToFileURL(filenameOf(this))).href;
      const found = locate(specifier, filenameOf(this), "import");
      return found.startsWith("/") ? pathToFileURL(found).href : found;
    };
  },
};

Object.defineProperty(globalThis, BRIDGE, { value: { exportsOf, receiveNamespace } });

/** Compiles it now, ahead of the snapshot, and makes it the server. */
export function embed(name: string, source: string): void {
  entry = name;
  embedded.set(name, source);
  host.declareModule(name);
  embedded.set(name, "");
}

/** Runs the server. The promise ends when its top level does. */
export function runEntry(file: string): Promise<void> {
  entry = file;
  if (embedded.has(file) || isEsModule(file)) return host.runModule("runner:entry", `import ${JSON.stringify(file)};`);
  load(file, undefined, true);
  return Promise.resolve();
}

/** What stands for a CommonJS file of the user's is not kept, since it depends on other files too. */
function keyOf(name: string): string | undefined {
  const key = codeKey("module", name);
  return key !== undefined && (isStable(name) || isEsModule(name)) ? key : undefined;
}

function sourceFor(name: string): string {
  const builtin = name.startsWith("node:") ? builtinName(name) : undefined;
  if (builtin !== undefined) return facade(name, builtinExports(builtin));
  if (name.startsWith(REPLACED)) return facade(name, Object.keys(load(name)));
  return isEsModule(name) ? sourceOf(name) : facade(name, commonJsExports(name));
}

function facade(name: string, names: string[]): string {
  const named = [...new Set(names)].filter((key) => key !== "default" && key.isWellFormed()).map((key) => JSON.stringify(key));
  return `
    const [all, pick] = globalThis[Symbol.for("${BRIDGE.description}")].exportsOf(${JSON.stringify(name)});
    export default all;
    ${named.map((key, index) => `const _${index} = pick(${key}); export { _${index} as ${key} };`).join("\n")}`;
}

function exportsOf(name: string): [all: unknown, pick: (key: string) => unknown] {
  const all = loadOrStandIn(name);
  const pick = (key: string): unknown => {
    try {
      return all[key];
    } catch {
      // As in Node, a getter that throws leaves its name undefined.
      return undefined;
    }
  };
  return [all, pick];
}

/**
 * A static import cannot be caught, so a package that imports a native addon would stop whether or
 * not it ever uses it. In that case it gets something that fails when it is used.
 */
function loadOrStandIn(name: string): any {
  try {
    return load(name);
  } catch (error) {
    if (!(error instanceof Unsupported) || !importedStatically.has(name)) throw error;
    const fail = (): never => {
      throw report(error);
    };
    const standIn: Function = new Proxy(function standIn() {}, {
      get: (own, key) => (key === "prototype" ? own.prototype : key === "then" || typeof key === "symbol" ? undefined : standIn),
      apply: fail,
      construct: fail,
    });
    return standIn;
  }
}

function filenameOf(meta: object): string {
  return (meta as { filename: string }).filename;
}
