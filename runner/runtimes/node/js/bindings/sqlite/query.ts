// A prepared statement as `node:sqlite` runs it, for `StatementSync` and for tagged templates.

import { type Bytes, toBytes } from "../../bytes.ts";
import { library } from "../../library.ts";
import { type Options, invalidState, invalidType, invalidValue, isObject, option, sqliteError } from "./errors.ts";
import { type Connection, Integers, Shape, type Statement, Status, sqlite } from "./native.ts";
import { fitsInt64 } from "./values.ts";

export interface Manner {
  readBigInts: boolean;
  returnArrays: boolean;
  allowBareNamedParameters: boolean;
  allowUnknownNamedParameters: boolean;
}

export const DEFAULT_MANNER: Manner = {
  readBigInts: false,
  returnArrays: false,
  allowBareNamedParameters: true,
  allowUnknownNamedParameters: false,
};

export function readManner(options: Options, defaults: Manner): Manner {
  const manner = { ...defaults };
  for (const name of Object.keys(manner) as (keyof Manner)[])
    manner[name] = option(options, name, "boolean") ?? manner[name];
  return manner;
}

/** The bytes of a view or a buffer. */
export function toBlob(value: unknown): Uint8Array | undefined {
  const isBytes = ArrayBuffer.isView(value) || library("internal/util/types").isAnyArrayBuffer(value);
  return isBytes ? toBytes(value as Bytes) : undefined;
}

export class Query {
  readonly handle: Statement;
  readonly manner: Manner;
  readonly names: (string | null)[];
  /** How often it has been started, by which an iterator knows that it has lost its place. */
  starts = 0;
  #fullNames: Map<string, string> | undefined;

  constructor(connection: Connection, sql: string, manner: Manner) {
    const [handle] = sqlite.prepare(connection, sql, 0);
    if (!handle) throw invalidValue("The SQL query contains no statements.");
    this.handle = handle;
    this.manner = manner;
    this.names = sqlite.parameterNames(handle);
  }

  requireAlive(): this {
    if (!sqlite.isAlive(this.handle)) throw invalidState("statement has been finalized");
    return this;
  }

  restart(): this {
    this.requireAlive().starts++;
    sqlite.reset(this.handle, true);
    return this;
  }

  /** The first may be an object of named parameters. */
  bindAll(values: unknown[]): this {
    const hasNamed = isObject(values[0]) && !toBlob(values[0]);
    if (hasNamed) this.#bindNamed(values[0] as Options);
    let index = 0;
    for (let position = hasNamed ? 1 : 0; position < values.length; position++) {
      while ((this.names[index]?.[0] ?? "?") !== "?") index++;
      this.bind(++index, values[position]);
    }
    return this;
  }

  bind(index: number, value: unknown): void {
    if (typeof value === "boolean") value = BigInt(value);
    else if (typeof value === "bigint" && !fitsInt64(value)) throw invalidValue("BigInt value is too large to bind.");
    let status = sqlite.bind(this.handle, index, value);
    if (status === Status.Unbindable) status = sqlite.bind(this.handle, index, toBlob(value));
    if (status === Status.Unbindable) throw invalidType(`Provided value cannot be bound to SQLite parameter ${index}.`);
    if (status !== Status.Ok) throw sqliteError(status);
  }

  run(): object {
    return sqlite.run(this.handle, this.manner.readBigInts ? Integers.Big : Integers.Rounded, false);
  }

  get(): unknown {
    try {
      return this.step();
    } finally {
      this.stop();
    }
  }

  all(): unknown[] {
    try {
      return sqlite.all(this.handle, this.#integers, this.#shape);
    } finally {
      this.stop();
    }
  }

  step(): unknown {
    return sqlite.step(this.handle, this.#integers, this.#shape);
  }

  /** Node.js says nothing if a write cannot be committed at this point, though it is then lost. We throw. */
  stop(): void {
    sqlite.reset(this.handle, false);
  }

  get #integers(): Integers {
    return this.manner.readBigInts ? Integers.Big : Integers.Exact;
  }

  get #shape(): Shape {
    return this.manner.returnArrays ? Shape.Array : Shape.Object;
  }

  #bindNamed(values: Options): void {
    const keys = Object.keys(values);
    const fullNames = this.manner.allowBareNamedParameters ? (this.#fullNames ??= this.#findFullNames()) : undefined;
    for (const key of keys) {
      const index = this.names.indexOf(key) + 1 || this.names.indexOf(fullNames?.get(key) ?? key) + 1;
      if (index > 0) this.bind(index, values[key]);
      else if (!this.manner.allowUnknownNamedParameters) throw invalidState(`Unknown named parameter '${key}'`);
    }
  }

  #findFullNames(): Map<string, string> {
    const fullNames = new Map<string, string>();
    for (const name of this.names) {
      if (name === null) continue;
      const bare = name.slice(1);
      const other = fullNames.get(bare);
      if (other)
        throw invalidState(
          `Cannot create bare named parameter '${bare}' because of conflicting names '${other}' and '${name}'.`,
        );
      fullNames.set(bare, name);
    }
    return fullNames;
  }
}
