// `StatementSync`, and its iterator.

import { withCode } from "../../errors.ts";
import { ownGetters } from "./classes.ts";
import { invalidState, required } from "./errors.ts";
import { sqlite } from "./native.ts";
import type { Query } from "./query.ts";

export class StatementSync {
  static readonly #getters = ownGetters<StatementSync>({
    sourceSQL: (statement) => sqlite.sourceSql(statement.#query.requireAlive().handle),
    expandedSQL(statement) {
      const sql = sqlite.expandedSql(statement.#query.requireAlive().handle);
      if (sql === null)
        throw withCode(new Error("Expanded SQL text would exceed configured limits"), "ERR_SQLITE_ERROR");
      return sql;
    },
  });

  readonly #query: Query;

  constructor(query: Query) {
    this.#query = query;
    Object.defineProperties(this, StatementSync.#getters);
  }

  iterate(...values: unknown[]): StatementSyncIterator {
    return new StatementSyncIterator(this.#query.restart().bindAll(values));
  }

  all(...values: unknown[]): unknown[] {
    return this.#query.restart().bindAll(values).all();
  }

  get(...values: unknown[]): unknown {
    return this.#query.restart().bindAll(values).get();
  }

  run(...values: unknown[]): object {
    return this.#query.restart().bindAll(values).run();
  }

  columns(): object[] {
    const columns = sqlite.columns(this.#query.requireAlive().handle);
    return columns.map(([name, column, table, database, type]) => ({
      __proto__: null,
      column,
      database,
      name,
      table,
      type,
    }));
  }

  setAllowBareNamedParameters(isOn: unknown): void {
    this.#query.requireAlive().manner.allowBareNamedParameters = required("allowBareNamedParameters", isOn, "boolean");
  }

  setAllowUnknownNamedParameters(isOn: unknown): void {
    this.#query.requireAlive().manner.allowUnknownNamedParameters = required("enabled", isOn, "boolean");
  }

  setReadBigInts(isOn: unknown): void {
    this.#query.requireAlive().manner.readBigInts = required("readBigInts", isOn, "boolean");
  }

  setReturnArrays(isOn: unknown): void {
    this.#query.requireAlive().manner.returnArrays = required("returnArrays", isOn, "boolean");
  }
}

export class StatementSyncIterator extends Iterator<unknown> {
  readonly #query: Query;
  readonly #start: number;
  #isDone = false;

  constructor(query: Query) {
    super();
    this.#query = query;
    this.#start = query.starts;
  }

  next(): IteratorResult<unknown> {
    const query = this.#query.requireAlive();
    if (this.#isDone) return record(true, null);
    if (query.starts !== this.#start) throw invalidState("iterator was invalidated");
    const row = query.step();
    return row === undefined ? this.#end() : record(false, row);
  }

  return(): IteratorResult<unknown> {
    return this.#end();
  }

  #end(): IteratorResult<unknown> {
    this.#query.requireAlive().stop();
    this.#isDone = true;
    return record(true, null);
  }
}

function record(done: boolean, value: unknown): IteratorResult<unknown> {
  return { __proto__: null, done, value } as IteratorResult<unknown>;
}
