// `require`, and `node:module`.

import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { get_promise_details } from "borrowed:internal/binding/util_native";
import { builtin, builtinModules, builtinName } from "../builtins.ts";
import { invalidType, withCode } from "../errors.ts";
import { host } from "../host.ts";
import { onRejection } from "../tasks.ts";
import { REPLACEMENTS } from "./replacements.ts";
import { packageFolders, parseJson } from "./resolve.ts";
import { commonJsFunction, compileCommonJs, isEsModule, locate, nativeAddon, REPLACED } from "./sources.ts";

/** How our own ES modules reach the loader. */
export const BRIDGE = Symbol.for("runner.loader");

const cache: Record<string, Module> = Object.create(null);
const namespaces = new Map<string, any>();
let main: Module | undefined;

export class Module {
  static readonly _cache = cache;
  static readonly _extensions: Record<string, typeof run | undefined> = { ".js": run, ".json": run, ".node": run };
  static readonly builtinModules = builtinModules;
  static readonly globalPaths: string[] = [];
  static readonly Module = Module;

  readonly id: string;
  filename: string;
  readonly parent: Module | undefined;
  readonly children: Module[] = [];
  exports: any = {};
  loaded = false;

  constructor(id: string = "", parent?: Module) {
    this.id = this.filename = id;
    this.parent = parent;
  }

  static createRequire = (from: string | URL): NodeJS.Require =>
    makeRequire(new Module(String(from).startsWith("file:") ? fileURLToPath(from) : String(from)));

  static isBuiltin = (specifier: string): boolean => builtinName(specifier) !== undefined;
  static _nodeModulePaths = packageFolders;
  static _resolveFilename = (specifier: string, parent?: Module): string => locate(specifier, parent?.filename ?? "/", "require");
  static _load = (specifier: string, parent?: Module): unknown => load(Module._resolveFilename(specifier, parent), parent);
  /** Code is always cached here. */
  static enableCompileCache = (): object => ({ status: 2 });
  static findSourceMap = (): undefined => undefined;

  get path(): string {
    return dirname(this.filename);
  }

  get paths(): string[] {
    return packageFolders(this.path);
  }

  set paths(value: string[]) {
    Object.defineProperty(this, "paths", { value, writable: true });
  }

  require(specifier: string): unknown {
    if (typeof specifier !== "string") throw invalidType("id", "of type string", specifier);
    return Module._load(specifier, this);
  }

  _compile(source: string, filename: string): void {
    this.filename = filename;
    call(host.runScript(compileCommonJs(filename, source.toWellFormed(), true)) as Function, this);
  }
}

/** `name` is as `locate` gives it. Returns the exports. */
export function load(name: string, parent?: Module, isMain: boolean = false): any {
  if (name.startsWith("node:")) return builtin(name.slice("node:".length));
  if (name.startsWith(REPLACED)) return REPLACEMENTS.get(name.slice(REPLACED.length));
  if (cache[name]) return cache[name].exports;
  const module = (cache[name] = new Module(name, parent));
  if (isMain) main = module;
  try {
    (Module._extensions[name.slice(name.lastIndexOf("."))] ?? run)(module, name);
  } catch (error) {
    delete cache[name];
    throw error;
  }
  module.loaded = true;
  return module.exports;
}

export function receiveNamespace(file: string, namespace: object): void {
  namespaces.set(file, namespace);
}

function run(module: Module, file: string): void {
  if (file.endsWith(".node")) throw nativeAddon(file);
  if (file.endsWith(".json")) module.exports = parseJson(file);
  else if (isEsModule(file)) module.exports = requireEsModule(file);
  else call(commonJsFunction(file), module);
}

function call(wrapper: Function, module: Module): void {
  const { exports, filename } = module;
  wrapper.call(exports, exports, makeRequire(module), module, filename, filename.slice(0, filename.lastIndexOf("/")) || "/");
}

function requireEsModule(file: string): unknown {
  const name = JSON.stringify(file);
  const source = `import * as namespace from ${name}; globalThis[Symbol.for("${BRIDGE.description}")].receiveNamespace(${name}, namespace);`;
  const ended = host.runModule(`${file}#require`, source);
  const [state, failure] = get_promise_details(ended);
  onRejection(ended, failure, true);
  if (state === 2) throw failure;
  const namespace = namespaces.get(file);
  if (!namespace) throw withCode(new Error(`require() cannot be used on ${file}, which has top-level await`), "ERR_REQUIRE_ASYNC_MODULE");
  if ("module.exports" in namespace) return namespace["module.exports"];
  return "default" in namespace ? { __esModule: true, ...namespace } : namespace;
}

function makeRequire(module: Module): NodeJS.Require {
  const require = (specifier: string): unknown => module.require(specifier);
  const resolve = (specifier: string, options?: { paths?: string[] }): string =>
    builtinName(specifier) ? specifier : resolveFrom(specifier, options?.paths?.map((folder) => join(folder, "index")) ?? [module.filename]);
  resolve.paths = (): string[] => module.paths;
  return Object.assign(require, { resolve, cache, main, extensions: Module._extensions }) as unknown as NodeJS.Require;
}

function resolveFrom(specifier: string, [importer, ...others]: string[]): string {
  try {
    return locate(specifier, importer, "require");
  } catch (error) {
    if (others.length === 0) throw error;
    return resolveFrom(specifier, others);
  }
}
