// The addon's `Backup`, which the package drives.

import { type Connection, type Backup as Handle, Open, Status, sqlite } from "../../bindings/sqlite/native.ts";
import { library } from "../../library.ts";
import { State, defineFrozen } from "./state.ts";

export class Backup {
  readonly #state: State;
  readonly #target: Connection;
  readonly #handle: Handle;
  /** Whether the file is ours to delete, since it is new and not yet whole. */
  #isDisposable: boolean;
  readonly #cleanup = () => void this.close();

  constructor(state: State, database: object, schema: string, path: string, isNewFile: boolean) {
    if (!(state instanceof State)) throw new TypeError("Disabled constructor");
    this.#state = state;
    this.#target = sqlite.open(path, Open.ReadWrite | Open.Create, state.dialect);
    this.#handle = sqlite.startBackup(state.connection, schema, this.#target, "main");
    this.#isDisposable = isNewFile;
    state.cleanups.add(this.#cleanup);
    defineFrozen(this, { database });
  }

  transfer(pages: number): { totalPages: number; remainingPages: number } {
    const { dialect } = this.#state.requireOpen();
    const [extended, totalPages, remainingPages] = sqlite.stepBackup(this.#handle, pages);
    const status = extended & 0xff;
    if (status === Status.Done) this.#isDisposable = false;
    else if (status !== Status.Ok && status !== Status.Busy) throw dialect.error(status, sqlite.describeStatus(status));
    return { totalPages, remainingPages };
  }

  close(): this {
    if (!this.#state.cleanups.delete(this.#cleanup)) return this;
    const path = sqlite.fileName(this.#target, "main");
    sqlite.close(this.#target);
    if (this.#isDisposable && path) library("fs").rmSync(path, { force: true });
    return this;
  }
}
