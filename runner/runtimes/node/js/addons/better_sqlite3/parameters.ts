// Binds arguments to a statement's parameters, by better-sqlite3's rules.

import { type Statement, Status, sqlite } from "../../bindings/sqlite/native.ts";
import { fitsInt64 } from "../../bindings/sqlite/values.ts";
import { toBytes } from "../../bytes.ts";

export class Parameters {
  readonly #statement: Statement;
  readonly #anonymous: number[] = [];
  readonly #named: [name: string, index: number][] = [];

  constructor(statement: Statement) {
    this.#statement = statement;
    sqlite.parameterNames(statement).forEach((name, position) => {
      if (name === null) this.#anonymous.push(position + 1);
      else this.#named.push([name.slice(1), position + 1]);
    });
  }

  /** Each is a value, an array of values, or the one object of named values. */
  bind(given: unknown[]): void {
    let count = 0;
    let hasNamed = false;
    for (let position = 0; position < given.length; position++) {
      const argument = given[position];
      if (!isContainer(argument)) {
        this.#bindOne(this.#anonymous[count++], argument);
      } else if (Array.isArray(argument)) {
        for (let index = 0; index < argument.length; index++) this.#bindOne(this.#anonymous[count++], argument[index]);
      } else if (isPlain(argument)) {
        if (hasNamed) throw new TypeError("You cannot specify named parameters in two different objects");
        hasNamed = true;
        this.#bindNamed(argument as Record<string, unknown>);
      } else if (this.#named.length > 0) {
        throw new TypeError("Named parameters can only be passed within plain objects");
      } else {
        throw failure(Status.Unbindable);
      }
    }
    if (!hasNamed && this.#named.length > 0) throw new TypeError("Missing named parameters");
    if (count < this.#anonymous.length) throw new RangeError("Too few parameter values were provided");
  }

  #bindNamed(values: Record<string, unknown>): void {
    for (const [name, index] of this.#named) {
      if (!Object.hasOwn(values, name)) throw new RangeError(`Missing named parameter "${name}"`);
      this.#bindOne(index, values[name]);
    }
  }

  /** No parameter has the index 0. */
  #bindOne(index: number = 0, value: unknown = null): void {
    if (typeof value === "bigint" && !fitsInt64(value)) throw failure(Status.TooBig);
    let status = sqlite.bind(this.#statement, index, value);
    if (status === Status.Unbindable && ArrayBuffer.isView(value))
      status = sqlite.bind(this.#statement, index, toBytes(value));
    if (status !== Status.Ok) throw failure(status);
  }
}

function isContainer(value: unknown): value is object {
  return typeof value === "function" || (typeof value === "object" && value !== null && !ArrayBuffer.isView(value));
}

/** It may be of another context. */
function isPlain(object: object): boolean {
  const prototype = Object.getPrototypeOf(object);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function failure(status: Status): Error {
  switch (status) {
    case Status.Unbindable:
      return new TypeError("SQLite3 can only bind numbers, strings, bigints, buffers, and null");
    case Status.TooBig:
      return new RangeError("The bound string, buffer, or bigint is too big");
    case Status.Range:
      return new RangeError("Too many parameter values were provided");
    case Status.NoMemory:
      return new Error("Out of memory");
    default:
      return new Error("An unexpected error occured while trying to bind parameters");
  }
}
