// `backup`, which copies a database to a file over several turns of the event loop.

import { later } from "../../loop.ts";
import { connectionOf } from "./database.ts";
import { DIALECT, option, outOfRange, required, sqliteError, toPath } from "./errors.ts";
import { type Backup, Open, Status, sqlite } from "./native.ts";

const DEFAULT_RATE = 100;

/** Resolves to the number of pages. What is wrong with its arguments is thrown at once. */
export function backup(database: unknown, destination: unknown, ...rest: unknown[]): Promise<number> {
  const source = connectionOf(required("sourceDb", database, "object"));
  const path = toPath(destination);
  const options = rest.length > 0 ? required("options", rest[0], "object") : {};
  const rate = option(options, "rate", "integer") ?? DEFAULT_RATE;
  if (rate <= 0) throw outOfRange('The "options.rate" argument must be a positive integer.');
  const sourceSchema = option(options, "source", "string") ?? "main";
  const targetSchema = option(options, "target", "string") ?? "main";
  const progress = option(options, "progress", "function");
  return (async () => {
    const target = sqlite.open(path, Open.ReadWrite | Open.Create | Open.Uri, DIALECT);
    try {
      return await copy(sqlite.startBackup(source, sourceSchema, target, targetSchema), rate, progress);
    } finally {
      sqlite.close(target);
    }
  })();
}

async function copy(backup: Backup, rate: number, progress: Function | undefined): Promise<number> {
  for (;;) {
    await new Promise<void>((resolve) => later(resolve));
    const [status, totalPages, remainingPages] = sqlite.stepBackup(backup, rate);
    if (status === Status.Done) return totalPages;
    const canGoOn = status === Status.Ok || status === Status.Busy || status === Status.Locked;
    if (!canGoOn || remainingPages === 0) throw sqliteError(status);
    progress?.({ totalPages, remainingPages });
  }
}
