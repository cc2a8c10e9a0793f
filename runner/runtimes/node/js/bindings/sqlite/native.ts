// What our SQLite offers, to `node:sqlite` and better-sqlite3 alike. The other side of each is in sqlite/src.

import { host } from "../../host.ts";

declare const brand: unique symbol;
export type Connection = { [brand]: "connection" };
export type Statement = { [brand]: "statement" };
export type Session = { [brand]: "session" };
export type Backup = { [brand]: "backup" };

/** A number is stored as a float. A `bigint` must fit in 64 bits. */
export type SqlValue = null | number | bigint | string | Uint8Array;

/** How integers are read. */
export const enum Integers {
  Rounded,
  /** As numbers, and one that would be rounded is an error. */
  Exact,
  Big,
}

export const enum Shape {
  Object,
  Array,
  FirstColumn,
}

export const enum Status {
  /** Not one of SQLite's: it has no such type. */
  Unbindable = -1,
  Ok = 0,
  Error = 1,
  Abort = 4,
  Busy = 5,
  Locked = 6,
  NoMemory = 7,
  TooBig = 18,
  Range = 25,
  Done = 101,
}

export const enum Open {
  ReadOnly = 0x1,
  ReadWrite = 0x2,
  Create = 0x4,
  Uri = 0x40,
}

export const enum Setting {
  ForeignKeys = 1002,
  Defensive = 1010,
  DoubleQuotesInQueries = 1013,
  DoubleQuotesInSchemas = 1014,
}

export const enum FunctionFlag {
  Deterministic = 0x800,
  DirectOnly = 0x80000,
}

/** How a connection's rows and errors look. */
export interface Dialect {
  rowPrototype: object | null;
  blobPrototype?: object;
  error(extendedStatus: number, message: string): Error;
  /** For what has ended, or is in use by a call further up. */
  misuse(message: string): Error;
  inexact?(integer: string): Error;
}

/** A function that returns an `Error` fails the statement with SQLite's error, which has that message. */
export interface ScalarFunction {
  integers: Integers;
  call(...values: SqlValue[]): SqlValue | Error;
}

/** A group's number may be used again after `start`, even if it was never finished. */
export interface Aggregate {
  integers: Integers;
  start(group: number): void;
  step(group: number, ...values: SqlValue[]): void;
  inverse?(group: number, ...values: SqlValue[]): void;
  value(group: number): SqlValue | Error;
  finish(group: number): SqlValue | Error;
}

export interface VirtualTable {
  sql: string;
  isDirectOnly: boolean;
  integers: Integers;
  /** Gives a number for `scan`, and which constraints' values it takes. Gives nothing if these will not do. */
  plan(
    constraints: [column: number, operator: number, isUsable: boolean][],
  ): [plan: number, taken: number[]] | undefined;
  scan(plan: number, values: SqlValue[]): { next(): boolean; column(index: number): SqlValue };
}

export type Column = [
  name: string,
  column: string | null,
  table: string | null,
  database: string | null,
  type: string | null,
];

/** What a callback throws is thrown from the call that led to it. */
export interface Sqlite {
  describeStatus(status: number): string;

  open(path: string | Uint8Array, flags: number, dialect: Dialect): Connection;
  /** Ends its statements, sessions and backups too. */
  close(connection: Connection): void;
  configure(connection: Connection, setting: Setting, isOn: boolean): void;
  /** Returns what it was. A negative value leaves it so. */
  limit(connection: Connection, which: number, value: number): number;
  setBusyTimeout(connection: Connection, milliseconds: number): void;
  isInTransaction(connection: Connection): boolean;
  fileName(connection: Connection, schema: string): string | null;
  serialize(connection: Connection, schema: string): Uint8Array;
  /** Ends its statements. */
  deserialize(connection: Connection, schema: string, image: Uint8Array, isReadOnly: boolean): void;

  /** Each also ends when it is collected. */
  release(resource: Statement | Session | Backup): void;
  isAlive(resource: Statement | Session | Backup): boolean;

  execute(connection: Connection, sql: string, log: ((statement: Statement) => void) | undefined): void;
  prepare(connection: Connection, sql: string, flags: number): [first: Statement | undefined, rest: string];
  parameterNames(statement: Statement): (string | null)[];
  columns(statement: Statement): Column[];
  isReadOnly(statement: Statement): boolean;
  sourceSql(statement: Statement): string;
  /** It is `null` if it would be too long. */
  expandedSql(statement: Statement): string | null;
  /** Parameters count from 1. */
  bind(statement: Statement, index: number, value: unknown): Status;
  reset(statement: Statement, clearsBindings: boolean): void;
  /** Without `countsOwn`, a statement that changes nothing gives the changes of the last that did. */
  run(
    statement: Statement,
    integers: Integers,
    countsOwn: boolean,
  ): { changes: number | bigint; lastInsertRowid: number | bigint };
  /** Gives `undefined` after the last row. */
  step(statement: Statement, integers: Integers, shape: Shape): unknown;
  all(statement: Statement, integers: Integers, shape: Shape): unknown[];

  addFunction(connection: Connection, name: string, arity: number, flags: number, definition: ScalarFunction): void;
  addAggregate(connection: Connection, name: string, arity: number, flags: number, definition: Aggregate): void;
  setAuthorizer(
    connection: Connection,
    authorizer: { authorize(action: number, ...details: (string | null)[]): number } | undefined,
  ): void;
  addTableModule(
    connection: Connection,
    name: string,
    isEponymous: boolean,
    module: { connect(...words: string[]): VirtualTable },
  ): void;

  startSession(connection: Connection, schema: string, table: string | undefined): Session;
  changeset(session: Session, isPatchset: boolean): Uint8Array;
  applyChangeset(
    connection: Connection,
    changeset: Uint8Array,
    judge: { filter(table: string): boolean; resolve(conflict: number): number },
  ): Status;

  startBackup(source: Connection, sourceSchema: string, target: Connection, targetSchema: string): Backup;
  stepBackup(backup: Backup, pages: number): [status: number, total: number, remaining: number];
}

/** It is there once `startSqlite` has been called. */
export let sqlite: Sqlite;

export function startSqlite(): void {
  sqlite ??= host.createSqlite();
}
