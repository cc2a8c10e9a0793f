// Every session with a published server is recorded, and must replay exactly.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Runner } from "./importing.js";
import { nameOf, type Server } from "./server.js";

export const RECORDINGS: string = join(import.meta.dirname, "recordings");

/** Unless only the servers of a quick run are tried, these are replayed many times, and in the interpreter. */
const REPEATED = ["@modelcontextprotocol/server-filesystem", "@modelcontextprotocol/server-github", "mcp-server-fetch"];
const TIMES = 100;

/** Replays what has been recorded, and deletes that. */
export function confirmReplays(server: Server, runner: Runner, isQuick: boolean): void {
  const files = readdirSync(RECORDINGS).map((name) => join(RECORDINGS, name));
  const replay = (file: string, ...flags: string[]): { digest: string; calls: unknown[]; is_cut: boolean } =>
    JSON.parse(execFileSync(runner.path, ["replay", file, "--json", ...runner.folders, ...flags], { encoding: "utf8", maxBuffer: 1 << 30 }));
  let calls = 0;
  for (const file of files) {
    const first = replay(file);
    assert.ok(!first.is_cut, `${file} is cut`);
    calls += first.calls.length;
    if (isQuick || !REPEATED.includes(nameOf(server))) continue;
    for (let time = 1; time < TIMES; time++) assert.equal(replay(file).digest, first.digest);
    assert.equal(replay(file, "--interpret", "--max-time=1h").digest, first.digest);
  }
  assert.ok(calls >= server.calls.length, `only ${calls} calls were recorded`);
  rmSync(RECORDINGS, { recursive: true });
}
