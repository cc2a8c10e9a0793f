// What better-sqlite3 keeps for a connection, and the rules on when it may be used.

import { type Connection, type Dialect, Integers, type Statement, sqlite } from "../../bindings/sqlite/native.ts";

/** What a function or a table is given in place of 0 or 1, to go by the connection's setting. */
const INHERITED = 2;

export class State {
  readonly connection: Connection;
  readonly dialect: Dialect;
  readonly logger: Function | null;
  /** To be called when it closes. */
  readonly cleanups = new Set<() => void>();
  isOpen = true;
  /** Whether SQLite is at work, so that a callback must not use the connection. */
  isBusy = false;
  isUnsafe = false;
  hasSafeIntegers = false;
  iterators = 0;

  constructor(connection: Connection, dialect: Dialect, logger: Function | null) {
    this.connection = connection;
    this.dialect = dialect;
    this.logger = logger;
  }

  requireOpen(): this {
    if (!this.isOpen) throw new TypeError("The database connection is not open");
    return this;
  }

  requireNotBusy(): this {
    if (this.isBusy) throw busy();
    return this;
  }

  /** Open, and with neither a query nor an iterator under way. */
  requireIdle(): this {
    if (this.requireOpen().requireNotBusy().iterators > 0) throw busy();
    return this;
  }

  requireWritable(): this {
    if (this.iterators > 0 && !this.isUnsafe) throw busy();
    return this;
  }

  /** One that `isOfScript` is logged without what parts it from the one before. */
  log(statement: Statement, isOfScript: boolean = false): void {
    const { logger } = this;
    if (!logger) return;
    const sql = sqlite.expandedSql(statement) ?? sqlite.sourceSql(statement);
    logger(isOfScript ? sql.replace(/^[\t-\r ;]+/, "") : sql);
  }

  integersFor(safeIntegers: number): Integers {
    return (safeIntegers === INHERITED ? this.hasSafeIntegers : safeIntegers) ? Integers.Big : Integers.Rounded;
  }
}

/** The argument of a method that turns something on, unless it is given `false`. */
export function toggle(given: unknown[]): boolean {
  if (given.length === 0) return true;
  if (typeof given[0] !== "boolean") throw new TypeError("Expected first argument to be a boolean");
  return given[0];
}

export function requireString(value: unknown): string {
  if (typeof value !== "string") throw new TypeError("Expected first argument to be a string");
  return value;
}

export function defineFrozen(object: object, properties: Record<string, unknown>): void {
  for (const name in properties) Object.defineProperty(object, name, { value: properties[name], enumerable: true });
}

function busy(): TypeError {
  return new TypeError("This database connection is busy executing a query");
}
