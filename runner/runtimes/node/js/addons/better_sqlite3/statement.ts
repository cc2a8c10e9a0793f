// The addon's `Statement` and `StatementIterator`, which scripts use directly.

import { Integers, sqlite } from "../../bindings/sqlite/native.ts";
import { type Mode, Query } from "./query.ts";
import { defineFrozen, toggle } from "./state.ts";

const MAX_ITERATORS = 0xffff;

export class Statement {
  static readonly #busy: PropertyDescriptor = {
    enumerable: true,
    get(this: Statement) {
      return this.#query.state.isOpen && this.#query.isLocked;
    },
  };

  readonly #query: Query;
  declare readonly source: string;

  constructor(query: Query, source: string, database: object) {
    if (!(query instanceof Query)) throw new TypeError("Statements can only be constructed by the db.prepare() method");
    this.#query = query;
    defineFrozen(this, { reader: query.returnsData, readonly: sqlite.isReadOnly(query.handle), source, database });
    Object.defineProperty(this, "busy", Statement.#busy);
  }

  run(...values: unknown[]): object {
    this.#query.requireReady().state.requireWritable();
    return this.#query.perform(values, (query) => query.run());
  }

  get(...values: unknown[]): unknown {
    const query = this.#query.requireData().requireReady();
    return query.perform(values, (query) => query.step());
  }

  all(...values: unknown[]): unknown[] {
    const query = this.#query.requireData().requireReady();
    return query.perform(values, (query) => query.all());
  }

  iterate(...values: unknown[]): StatementIterator {
    const query = this.#query.requireData().requireReady();
    if (query.state.iterators === MAX_ITERATORS) throw new RangeError("Too many active database iterators");
    query.bind(values);
    return new StatementIterator(query, this);
  }

  bind(...values: unknown[]): this {
    const query = this.#query;
    if (query.isBound) throw new TypeError("The bind() method can only be invoked once per statement object");
    query.requireReady().bind(values);
    query.isBound = true;
    return this;
  }

  pluck(...isOn: unknown[]): this {
    return this.#setMode("pluck", isOn);
  }

  expand(...isOn: unknown[]): this {
    return this.#setMode("expand", isOn);
  }

  raw(...isOn: unknown[]): this {
    return this.#setMode("raw", isOn);
  }

  safeIntegers(...isOn: unknown[]): this {
    this.#query.requireUnlocked().integers = toggle(isOn) ? Integers.Big : Integers.Rounded;
    return this;
  }

  columns(): object[] {
    const query = this.#requireDataFor("columns");
    query.state.requireOpen().requireNotBusy();
    return sqlite
      .columns(query.handle)
      .map(([name, column, table, database, type]) => ({ name, column, table, database, type }));
  }

  toString(): string {
    const { state, isBound, handle } = this.#query;
    return (state.isOpen && isBound ? sqlite.expandedSql(handle) : null) ?? this.source;
  }

  #setMode(mode: Mode, isOn: unknown[]): this {
    const query = this.#requireDataFor(mode).requireUnlocked();
    if (toggle(isOn)) query.mode = mode;
    else if (query.mode === mode) query.mode = "flat";
    return this;
  }

  #requireDataFor(method: string): Query {
    if (!this.#query.returnsData) throw new TypeError(`The ${method}() method is only for statements that return data`);
    return this.#query;
  }
}

export class StatementIterator {
  readonly #query: Query;
  #isAlive = true;
  #hasLogged = false;

  constructor(query: Query, statement: Statement) {
    if (!(query instanceof Query)) throw new TypeError("Disabled constructor");
    this.#query = query;
    query.isLocked = true;
    query.state.iterators++;
    defineFrozen(this, { statement });
  }

  next(): IteratorResult<unknown> {
    const state = this.#query.state.requireNotBusy();
    if (!this.#isAlive) return { value: undefined, done: true };
    let value: unknown;
    state.isBusy = true;
    try {
      if (!this.#hasLogged) state.log(this.#query.handle);
      this.#hasLogged = true;
      value = this.#query.step();
    } finally {
      state.isBusy = false;
      if (value === undefined) this.#end();
    }
    return { value, done: value === undefined } as IteratorResult<unknown>;
  }

  return(): IteratorResult<unknown> {
    this.#query.state.requireNotBusy();
    if (this.#isAlive) this.#end();
    return { value: undefined, done: true };
  }

  [Symbol.iterator](): this {
    return this;
  }

  #end(): void {
    this.#isAlive = false;
    this.#query.isLocked = false;
    this.#query.state.iterators--;
    this.#query.stop();
  }
}
