// ES modules, which QuickJS links and runs. What is not one is given a small module that stands for it.
//
// A module's name is its path. With a query or a fragment, or if it is no file, its name is its URL.

import { lacking, withCode } from "../errors.ts";
import { FunctionText, type Hooks, host } from "../host.ts";
import { internals, PromiseState } from "../internals.ts";
import { EVAL } from "../language/stacks.ts";
import { binding, library, nodeError } from "../library.ts";
import { loadOrStandIn } from "./addons.ts";
import { codeKey, isStable, recallCode, rememberCode } from "./cache.ts";
import { loadCommonJs, whileStarting } from "./commonjs.ts";
import { locate, REPLACED, UNFETCHED } from "./resolve.ts";
import { commonJsExports, isEsModule, keptText, sourceOf } from "./sources.ts";

/** How our own ES modules reach the loader. */
const BRIDGE = "runner.loader";

/** Reading one of these loads undici, which most importers of `node:http` have no use for. */
const COSTLY_EXPORTS = ["CloseEvent", "MessageEvent", "WebSocket"];

/** Modules that have no file: the server of a guest that `runner build` made. */
const embedded = new Map<string, string>();
const importedStatically = new Set<string>();
/** The key that each had before its source was read, since an edit may follow. */
const compiling = new Map<string, string | undefined>();
/** The modules that are being read from bytecode. */
const reading = new Set<string>();
/** Bytecode keeps no import attributes. These imports of JSON had theirs checked when they were compiled. */
const checkedImports = new Set<string>();
/** As in Node, a specifier goes on naming its module after the file is gone. */
const resolved = new Map<string, string>();
/** Of the modules that `require` has asked for. */
const namespaces = new Map<string, object>();
/** Each reads the exports of one of Node's modules again. */
const synchronizers: (() => void)[] = [];
let entry: string | undefined;

export const moduleHooks: Pick<Hooks, "resolve" | "load" | "compiled" | "describe"> = {
  resolve(specifier, importer, attributes) {
    // Our own modules name what has been resolved already.
    if (importer === "runner:entry" || importer.endsWith("#require")) return specifier;
    refuseHooks();
    const from = pathOf(importer.startsWith(EVAL) ? importer.slice(EVAL.length) : importer);
    const key = `${from.slice(0, from.lastIndexOf("/"))} ${specifier}`;
    const name = resolved.get(key) ?? locate(specifier, from, "import", resolveAsNode);
    if (!isStable(name)) resolved.set(key, name);
    if (attributes || (isJson(name) && needsAttribute(importer, name))) checkAttributes(name, attributes);
    return name;
  },

  load(name, isStatic) {
    if (isStatic) importedStatically.add(name);
    const own = embedded.get(name);
    if (own !== undefined) return [own, FunctionText.Nothing];
    const key = keyOf(name);
    const known = recallCode(key);
    if (known) reading.add(name);
    else compiling.set(name, key);
    return known ?? [sourceFor(name), keptText(name)];
  },

  compiled(name, bytecode) {
    rememberCode(compiling.get(name), bytecode);
    compiling.delete(name);
  },

  describe(name, meta) {
    reading.delete(name);
    const file = pathOf(name);
    const url = urlOf(name);
    if (file.startsWith("/"))
      Object.assign(meta, { dirname: file.slice(0, file.lastIndexOf("/")) || "/", filename: file });
    const resolve = (specifier: string): string =>
      /^\.{0,2}\//.test(specifier)
        ? new URL(specifier, url).href
        : urlOf(locate(specifier, file, "import", resolveAsNode));
    Object.assign(meta, { main: name === entry, resolve, url });
  },
};

export function installBridge(): void {
  const receiveNamespace = (file: string, namespace: object): void => void namespaces.set(file, namespace);
  Object.defineProperty(globalThis, Symbol.for(BRIDGE), { value: { exportsOf, receiveNamespace, synchronizers } });
  library("module").syncBuiltinESMExports = (): void => synchronizers.forEach((synchronize) => synchronize());
}

/** Compiles it now, ahead of the snapshot, and makes it the server. */
export function embed(name: string, source: string): void {
  entry = name;
  declare(name, source);
}

/** Compiles a module that has no file, and loads those that it imports. None of them is run. */
function declare(name: string, source: string): void {
  embedded.set(name, source);
  host.declareModule(name);
  embedded.set(name, "");
}

