// `SQLTagStore`, which runs tagged templates and keeps the statements that were last used.

import { ownGetters } from "./classes.ts";
import { invalidType, invalidValue } from "./errors.ts";
import { type Connection, sqlite } from "./native.ts";
import { type Manner, Query } from "./query.ts";
import { StatementSyncIterator } from "./statement.ts";

interface Source {
  database: object;
  manner: Manner;
  /** Throws unless it is open. */
  connection(): Connection;
}

export class SQLTagStore {
  static readonly #getters = ownGetters<SQLTagStore>({
    capacity: (store) => store.#capacity,
    db: (store) => store.#source.database,
    size: (store) => store.#queries.size,
  });

  readonly #source: Source;
  readonly #capacity: number;
  /** The least recently used is first. */
  readonly #queries = new Map<string, Query>();

  constructor(source: Source, capacity: number) {
    this.#source = source;
    this.#capacity = capacity;
    Object.defineProperties(this, SQLTagStore.#getters);
  }

  get(parts: unknown, ...values: unknown[]): unknown {
    return this.#start(parts, values).get();
  }

  all(parts: unknown, ...values: unknown[]): unknown[] {
    return this.#start(parts, values).all();
  }

  iterate(parts: unknown, ...values: unknown[]): StatementSyncIterator {
    return new StatementSyncIterator(this.#start(parts, values));
  }

  run(parts: unknown, ...values: unknown[]): object {
    return this.#start(parts, values).run();
  }

  clear(): void {
    this.#queries.clear();
  }

  #start(parts: unknown, values: unknown[]): Query {
    const connection = this.#source.connection();
    const sql = join(parts, values.length);
    let query = this.#queries.get(sql);
    this.#queries.delete(sql);
    if (!query || !sqlite.isAlive(query.handle)) query = new Query(connection, sql, this.#source.manner);
    this.#queries.set(sql, query);
    if (this.#queries.size > this.#capacity) this.#queries.delete(this.#queries.keys().next().value!);
    query.restart();
    if (query.names.length !== values.length)
      throw invalidValue("SQLite parameters must be bound using template literal placeholders.");
    values.forEach((value, position) => query.bind(position + 1, value));
    return query;
  }
}

function join(parts: unknown, placeholders: number): string {
  if (!Array.isArray(parts)) throw invalidType("First argument must be an array of strings (template literal).");
  let sql = "";
  for (const [position, part] of parts.entries()) {
    if (typeof part !== "string") throw invalidType("Template literal parts must be strings.");
    sql += position < placeholders ? `${part}?` : part;
  }
  return sql;
}
