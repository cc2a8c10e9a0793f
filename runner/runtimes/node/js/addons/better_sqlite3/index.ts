// Stands for `better_sqlite3.node`, the native part of better-sqlite3 11, 12 and 13, on our own SQLite.

import { type Dialect, startSqlite } from "../../bindings/sqlite/native.ts";
import { library } from "../../library.ts";
import { Backup } from "./backup.ts";
import { codeOf } from "./codes.ts";
import { Database, type Opening } from "./database.ts";
import { Statement, StatementIterator } from "./statement.ts";

type ErrorClass = new (message: string, code: string) => Error;

/** Each copy of the package needs its own, since it brings its own class of error. */
export default function createAddon(): object {
  startSqlite();
  let SqliteError: ErrorClass;
  const setErrorClass = (given: ErrorClass) => void (SqliteError = given);
  const dialect: Dialect = {
    rowPrototype: Object.prototype,
    blobPrototype: library("buffer").Buffer.prototype,
    error: (status, message) => new SqliteError(message, codeOf(status)),
    misuse: () => new TypeError("This database connection is busy executing a query"),
  };
  return {
    Database: class extends Database {
      constructor(...opening: Opening) {
        super(dialect, opening);
      }
    },
    Statement,
    StatementIterator,
    Backup,
    setErrorConstructor: setErrorClass,
    // Its name since version 13.
    initialize: setErrorClass,
  };
}
