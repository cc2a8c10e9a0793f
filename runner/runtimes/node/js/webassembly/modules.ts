// `WebAssembly.Module` and `Instance`.

import { asBuffer } from "../bytes.ts";
import { isObject, toCode } from "./arguments.ts";
import { errorClasses } from "./errors.ts";
import type { Items } from "./items.ts";
import type { Interpreter, ItemHandle, Kind, ModuleHandle } from "./native.ts";

interface Compiled {
  handle: ModuleHandle;
  imports: [module: string, name: string, kind: Kind][];
  exports: [name: string, kind: Kind, index: number][];
}

/** Copies of undici compile the parser of HTTP again. It is the first module of all, since the snapshot has it. */
let httpParser: { bytes: Buffer; compiled: Compiled } | undefined;

export function defineModules(native: Interpreter, items: Items) {
  const modules = new WeakMap<object, Compiled>();
  const instances = new WeakMap<object, object>();

  function open(module: unknown, caller: string): Compiled {
    const compiled = modules.get(module as object);
    if (!compiled) throw new TypeError(`${caller}: Argument 0 must be a WebAssembly.Module`);
    return compiled;
  }

  function compile(source: unknown, caller: string, module: Module = Object.create(Module.prototype)): Module {
    const bytes = toCode(source, caller);
    if (bytes.length === 0) throw new (errorClasses().compile)(`${caller}: BufferSource argument is empty`);
    const compiled = httpParser?.bytes.equals(bytes) ? httpParser.compiled : compileAnew(bytes, caller);
    httpParser ??= { bytes: asBuffer(bytes.slice()), compiled };
    modules.set(module, compiled);
    return module;
  }

  function compileAnew(bytes: Uint8Array, caller: string): Compiled {
    const handle = native.compile(bytes, caller);
    const [imports, exports] = native.describe(handle);
    return { handle, imports, exports };
  }

  /** Reads the imports at once. The function that it returns does the rest. */
  function link(module: unknown, given: unknown, caller: string): (instance?: Instance) => Instance {
    const { handle, imports, exports } = open(module, caller);
    const values = readImports(imports, given, caller);
    return (instance = Object.create(Instance.prototype) as Instance) => {
      // The objects of each kind by their index, so that one thing is one object however it is exported.
      const known: Record<Kind, unknown[]> = { function: [], table: [], memory: [], global: [] };
      const passed = imports.map(([, , kind], position) => {
        const item = kind === "function" ? undefined : items.handleOf(kind, values[position]);
        known[kind].push(item && values[position]);
        return item ?? values[position];
      });
      const made = native.instantiate(handle, passed, caller);
      const exported = Object.create(null);
      exports.forEach(([name, kind, index], position) => {
        exported[name] =
          kind === "function"
            ? made[position]
            : (known[kind][index] ??= items.wrap(kind, made[position] as ItemHandle));
      });
      instances.set(instance, Object.freeze(exported));
      return instance;
    };
  }

  class Module {
    constructor(bytes: unknown) {
      compile(bytes, "WebAssembly.Module()", this);
    }

    static imports(module: unknown) {
      return open(module, "WebAssembly.Module.imports()").imports.map(([module, name, kind]) => ({
        module,
        name,
        kind,
      }));
    }

    static exports(module: unknown) {
      return open(module, "WebAssembly.Module.exports()").exports.map(([name, kind]) => ({ name, kind }));
    }

    static customSections(module: unknown, name: unknown): ArrayBuffer[] {
      const caller = "WebAssembly.Module.customSections()";
      const { handle } = open(module, caller);
      if (name === undefined) throw new TypeError(`${caller}: Argument 1 is required`);
      const text = `${name}`;
      return text.isWellFormed() ? native.customSections(handle, text) : [];
    }
  }

  class Instance {
    constructor(module: unknown, imports: unknown = undefined) {
      link(module, imports, "WebAssembly.Instance()")(this);
    }

    get exports(): object {
      const exports = instances.get(this);
      if (!exports) throw new TypeError("WebAssembly.Instance.exports(): Receiver is not a WebAssembly.Instance");
      return exports;
    }
  }

  return { Module, Instance, compile, link, isModule: (value: unknown) => modules.has(value as object) };
}

function readImports(wanted: Compiled["imports"], given: unknown, caller: string): unknown[] {
  if (given !== undefined && !isObject(given)) throw new TypeError(`${caller}: Argument 1 must be an object`);
  return wanted.map(([module, name], position) => {
    if (!given) throw new TypeError(`${caller}: Imports argument must be present and must be an object`);
    const members = given[module];
    if (!isObject(members))
      throw new TypeError(`${caller}: Import #${position} "${module}": module is not an object or function`);
    return members[name];
  });
}
