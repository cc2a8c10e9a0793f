// What the interpreter offers. The other side of each is in webassembly/src.

import { unsupported } from "../errors.ts";
import { host } from "../host.ts";
import { errorClasses } from "./errors.ts";

export type Kind = "function" | "table" | "memory" | "global";
export type ValueType = "i32" | "i64" | "f32" | "f64" | "externref" | "anyfunc";

declare const brand: unique symbol;
export type ModuleHandle = { [brand]: "module" };
/** A memory, a table or a global. */
export type ItemHandle = { [brand]: "item" };

/** `caller` begins the message of an error. A value that is left out is the default of its type. */
export interface Interpreter {
  setErrorMaker(make: (kind: "compile" | "link" | "runtime" | "unsupported", message: string) => Error): void;

  validate(bytes: Uint8Array): boolean;
  compile(bytes: Uint8Array, caller: string): ModuleHandle;
  describe(
    module: ModuleHandle,
  ): [imports: [module: string, name: string, kind: Kind][], exports: [name: string, kind: Kind, index: number][]];
  customSections(module: ModuleHandle, name: string): ArrayBuffer[];
  /** The imports and the exports are in the module's order. */
  instantiate(module: ModuleHandle, imports: unknown[], caller: string): (Function | ItemHandle)[];

  newMemory(pages: number, maximum: number | undefined): ItemHandle;
  buffer(memory: ItemHandle): ArrayBuffer;
  growMemory(memory: ItemHandle, pages: number): number;

  newTable(element: ValueType, length: number, maximum: number | undefined, ...initial: unknown[]): ItemHandle;
  tableLength(table: ItemHandle): number;
  getElement(table: ItemHandle, index: number): unknown;
  setElement(table: ItemHandle, index: number, ...value: unknown[]): void;
  growTable(table: ItemHandle, count: number, ...value: unknown[]): number;

  newGlobal(type: ValueType, isMutable: boolean, ...initial: unknown[]): ItemHandle;
  getGlobal(global: ItemHandle): unknown;
  setGlobal(global: ItemHandle, value: unknown): void;
}

export function startInterpreter(): Interpreter {
  const interpreter = host.createWebAssembly();
  interpreter.setErrorMaker((kind, message) =>
    kind === "unsupported" ? unsupported(message) : new (errorClasses()[kind])(message),
  );
  return interpreter;
}
