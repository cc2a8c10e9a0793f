// The structured clone of a value, for `structuredClone` and for messages.

import { internals } from "../internals.ts";
import { binding, perContext } from "../library.ts";
import { cloneKey } from "./crypto/keys/objects.ts";
import { privateSymbols, symbols } from "./symbols.ts";

/** Something of ours that moves by itself, as a port does. */
export const MOVE = Symbol("move");

/** Makes an empty object of one of Node's classes, from that class's own description. */
export type Reviver = (description: string) => any;

const TRANSFERABLE = 1;
const CLONEABLE = 2;

const ERROR_NAMES = ["EvalError", "RangeError", "ReferenceError", "SyntaxError", "TypeError", "URIError"];
const VIEW_NAME = Object.getOwnPropertyDescriptor(
  Object.getPrototypeOf(Uint8Array.prototype),
  Symbol.toStringTag,
)!.get!;
const OPAQUE = [
  "isPromise",
  "isProxy",
  "isWeakMap",
  "isWeakSet",
  "isMapIterator",
  "isSetIterator",
  "isSymbolObject",
  "isPlainGeneratorObject",
  "isModuleNamespaceObject",
];

let revive: Reviver;

export function setReviver(given: Reviver): void {
  revive = given;
}

/** Returns the clone, and the new objects for those that were transferred. */
export function cloneWithTransfers(value: unknown, transfers: Iterable<object>): [clone: unknown, moved: object[]] {
  const cloner = new Cloner();
  const list = [...transfers];
  for (const [index, item] of list.entries()) {
    if (list.indexOf(item) !== index) throw cloneError(`Transfer list contains duplicate ${item.constructor.name}`);
    cloner.prepareToMove(item);
  }
  const clone = cloner.clone(value);
  const moved = list.map((item) => cloner.clone(item) as object);
  for (const item of list) if (internals.types.isArrayBuffer(item)) (item as ArrayBuffer).transfer(0);
  return [clone, moved];
}

class Cloner {
  readonly #copies = new Map<object, unknown>();
  readonly #moving = new Set<object>();

  prepareToMove(item: any): void {
    const isBuffer = internals.types.isArrayBuffer(item);
    if (isBuffer && item.detached) throw cloneError("An ArrayBuffer is detached and could not be cloned");
    if (item[privateSymbols.untransferable_object_private_symbol])
      throw cloneError("Cannot transfer object of unsupported type.");
    if (!isBuffer && !item[MOVE] && !(item[privateSymbols.transfer_mode_private_symbol] & TRANSFERABLE)) {
      throw cloneError("Found invalid object in transferList.");
    }
    this.#moving.add(item);
    for (const part of item[symbols.messaging_transfer_list_symbol]?.() ?? []) this.prepareToMove(part);
  }

  clone(value: any): unknown {
    if (typeof value === "function" || typeof value === "symbol")
      throw cloneError(`${String(value)} could not be cloned.`);
    if (typeof value !== "object" || value === null) return value;
    if (this.#copies.has(value)) return this.#copies.get(value);
    const { types } = internals;
    if (OPAQUE.some((check) => types[check](value)))
      throw cloneError(`#<${value.constructor?.name}> could not be cloned.`);
    if (value[MOVE] || value[privateSymbols.transfer_mode_private_symbol] !== undefined) return this.#cloneOwn(value);
    if (types.isMap(value)) {
      const copy = this.#keep(value, new Map());
      for (const [key, item] of Array.from(Map.prototype.entries.call(value)))
        copy.set(this.clone(key), this.clone(item));
      return copy;
    }
    if (types.isSet(value)) {
      const copy = this.#keep(value, new Set());
      for (const item of Array.from(Set.prototype.values.call(value))) copy.add(this.clone(item));
      return copy;
    }
    if (types.isNativeError(value)) return this.#cloneError(value);
    return this.#keep(value, this.#cloneLeaf(value)) ?? this.#cloneProperties(value);
  }

  #keep<T>(value: object, copy: T): T {
    this.#copies.set(value, copy);
    return copy;
  }

  /** Nothing if it is of no such kind. */
  #cloneLeaf(value: any): object | undefined {
    const { types } = internals;
    if (types.isDate(value)) return new Date(Date.prototype.getTime.call(value));
    if (types.isRegExp(value)) return new RegExp(value.source, value.flags);
    if (types.isSharedArrayBuffer(value)) return value;
    if (types.isArrayBuffer(value)) return copyBuffer(value);
    if (binding("types").isBoxedPrimitive(value)) return Object(value.valueOf());
    if (!ArrayBuffer.isView(value)) return cloneKey(value);
    const View = (globalThis as any)[VIEW_NAME.call(value) ?? "DataView"];
    return new View(this.clone(value.buffer), value.byteOffset, value.byteLength / (View.BYTES_PER_ELEMENT ?? 1));
  }

  #cloneProperties(value: any): object {
    const copy: any = this.#keep(value, Array.isArray(value) ? Object.assign([], { length: value.length }) : {});
    for (const key of Object.keys(value)) {
      const item = this.clone(value[key]);
      if (key === "__proto__")
        Object.defineProperty(copy, key, { value: item, writable: true, enumerable: true, configurable: true });
      else copy[key] = item;
    }
    return copy;
  }

  #cloneError(error: Error): Error {
    const Kind = ERROR_NAMES.includes(error.name) ? (globalThis as any)[error.name] : Error;
    const copy: Error = this.#keep(error, new Kind(Object.hasOwn(error, "message") ? error.message : undefined));
    copy.stack = error.stack;
    if (Object.hasOwn(error, "cause"))
      Object.defineProperty(copy, "cause", { value: this.clone(error.cause), writable: true, configurable: true });
    return copy;
  }

  /** An object of one of Node's classes, or of ours, says how it is to be copied. */
  #cloneOwn(value: any): object {
    const mode = value[privateSymbols.transfer_mode_private_symbol];
    const isMoving = this.#moving.has(value);
    if (isMoving && value[MOVE]) return this.#keep(value, value[MOVE]());
    if (!isMoving && !(mode & CLONEABLE)) {
      if (mode === 0) throw cloneError("Cannot clone object of unsupported type.");
      throw cloneError("Object that needs transfer was found in message but not listed in transferList");
    }
    const { data, deserializeInfo } =
      value[isMoving ? symbols.messaging_transfer_symbol : symbols.messaging_clone_symbol]();
    const copy = this.#keep(value, revive(deserializeInfo));
    // The handles that such an object holds never change, so its copy shares them.
    const parts = Object.entries(data).map(([key, part]) => [
      key,
      this.#moving.has(part as object) ? this.clone(part) : part,
    ]);
    copy[symbols.messaging_deserialize_symbol](Object.fromEntries(parts));
    return copy;
  }
}

function copyBuffer(buffer: ArrayBuffer): ArrayBuffer {
  if (buffer.detached) throw cloneError("An ArrayBuffer is detached and could not be cloned.");
  const copy = new ArrayBuffer(
    buffer.byteLength,
    buffer.resizable ? { maxByteLength: buffer.maxByteLength } : undefined,
  );
  new Uint8Array(copy).set(new Uint8Array(buffer));
  return copy;
}

function cloneError(message: string): Error {
  return new perContext.DOMException(message, "DataCloneError");
}
