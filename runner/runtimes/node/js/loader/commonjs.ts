// Node's own `require`, made to use the cache and to know what the sandbox lacks.

import { privateSymbols } from "../bindings/symbols.ts";
import { FunctionText } from "../host.ts";
import { internals } from "../internals.ts";
import { library } from "../library.ts";
import { replacementFor } from "../special_cases.ts";
import { loadOrStandIn, missingAddon } from "./addons.ts";
import { locate, REPLACED, UNFETCHED } from "./resolve.ts";
import { commonJsBytecode, compileCommonJs, hasModuleSyntax, isEsModule, isFirstLoad, sourceOf } from "./sources.ts";

interface Module {
  filename: string | null;
  path: string;
  paths?: string[];
  exports: unknown;
  _compile(source: string, file: string, format?: string): void;
}

/** Node's loader is given this for a file's source, so that one with bytecode need not be read. */
const UNREAD = "\0";

/** Whether the server is starting, so that no code of its own could catch a failure further out. */
let isStarting = false;

export function adaptRequire(): void {
  const Module = library("module");
  const { _compile } = Module.prototype;
  const { _load, _resolveFilename, _nodeModulePaths, wrap, wrapper } = Module;
  const { ".js": loadAsNode, ".json": loadJson } = Module._extensions;
  const usualWrapper = wrapper.join();
  const { loadHooks } = library("internal/modules/customization_hooks");

  const folderLists = new Map<string, string[]>();
  Module._nodeModulePaths = (folder: string): string[] => {
    if (!folderLists.has(folder) || !folder.startsWith("/")) folderLists.set(folder, _nodeModulePaths(folder));
    return [...folderLists.get(folder)!];
  };

  Module._resolveFilename = function (
    request: string,
    parent?: Module,
    isMain?: boolean,
    options?: { paths?: string[] },
  ): string {
    const importer = parent?.filename;
    const asNode = (specifier: string, from: unknown): string =>
      _resolveFilename.call(this, specifier, from, isMain, options);
    // The cache knows only what follows from a file's place.
    const isUsual =
      importer && options?.paths === undefined && parent.paths?.join() === folderLists.get(parent.path)?.join();
    if (!isUsual || typeof request !== "string" || Module.isBuiltin(request)) return asNode(request, parent);
    return locate(request, importer, "require", (specifier, from) =>
      asNode(
        specifier,
        from === importer
          ? parent
          : { filename: from, id: from, paths: Module._nodeModulePaths(library("path").dirname(from)) },
      ),
    );
  };

  Module._load = function (request: string, ...rest: unknown[]): unknown {
    const load = (): unknown => _load.call(this, request, ...rest);
    return isStarting && /^[@a-z]/.test(request) && !Module.isBuiltin(request) ? loadOrStandIn(load) : load();
  };

  Module._extensions[".js"] = (module: Module, file: string): void => {
    if (file.startsWith(REPLACED)) return void (module.exports = replacementFor(file.slice(REPLACED.length)));
    if (file.startsWith(UNFETCHED)) throw missingPackage(file);
    const isWatched =
      module._compile !== _compile ||
      loadHooks.length > 0 ||
      Module.wrap !== wrap ||
      Module.wrapper.join() !== usualWrapper;
    if (isWatched && !/\.[cm]?ts$/.test(file)) return loadAsNode(module, file);
    module._compile(
      isFirstLoad(file) && !isWatched ? UNREAD : sourceOf(file),
      file,
      isEsModule(file) ? "module" : "commonjs",
    );
  };

  Module._extensions[".json"] = (module: Module, file: string): void => {
    if (file.startsWith(UNFETCHED)) throw missingPackage(file);
    loadJson(module, file);
  };
}

/** `file` has been resolved. Returns the exports. */
export function loadCommonJs(file: string, isMain: boolean = false): any {
  const known = library("module")._cache[file];
  // As in Node, an importer gets what the module had when it ended, whatever has been put there since.
  if (known?.loaded && privateSymbols.module_export_private_symbol in known)
    return known[privateSymbols.module_export_private_symbol];
  const resolved = { __proto__: null, filename: file };
  return library("module")._load(file, undefined, isMain, { __proto__: null, resolved });
}

/** What `load` requires gets a stand-in if it cannot load for want of an addon. */
export function whileStarting<T>(isOutermost: boolean, load: () => T): T {
  const outer = isStarting;
  isStarting = isOutermost;
  try {
    return load();
  } finally {
    isStarting = outer;
  }
}

export function compileForRequire(source: string, file: string, _isSea: boolean, mayBeModule: boolean): object {
  if (source !== UNREAD && mayBeModule && hasModuleSyntax(source, file)) return { canParseAsESM: true };
  const bytecode = source === UNREAD ? commonJsBytecode(file) : compileCommonJs(file, source, FunctionText.All);
  return { function: internals.runScript(bytecode) };
}

function missingPackage(file: string): Error {
  return missingAddon(/^(@[^/]*\/)?[^/]*/.exec(file.slice(UNFETCHED.length))![0]);
}
