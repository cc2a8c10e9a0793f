// `DatabaseSync`.

import { unsupported } from "../../errors.ts";
import { ownGetters } from "./classes.ts";
import {
  DIALECT,
  type Options,
  invalidState,
  invalidValue,
  isUint8Array,
  mustBe,
  option,
  optional,
  outOfRange,
  required,
  toPath,
} from "./errors.ts";
import { addAggregate, addFunction, setAuthorizer } from "./functions.ts";
import { readLimits, viewLimits } from "./limits.ts";
import { type Connection, Open, Setting, sqlite } from "./native.ts";
import { DEFAULT_MANNER, Query, readManner } from "./query.ts";
import { Session, applyChangeset } from "./session.ts";
import { StatementSync } from "./statement.ts";
import { SQLTagStore } from "./tag_store.ts";
import { isInt32 } from "./values.ts";

const DEFAULT_TAG_STORE_SIZE = 1000;

/** Throws unless the database is open. */
export let connectionOf: (database: object) => Connection;

export class DatabaseSync {
  static readonly #getters = ownGetters<DatabaseSync>({
    isOpen: (database) => database.#opened !== undefined,
    isTransaction: (database) => sqlite.isInTransaction(database.#connection()),
    limits: (database) => (database.#limits ??= viewLimits(() => database.#connection())),
  });

  static {
    connectionOf = (database) => {
      if (!(#opened in database)) throw mustBe("sourceDb", "a DatabaseSync");
      return database.#connection();
    };
  }

  readonly #path: string | Uint8Array;
  readonly #settings: ReturnType<typeof readSettings>;
  #opened: Connection | undefined;
  #loadsExtensions: boolean;
  #limits: object | undefined;

  constructor(path: unknown, ...rest: unknown[]) {
    this.#path = toPath(path);
    this.#settings = readSettings(rest.length > 0 ? required("options", rest[0], "object") : {});
    this.#loadsExtensions = this.#settings.allowsExtensions;
    Object.defineProperties(this, DatabaseSync.#getters);
    Reflect.set(this, Symbol.for("sqlite-type"), "node:sqlite");
    if (this.#settings.opensAtOnce) this.#open();
  }

  open(): void {
    this.#open();
  }

  close(): void {
    sqlite.close(this.#connection());
    this.#opened = undefined;
  }

  [Symbol.dispose](): void {
    if (this.#opened) this.close();
  }

  prepare(sql: unknown, options: unknown): StatementSync {
    const connection = this.#connection();
    const text = required("sql", sql, "string");
    const { manner } = this.#settings;
    return new StatementSync(
      new Query(
        connection,
        text,
        options === undefined ? { ...manner } : readManner(required("options", options, "object"), manner),
      ),
    );
  }

  exec(sql: unknown): void {
    sqlite.execute(this.#connection(), required("sql", sql, "string"), undefined);
  }

  function(name: unknown, ...rest: unknown[]): void {
    const [options, callback] = rest.length < 2 ? [{}, rest[0]] : rest;
    addFunction(this.#connection(), required("name", name, "string"), required("options", options, "object"), callback);
  }

  createTagStore(size: unknown = DEFAULT_TAG_STORE_SIZE): SQLTagStore {
    this.#connection();
    if (typeof size !== "number") throw mustBe("maxSize", "a positive integer");
    if (!isInt32(size) || size <= 0) throw outOfRange('The "maxSize" argument must be a positive integer.');
    return new SQLTagStore(
      { database: this, manner: this.#settings.manner, connection: () => this.#connection() },
      size,
    );
  }

  location(schema: unknown): string | null {
    return sqlite.fileName(this.#connection(), optional("dbName", schema, "string") ?? "main") || null;
  }

  aggregate(name: unknown, options: unknown): void {
    addAggregate(this.#connection(), required("name", name, "string"), required("options", options, "object"));
  }

  createSession(...rest: unknown[]): Session {
    return new Session(() => this.#connection(), rest.length > 0 ? required("options", rest[0], "object") : {});
  }

  applyChangeset(changeset: unknown, options: unknown): boolean {
    return applyChangeset(this.#connection(), changeset, options);
  }

  enableLoadExtension(given: unknown): void {
    this.#connection();
    const isOn = required("allow", given, "boolean");
    if (isOn && !this.#settings.allowsExtensions)
      throw invalidState("Cannot enable extension loading because it was disabled at database creation.");
    this.#loadsExtensions = isOn;
  }

  enableDefensive(isOn: unknown): void {
    sqlite.configure(this.#connection(), Setting.Defensive, required("active", isOn, "boolean"));
  }

  loadExtension(path: unknown): never {
    this.#connection();
    if (!this.#loadsExtensions) throw invalidState("extension loading is not allowed");
    throw unsupported(`the native SQLite extension ${required("path", path, "string")}`);
  }

  serialize(schema: unknown): Uint8Array {
    return sqlite.serialize(this.#connection(), optional("dbName", schema, "string") ?? "main");
  }

  deserialize(image: unknown, options: unknown): void {
    const connection = this.#connection();
    if (!isUint8Array(image)) throw mustBe("buffer", "a Uint8Array");
    if (image.length === 0) throw invalidValue('The "buffer" argument must not be empty.');
    const schema = option(optional("options", options, "object") ?? {}, "dbName", "string");
    sqlite.deserialize(connection, schema ?? "main", image, false);
  }

  setAuthorizer(callback: unknown): void {
    setAuthorizer(this.#connection(), callback);
  }

  #connection(): Connection {
    if (!this.#opened) throw invalidState("database is not open");
    return this.#opened;
  }

  #open(): void {
    if (this.#opened) throw invalidState("database is already open");
    const { isReadOnly, hasForeignKeys, takesDoubleQuotes, isDefensive, timeout, limits } = this.#settings;
    const connection = sqlite.open(
      this.#path,
      Open.Uri | (isReadOnly ? Open.ReadOnly : Open.ReadWrite | Open.Create),
      DIALECT,
    );
    sqlite.configure(connection, Setting.DoubleQuotesInQueries, takesDoubleQuotes);
    sqlite.configure(connection, Setting.DoubleQuotesInSchemas, takesDoubleQuotes);
    sqlite.configure(connection, Setting.ForeignKeys, hasForeignKeys);
    sqlite.configure(connection, Setting.Defensive, isDefensive);
    sqlite.setBusyTimeout(connection, timeout);
    limits.forEach((value, which) => sqlite.limit(connection, which, value));
    this.#opened = connection;
  }
}

function readSettings(options: Options) {
  return {
    opensAtOnce: option(options, "open", "boolean") ?? true,
    isReadOnly: option(options, "readOnly", "boolean") ?? false,
    hasForeignKeys: option(options, "enableForeignKeyConstraints", "boolean") ?? true,
    takesDoubleQuotes: option(options, "enableDoubleQuotedStringLiterals", "boolean") ?? false,
    allowsExtensions: option(options, "allowExtension", "boolean") ?? false,
    timeout: option(options, "timeout", "integer") ?? 0,
    manner: readManner(options, DEFAULT_MANNER),
    isDefensive: option(options, "defensive", "boolean") ?? true,
    limits: readLimits(options),
  };
}