/** Readies one of Node's modules, both to be required and to be imported. */
export function importAhead(id: string): void {
  host.runModule(`node:${id}#require`, `import "node:${id}";`);
}

/** Runs the server. The promise ends when its top level does. */
export function runEntry(file: string): Promise<void> {
  entry = file;
  // As in Node, an ES module runs within a promise job, so its own jobs come before its ticks.
  const run = (): Promise<void> => host.runModule("runner:entry", `import ${JSON.stringify(file)};`);
  if (embedded.has(file) || isEsModule(file))
    return Promise.resolve()
      .then(run)
      .catch((failure) => Promise.reject(explained(failure)));
  whileStarting(true, () => loadCommonJs(file, true));
  return Promise.resolve();
}

/** For Node's `require`, which has found that a file is an ES module. */
export function requireEsModule(file: string): object {
  const name = JSON.stringify(file);
  // Its imports are loaded first, since none of them may run if any would wait.
  if (!namespaces.has(file)) declare(`${file}#imports#require`, `import ${name};`);
  if (awaitsAtTop(file)) throw cannotWait(file);
  const source = `import * as namespace from ${name}; globalThis[Symbol.for("${BRIDGE}")].receiveNamespace(${name}, namespace);`;
  const ended = host.runModule(`${file}#require`, source);
  binding("util").markPromiseAsHandled(ended);
  const [state, failure] = internals.promiseDetails(ended)!;
  if (state === PromiseState.Rejected) throw explained(failure);
  const namespace = namespaces.get(file);
  if (!namespace) throw cannotWait(file);
  return namespace;
}

function cannotWait(file: string): Error {
  return withCode(
    new Error(
      `require() cannot be used on an ESM graph with top-level await. Use import() instead.\n  Requiring ${file}`,
    ),
    "ERR_REQUIRE_ASYNC_MODULE",
  );
}

/** Says why a name of CommonJS is missing. */
function explained(failure: unknown): unknown {
  if (
    failure instanceof ReferenceError &&
    /^(require|module|exports|__filename|__dirname) is not defined$/.test(failure.message)
  )
    failure.message += " in ES module scope";
  return failure;
}

/** Whether that module or any that it imports has a top-level `await`. */
function awaitsAtTop(name: string): boolean {
  const names = new Set([name]);
  for (const each of names) {
    const [isAsync, ...imports] = internals.moduleDetails(each) ?? [false];
    if (isAsync) return true;
    for (const imported of imports) names.add(imported);
  }
  return false;
}

