// The addon's `Database`, which the package wraps. The package has checked most arguments.

import { type Dialect, Open, Setting, type SqlValue, sqlite } from "../../bindings/sqlite/native.ts";
import { aggregateOf } from "../../bindings/sqlite/values.ts";
import { unsupported } from "../../errors.ts";
import { Backup } from "./backup.ts";
import { type TableDefinition, flagsOf, tableOf, toResult } from "./callbacks.ts";
import { Query } from "./query.ts";
import { State, defineFrozen, requireString, toggle } from "./state.ts";
import { Statement } from "./statement.ts";

type Callback = (...values: unknown[]) => unknown;

export type Opening = [
  path: string,
  pathAsGiven: string,
  isInMemory: boolean,
  isReadOnly: boolean,
  mustExist: boolean,
  timeout: number,
  logger: Function | null,
  image: Uint8Array | null,
  descriptor?: number | null,
];

export class Database {
  readonly #state: State;

  constructor(
    dialect: Dialect,
    [path, pathAsGiven, isInMemory, isReadOnly, mustExist, timeout, logger, image, descriptor]: Opening,
  ) {
    if (typeof descriptor === "number")
      throw unsupported("better-sqlite3's opening of a file descriptor", "give it a path");
    const access = isReadOnly ? Open.ReadOnly : mustExist ? Open.ReadWrite : Open.ReadWrite | Open.Create;
    const connection = sqlite.open(path, access | (process.env.SQLITE_USE_URI === "1" ? Open.Uri : 0), dialect);
    // The addon's own SQLite is built with these three.
    sqlite.configure(connection, Setting.ForeignKeys, true);
    sqlite.configure(connection, Setting.DoubleQuotesInQueries, false);
    sqlite.configure(connection, Setting.DoubleQuotesInSchemas, false);
    sqlite.configure(connection, Setting.Defensive, true);
    sqlite.setBusyTimeout(connection, timeout);
    if (image) sqlite.deserialize(connection, "main", image, isReadOnly);
    this.#state = new State(connection, dialect, logger);
    defineFrozen(this, { memory: isInMemory, readonly: isReadOnly, name: pathAsGiven });
  }

  get open(): boolean {
    return this.#state.isOpen;
  }

  get inTransaction(): boolean {
    return this.#state.isOpen && sqlite.isInTransaction(this.#state.connection);
  }

  /** What is only explained needs no parameters. */
  prepare(sql: unknown, database: object, isPragma: boolean, isExplained: boolean = false): Statement {
    const source = requireString(sql);
    const state = this.#state.requireOpen().requireNotBusy();
    if (isPragma) state.requireWritable();
    const query = new Query(state, source, isPragma);
    query.isBound = isExplained;
    return new Statement(query, source, database);
  }

  exec(sql: unknown): void {
    const source = requireString(sql);
    const state = this.#state.requireOpen().requireNotBusy().requireWritable();
    state.isBusy = true;
    try {
      sqlite.execute(state.connection, source, state.logger ? (statement) => state.log(statement, true) : undefined);
    } finally {
      state.isBusy = false;
    }
  }

  backup(database: object, schema: string, path: string, isNewFile: boolean): Backup {
    return new Backup(this.#state.requireOpen().requireNotBusy(), database, schema, path, isNewFile);
  }

  serialize(schema: string): Uint8Array {
    return sqlite.serialize(this.#state.requireIdle().connection, schema);
  }

  function(
    callback: Callback,
    name: string,
    arity: number,
    safeIntegers: number,
    isDeterministic: boolean,
    isDirectOnly: boolean,
  ): void {
    const state = this.#state.requireIdle();
    const source = `User-defined function ${name}() returned`;
    sqlite.addFunction(state.connection, name, arity, flagsOf(isDeterministic, isDirectOnly), {
      integers: state.integersFor(safeIntegers),
      call: (...values) => toResult(callback(...values), source),
    });
  }

  aggregate(
    start: unknown,
    step: Callback,
    inverse: Callback | null,
    result: Callback | null,
    name: string,
    arity: number,
    safeIntegers: number,
    isDeterministic: boolean,
    isDirectOnly: boolean,
  ): void {
    const state = this.#state.requireIdle();
    const aggregate = aggregateOf({
      integers: state.integersFor(safeIntegers),
      start,
      step: keepingTotal(step),
      inverse: inverse ? keepingTotal(inverse) : undefined,
      result: (total) => toResult(result ? result(total) : total, `User-defined function ${name}() returned`),
    });
    sqlite.addAggregate(state.connection, name, arity, flagsOf(isDeterministic, isDirectOnly), aggregate);
  }

  table(define: (...words: string[]) => TableDefinition, name: string, isEponymous: boolean): void {
    const state = this.#state.requireIdle();
    sqlite.addTableModule(state.connection, name, isEponymous, {
      connect: (...words) => tableOf(state, name, define(...words)),
    });
  }

  loadExtension(path: unknown): never {
    const name = requireString(path);
    this.#state.requireIdle();
    throw unsupported(`the native SQLite extension ${name}`);
  }

  close(): void {
    const state = this.#state;
    if (!state.isOpen) return;
    for (const cleanup of state.requireIdle().cleanups) cleanup();
    sqlite.close(state.connection);
    state.isOpen = false;
  }

  defaultSafeIntegers(...isOn: unknown[]): void {
    this.#state.hasSafeIntegers = toggle(isOn);
  }

  unsafeMode(...isOn: unknown[]): void {
    const state = this.#state;
    state.isUnsafe = toggle(isOn);
    if (state.isOpen) sqlite.configure(state.connection, Setting.Defensive, !state.isUnsafe);
  }
}

/** A step that returns nothing has changed its total in place. */
function keepingTotal(fold: Callback) {
  return (total: unknown, ...values: SqlValue[]) => {
    const next = fold(total, ...values);
    return next === undefined ? total : next;
  };
}
