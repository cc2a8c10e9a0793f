// `internalBinding("sqlite")`, which is the whole of `node:sqlite`.

import { backup } from "./backup.ts";
import { publish } from "./classes.ts";
import { CONSTANTS } from "./constants.ts";
import { DatabaseSync } from "./database.ts";
import { startSqlite } from "./native.ts";
import { Session } from "./session.ts";
import { StatementSync, StatementSyncIterator } from "./statement.ts";
import { SQLTagStore } from "./tag_store.ts";

export default function createBinding(): object {
  startSqlite();
  publish("StatementSyncIterator", StatementSyncIterator);
  publish("SQLTagStore", SQLTagStore);
  const constants = Object.entries(CONSTANTS).map(([name, value]) => [name, { value, enumerable: true }]);
  return {
    DatabaseSync: publish("DatabaseSync", DatabaseSync, true),
    StatementSync: publish("StatementSync", StatementSync),
    Session: publish("Session", Session),
    constants: Object.defineProperties({}, Object.fromEntries(constants)),
    backup: Object.defineProperty(backup, "name", { value: "backup" }),
  };
}