function isJson(name: string): boolean {
  return name.startsWith("data:") ? /^data:application\/json[;,]/.test(name) : /\.json($|[?#])/.test(name);
}

function needsAttribute(importer: string, json: string): boolean {
  const pair = `${importer} ${json}`;
  if (reading.has(importer)) checkedImports.add(pair);
  // Under tsx, JSON needs none.
  return !checkedImports.has(pair) && !/\.[cm]?ts$/.test(pathOf(importer));
}

function checkAttributes(name: string, attributes: Record<string, string> = {}): void {
  // Node passes over the type of what it cannot load, which then fails for that.
  const format = isJson(name) ? "json" : isLoadable(name) ? "module" : undefined;
  library("internal/modules/esm/assert").validateAttributes(urlOf(name), format, attributes);
}

function isLoadable(name: string): boolean {
  if (name.startsWith("data:")) return /^data:\s*(text|application)\/(javascript|json)\s*[;,]/i.test(name);
  return name.startsWith("node:") || /\.([cm]?[jt]s|json|node)$|\/[^./]*$|\/\.[^./]*$/.test(pathOf(name));
}

/** `module.registerHooks` reaches `require`, but QuickJS would pass its hooks by. */
function refuseHooks(): void {
  const { resolveHooks, loadHooks } = library("internal/modules/customization_hooks");
  if (resolveHooks.length > 0 || loadHooks.length > 0) lacking("hooks for ES modules")();
}

function resolveAsNode(specifier: string, importer: string): string {
  const parentURL =
    /^[a-z]+:/.test(importer) && !importer.startsWith("node:") ? importer : urlOf(library("path").resolve(importer));
  const { url } = library("internal/modules/esm/resolve").defaultResolve(specifier, { parentURL });
  if (url.startsWith("node:") && !library("module").isBuiltin(url)) throw nodeError("ERR_UNKNOWN_BUILTIN_MODULE", url);
  if (!/^(node|data|file):/.test(url))
    throw nodeError("ERR_UNSUPPORTED_ESM_URL_SCHEME", new URL(url), ["file", "data", "node"]);
  return url.startsWith("file:") && !/[?#]/.test(url) ? pathOf(url) : url;
}

/** What stands for a CommonJS file of the user's is not kept, since it depends on other files too. */
function keyOf(name: string): string | undefined {
  const key = codeKey("module", name);
  return key !== undefined && (isStable(name) || isEsModule(name)) ? key : undefined;
}

function sourceFor(name: string): string {
  if (name.startsWith("data:")) return sourceOfData(name);
  if (name.startsWith("node:") || name.startsWith(REPLACED)) return facade(name, Object.keys(exportsOf(name)[0]));
  const file = pathOf(name);
  if (file.startsWith(UNFETCHED)) return facade(file, []);
  if (!isLoadable(file)) throw nodeError("ERR_UNKNOWN_FILE_EXTENSION", library("path").extname(file), file);
  if (file !== name && file.endsWith(".json")) return jsonModule(file, sourceOf(file));
  return isEsModule(file)
    ? sourceOf(file)
    : facade(file, [...commonJsExports(file), ...(file.endsWith(".json") ? [] : ["module.exports"])]);
}

function sourceOfData(url: string): string {
  const [, type, isBase64, data] = /^data:([^;,]*)[^,]*?(;base64)?,([^#]*)/s.exec(url) ?? [];
  const text = isBase64 ? Buffer.from(decodeURIComponent(data), "base64").toString() : decodeURIComponent(data);
  if (type === "application/json") return jsonModule(url, text);
  if (!isLoadable(url)) throw nodeError("ERR_UNKNOWN_MODULE_FORMAT", type, url);
  return text;
}

function jsonModule(name: string, text: string): string {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new SyntaxError(`${name}: ${(error as Error).message}`);
  }
  return `export default JSON.parse(${JSON.stringify(text)});`;
}

function facade(name: string, names: string[]): string {
  const named = [...new Set(names)]
    .filter((key) => key !== "default" && key.isWellFormed())
    .map((key) => JSON.stringify(key));
  return `
    const bridge = globalThis[Symbol.for("${BRIDGE}")];
    const [all, pick] = bridge.exportsOf(${JSON.stringify(name)});
    export default all;
    ${named.map((key, index) => `let _${index}; export { _${index} as ${key} };`).join("\n")}
    function synchronize() { ${named.map((key, index) => `_${index} = pick(${key});`).join("\n")} }
    synchronize();
    ${name.startsWith("node:") ? "bridge.synchronizers.push(synchronize);" : ""}`;
}

function exportsOf(name: string): [all: any, pick: (key: string) => unknown] {
  const isStatic = importedStatically.has(name);
  const load = (): unknown => whileStarting(isStatic, () => loadCommonJs(name));
  // A static import cannot be caught.
  const all = name.startsWith("node:") ? library(name.slice("node:".length)) : isStatic ? loadOrStandIn(load) : load();
  const pick = (key: string): unknown => {
    if (key === "module.exports") return all;
    if (name === "node:http" && COSTLY_EXPORTS.includes(key)) return forwardingTo(() => all[key]);
    try {
      return all[key];
    } catch {
      // As in Node, a getter that throws leaves its name undefined.
      return undefined;
    }
  };
  return [all, pick];
}

function forwardingTo(find: () => any): Function {
  const proxy: Function = new Proxy(function () {}.bind(null), {
    get: (_, key) => find()[key],
    construct: (_, args, subclass) => Reflect.construct(find(), args, subclass === proxy ? find() : subclass),
  });
  return proxy;
}

function pathOf(name: string): string {
  return name.startsWith("file:") ? library("url").fileURLToPath(name) : name;
}

function urlOf(name: string): string {
  if (!name.startsWith("/")) return name;
  // Every module is given its URL, and few paths have anything to escape.
  return /^[\w/.@-]+$/.test(name) ? `file://${name}` : library("url").pathToFileURL(name).href;
}
