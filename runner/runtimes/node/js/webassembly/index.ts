// The global `WebAssembly`.

import { concatenate } from "../bytes.ts";
import { lacking } from "../errors.ts";
import { library } from "../library.ts";
import { toCode } from "./arguments.ts";
import { errorClasses } from "./errors.ts";
import { defineItems } from "./items.ts";
import { defineModules } from "./modules.ts";
import { startInterpreter } from "./native.ts";

export default function createWebAssembly(): object {
  const native = startInterpreter();
  const items = defineItems(native);
  const { Module, Instance, compile, link, isModule } = defineModules(native, items);

  async function compileAndLink(source: unknown, imports: unknown, caller: string) {
    const module = await compile(source, caller);
    return { module, instance: link(module, imports, caller)() };
  }

  const namespace = {
    async compile(bytes: unknown) {
      return compile(bytes, "WebAssembly.compile()");
    },
    validate(bytes: unknown): boolean {
      return native.validate(toCode(bytes, "WebAssembly.validate()"));
    },
    async instantiate(source: unknown, imports: unknown = undefined) {
      const caller = "WebAssembly.instantiate()";
      return isModule(source) ? link(source, imports, caller)() : await compileAndLink(source, imports, caller);
    },
    async compileStreaming(response: unknown) {
      return compile(await readResponse(response), "WebAssembly.compileStreaming()");
    },
    async instantiateStreaming(response: unknown, imports: unknown = undefined) {
      return await compileAndLink(await readResponse(response), imports, "WebAssembly.instantiateStreaming()");
    },
  };

  const { table: Table, memory: Memory, global: Global } = items.classes;
  const classes = { Module, Instance, Table, Memory, Global };
  for (const [name, constructor] of Object.entries(classes)) {
    Object.defineProperty(constructor, "name", { value: name });
    makeEnumerable(constructor, ["length", "name", "prototype"]);
    makeEnumerable(constructor.prototype, ["constructor"]);
    setTag(constructor.prototype, `WebAssembly.${name}`);
    // `structuredClone` would give an empty object.
    library("internal/worker/js_transferable").markTransferMode(constructor.prototype, false, false);
  }
  const { compile: CompileError, link: LinkError, runtime: RuntimeError } = errorClasses();
  const Tag = lacking("WebAssembly's exception handling");
  const Exception = lacking("WebAssembly's exception handling");
  for (const [name, value] of Object.entries({ ...classes, Tag, Exception, CompileError, LinkError, RuntimeError })) {
    Object.defineProperty(namespace, name, { value, writable: true, configurable: true });
  }
  setTag(namespace, "WebAssembly");
  return namespace;
}

/** Node's own code checks the response and reads it. */
function readResponse(response: unknown): Promise<Uint8Array> {
  return new Promise((resolve, abort) => {
    const chunks: Uint8Array[] = [];
    const receiver = {
      setURL() {},
      push: (chunk: Uint8Array) => chunks.push(chunk),
      finish: () => resolve(concatenate(chunks)),
      abort,
    };
    library("internal/wasm_web_api").wasmStreamingCallback(receiver, response);
  });
}

function makeEnumerable(object: object, except: string[]): void {
  for (const name of Object.getOwnPropertyNames(object)) {
    if (!except.includes(name)) Object.defineProperty(object, name, { enumerable: true });
  }
}

function setTag(object: object, value: string): void {
  Object.defineProperty(object, Symbol.toStringTag, { value, configurable: true });
}
