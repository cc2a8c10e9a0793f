// `WebAssembly.Memory`, `Table` and `Global`.

import { unsupported } from "../errors.ts";
import { isObject, toLimits, toUnsigned } from "./arguments.ts";
import type { Interpreter, ItemHandle, Kind, ValueType } from "./native.ts";

export type ItemKind = Exclude<Kind, "function">;
export type Items = ReturnType<typeof defineItems>;

const MEMORY_BOUNDS = { initial: 65536, maximum: 65536 };
const TABLE_BOUNDS = { initial: 10_000_000, maximum: 0xffffffff };
const VALUE_TYPES = ["i32", "i64", "f32", "f64", "externref", "anyfunc"];

export function defineItems(native: Interpreter) {
  const handles = {
    memory: new WeakMap<object, ItemHandle>(),
    table: new WeakMap<object, ItemHandle>(),
    global: new WeakMap<object, ItemHandle>(),
  };

  function own(kind: ItemKind, receiver: object): ItemHandle {
    const handle = handles[kind].get(receiver);
    if (!handle) throw new TypeError(`Receiver is not a WebAssembly.${classes[kind].name}`);
    return handle;
  }

  class Memory {
    constructor(descriptor: unknown) {
      const caller = "WebAssembly.Memory()";
      if (!isObject(descriptor)) throw new TypeError(`${caller}: Argument 0 must be a memory descriptor`);
      if (descriptor.address === "i64") throw unsupported("WebAssembly's 64-bit memories");
      const [initial, maximum] = toLimits(descriptor, caller, MEMORY_BOUNDS);
      if (descriptor.shared) {
        if (maximum === undefined)
          throw new TypeError(`${caller}: If shared is true, maximum property should be defined.`);
        throw unsupported("WebAssembly's threads");
      }
      handles.memory.set(this, native.newMemory(initial, maximum));
    }

    grow(pages: unknown): number {
      return native.growMemory(own("memory", this), toUnsigned(pages, "WebAssembly.Memory.grow()", "Argument 0"));
    }

    get buffer(): ArrayBuffer {
      return native.buffer(own("memory", this));
    }
  }

  class Table {
    constructor(descriptor: unknown, initial: unknown = undefined) {
      const caller = "WebAssembly.Table()";
      if (!isObject(descriptor)) throw new TypeError(`${caller}: Argument 0 must be a table descriptor`);
      const element = `${descriptor.element}`;
      if (element !== "anyfunc" && element !== "externref") {
        throw new TypeError(`${caller}: Descriptor property 'element' must be a WebAssembly reference type`);
      }
      if (descriptor.address === "i64") throw unsupported("WebAssembly's 64-bit memories");
      const [length, maximum] = toLimits(descriptor, caller, TABLE_BOUNDS);
      handles.table.set(this, native.newTable(element, length, maximum, ...(initial === undefined ? [] : [initial])));
    }

    get length(): number {
      return native.tableLength(own("table", this));
    }

    grow(count: unknown, ...value: unknown[]): number {
      return native.growTable(
        own("table", this),
        toUnsigned(count, "WebAssembly.Table.grow()", "Argument 0"),
        ...value,
      );
    }

    set(index: unknown, ...value: unknown[]): void {
      native.setElement(own("table", this), toUnsigned(index, "WebAssembly.Table.set()", "Argument 0"), ...value);
    }

    get(index: unknown): unknown {
      return native.getElement(own("table", this), toUnsigned(index, "WebAssembly.Table.get()", "Argument 0"));
    }
  }

  class Global {
    constructor(descriptor: unknown, initial: unknown = undefined) {
      const caller = "WebAssembly.Global()";
      if (!isObject(descriptor)) throw new TypeError(`${caller}: Argument 0 must be a global descriptor`);
      const isMutable = Boolean(descriptor.mutable);
      const type = `${descriptor.value}`;
      if (!VALUE_TYPES.includes(type))
        throw new TypeError(`${caller}: Descriptor property 'value' must be a WebAssembly type`);
      const given = initial === undefined && type !== "externref" ? [] : [initial];
      handles.global.set(this, native.newGlobal(type as ValueType, isMutable, ...given));
    }

    valueOf(): unknown {
      return native.getGlobal(own("global", this));
    }

    get value(): unknown {
      return native.getGlobal(own("global", this));
    }

    set value(value: unknown) {
      native.setGlobal(own("global", this), value);
    }
  }

  const classes = { memory: Memory, table: Table, global: Global };
  return {
    classes,
    handleOf: (kind: ItemKind, value: unknown): ItemHandle | undefined => handles[kind].get(value as object),
    wrap(kind: ItemKind, handle: ItemHandle): object {
      const item = Object.create(classes[kind].prototype);
      handles[kind].set(item, handle);
      return item;
    },
  };
}
