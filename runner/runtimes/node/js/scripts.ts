// The scripts in lazy/, which are kept as compressed bytecode until a server needs one.

import { deflateRawSync, inflateRawSync } from "node:zlib";
import { host } from "./host.ts";

const stored = new Map<string, Uint8Array>();
const values = new Map<string, unknown>();

/** `packed` is its source, compressed and in base64. */
export function storeScript(name: string, packed: string): void {
  const source = inflateRawSync(Uint8Array.fromBase64(packed)).toString();
  stored.set(name, deflateRawSync(host.compileScript(name, source, false)));
}

/** Runs it the first time, and returns its exports. */
export function useScript<T = void>(name: string): T {
  if (!values.has(name)) values.set(name, host.runScript(inflateRawSync(stored.get(name)!)));
  return values.get(name) as T;
}
