// The scripts that the recipe bundles besides this one, which are kept as compressed bytecode until they are needed.

import { deflateWhole, inflateWhole } from "./bindings/zlib/codec.ts";
import { FunctionText, host } from "./host.ts";
import { internals } from "./internals.ts";
import { library } from "./library.ts";

const stored = new Map<string, Uint8Array>();
const ready = new Map<string, Function>();
const exported = new Map<string, unknown>();

/** `packed` is its source, compressed and in base64. The name of one of Node's modules has `+` for `:` and `/`. */
export function storeScript(fileName: string, packed: string): void {
  const name = fileName.replace("node+", "node:").replaceAll("+", "/");
  const file = name.startsWith("node:") ? name : `node:internal/runner/${name}`;
  stored.set(
    name,
    deflateWhole(host.compileScript(file, inflateWhole(Uint8Array.fromBase64(packed)), FunctionText.Nothing)),
  );
}

export function scriptNames(): string[] {
  return [...stored.keys()];
}

/** The value of every script is a function. */
export function scriptFunction(name: string): Function {
  return ready.get(name) ?? (internals.runScript(inflateWhole(stored.get(name)!)) as Function);
}

/** For a large script that is often needed, but that must not be run before it is. */
export function unpackAhead(name: string): void {
  ready.set(name, scriptFunction(name));
}

/** Runs one of the scripts in lazy/ the first time, and returns its exports. */
export function useScript<T = void>(name: string): T {
  if (!exported.has(name))
    exported.set(
      name,
      scriptFunction(name)((id: string) => library(id.replace(/^node:/, ""))),
    );
  return exported.get(name) as T;
}
