// A prepared statement as better-sqlite3 runs it, for its `Statement` and its iterator.

import { type Column, Integers, Shape, type Statement, sqlite } from "../../bindings/sqlite/native.ts";
import { Parameters } from "./parameters.ts";
import type { State } from "./state.ts";

export type Mode = "flat" | "pluck" | "expand" | "raw";

const SHAPES = { flat: Shape.Object, pluck: Shape.FirstColumn, expand: Shape.Array, raw: Shape.Array };

const PERSISTENT = 1;

/** What may follow the one statement. */
const SKIPPED = /[\t-\r ;]+|--[^\n]*|\/\*[^]*?(?:\*\/|$)/g;

export class Query {
  readonly state: State;
  readonly handle: Statement;
  readonly returnsData: boolean;
  readonly #parameters: Parameters;
  mode: Mode = "flat";
  integers: Integers;
  /** Whether its parameters are bound for good. */
  isBound = false;
  /** Whether an iterator is using it. */
  isLocked = false;

  constructor(state: State, sql: string, isPragma: boolean) {
    const [handle, rest] = sqlite.prepare(state.connection, sql, isPragma ? 0 : PERSISTENT);
    if (!handle) throw new RangeError("The supplied SQL string contains no statements");
    if (rest && rest.replace(SKIPPED, ""))
      throw new RangeError("The supplied SQL string contains more than one statement");
    this.state = state;
    this.handle = handle;
    this.returnsData = isPragma || sqlite.columns(handle).length > 0;
    this.#parameters = new Parameters(handle);
    this.integers = state.hasSafeIntegers ? Integers.Big : Integers.Rounded;
  }

  requireData(): this {
    if (!this.returnsData) throw new TypeError("This statement does not return data. Use run() instead");
    return this;
  }

  requireUnlocked(): this {
    this.state.requireNotBusy();
    if (this.isLocked) throw new TypeError("This statement is busy executing a query");
    return this;
  }

  requireReady(): this {
    this.state.requireOpen();
    return this.requireUnlocked();
  }

  bind(values: unknown[]): void {
    if (this.isBound) {
      if (values.length > 0) throw new TypeError("This statement already has bound parameters");
      return;
    }
    try {
      this.#parameters.bind(values);
    } catch (error) {
      this.stop();
      throw error;
    }
  }

  /** Binds, logs, does `work`, and leaves the statement ready for the next time. */
  perform<T>(values: unknown[], work: (query: Query) => T): T {
    this.bind(values);
    const { state } = this;
    state.isBusy = true;
    try {
      state.log(this.handle);
      return work(this);
    } finally {
      state.isBusy = false;
      this.stop();
    }
  }

  run(): object {
    const outcome = sqlite.run(this.handle, this.integers, true);
    if (this.integers === Integers.Big) outcome.changes = Number(outcome.changes);
    return outcome;
  }

  step(): unknown {
    const row = sqlite.step(this.handle, this.integers, SHAPES[this.mode]);
    return this.mode === "expand" && row ? expand(row as unknown[], sqlite.columns(this.handle)) : row;
  }

  all(): unknown[] {
    const rows = sqlite.all(this.handle, this.integers, SHAPES[this.mode]);
    if (this.mode !== "expand") return rows;
    const columns = sqlite.columns(this.handle);
    return rows.map((row) => expand(row as unknown[], columns));
  }

  /** After `get`, the addon says nothing if a write cannot be committed here, though it is then lost. We throw. */
  stop(): void {
    sqlite.reset(this.handle, !this.isBound);
  }
}

/** Groups a row's values by their tables. */
function expand(values: unknown[], columns: Column[]): object {
  const row: Record<string, Record<string, unknown>> = {};
  columns.forEach(([name, , origin], index) => {
    const table = origin ?? "$";
    if (!Object.hasOwn(row, table))
      Object.defineProperty(row, table, { value: {}, writable: true, enumerable: true, configurable: true });
    row[table][name] = values[index];
  });
  return row;
}
