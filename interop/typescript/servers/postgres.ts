// A real PostgreSQL on loopback, with one user, `tea`. Its programs must be on the PATH.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

const READY = "ready to accept connections";

/** It refuses to run as root, which we seem to be in this namespace. */
export const AS_USER: string[] = ["--user", "--map-user=nobody"];

/** Makes a database within `folder`, and returns its path. */
export function createDatabase(folder: string, password: string): string {
  const passwordFile = join(folder, "password");
  const database = join(folder, "database");
  writeFileSync(passwordFile, password);
  execFileSync("unshare", [...AS_USER, "initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--username=tea", "--auth=scram-sha-256", `--pwfile=${passwordFile}`, database]);
  return database;
}

/** Keeps its files in `folder`. Returns what stops it. */
export async function startPostgres(folder: string, password: string): Promise<() => Promise<void>> {
  const database = createDatabase(folder, password);
  const server = spawn("unshare", [...AS_USER, "postgres", "-D", database, "-k", "", "-h", "127.0.0.1"], { stdio: ["ignore", "ignore", "pipe"] });
  let log = "";
  for await (const line of createInterface({ input: server.stderr })) {
    log += `${line}\n`;
    if (line.includes(READY)) break;
  }
  assert.ok(log.includes(READY), log);
  server.stderr.resume();
  return async () => {
    server.kill("SIGINT");
    await once(server, "exit");
  };
}
