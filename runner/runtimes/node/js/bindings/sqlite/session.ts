// `Session`, which records changes, and applying what it gives.

import { CONSTANTS } from "./constants.ts";
import { type Options, invalidState, isUint8Array, mustBe, option, optional, required, sqliteError } from "./errors.ts";
import { type Connection, type Session as Handle, Status, sqlite } from "./native.ts";
import { isInt32 } from "./values.ts";

/** SQLite fails for it, as for any answer that it does not know. */
const INVALID_ANSWER = -1;

export class Session {
  readonly #connection: () => Connection;
  readonly #handle: Handle;
  #isInUse = false;

  /** `connection` throws unless the database is open. */
  constructor(connection: () => Connection, options: Options) {
    const read = (name: string) =>
      Object.hasOwn(options, name) ? required(`options.${name}`, options[name], "string") : undefined;
    const table = read("table");
    const schema = read("db") ?? "main";
    this.#connection = connection;
    this.#handle = sqlite.startSession(connection(), schema, table || undefined);
  }

  changeset(): Uint8Array {
    return this.#write(false);
  }

  patchset(): Uint8Array {
    return this.#write(true);
  }

  close(): void {
    sqlite.release(this.#requireIdle());
  }

  [Symbol.dispose](): void {
    if (!this.#isInUse) sqlite.release(this.#handle);
  }

  #write(isPatchset: boolean): Uint8Array {
    const handle = this.#requireIdle();
    this.#isInUse = true;
    try {
      return sqlite.changeset(handle, isPatchset);
    } finally {
      this.#isInUse = false;
    }
  }

  #requireIdle(): Handle {
    this.#connection();
    if (!sqlite.isAlive(this.#handle)) throw invalidState("session is not open");
    if (this.#isInUse) throw invalidState("session is currently in use");
    return this.#handle;
  }
}

/** Returns false if it was given up at a conflict. */
export function applyChangeset(connection: Connection, changeset: unknown, given: unknown): boolean {
  if (!isUint8Array(changeset)) throw mustBe("changeset", "a Uint8Array");
  const options = optional("options", given, "object") ?? {};
  const onConflict = option(options, "onConflict", "function");
  const filter = Object.hasOwn(options, "filter") ? required("options.filter", options.filter, "function") : () => true;
  const status = sqlite.applyChangeset(connection, changeset, {
    filter: (table) => Boolean(filter(table)),
    resolve(conflict) {
      const answer = onConflict ? onConflict(conflict) : CONSTANTS.SQLITE_CHANGESET_ABORT;
      return isInt32(answer) ? answer : INVALID_ANSWER;
    },
  });
  if (status !== Status.Ok && status !== Status.Abort) throw sqliteError(status);
  return status === Status.Ok;
}
