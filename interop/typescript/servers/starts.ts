// How soon each tested server gives its first result, and how much disk they all take.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { median } from "./checking.js";
import { guestName, imported, type Runner } from "./importing.js";
import { nameOf, nativeFolder, registryOf, type Server } from "./server.js";
import { converse, natively, type Transcript } from "./session.js";
import type { Known } from "./table.js";

const ROUNDS = 3;

/** In milliseconds. */
export interface Starts {
  server: Server;
  ours: number;
  native: number;
}

export async function timeStarts(server: Server, known: Known, runner: Runner): Promise<Starts> {
  const [tool, , expected] = server.calls[0];
  const contenders = [imported(server, runner), natively(server, known)];
  const times: number[][] = [[], []];
  // The import has been its first start. These fill its saved memory, and CPython's bytecode.
  const start = (contender: StdioServerParameters): Promise<Transcript> => {
    forgetOwnData(server, runner);
    // The later calls are not timed, but may undo what the first has done.
    return converse(server, contender);
  };
  for (const contender of [contenders[0], ...contenders]) await start(contender);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, contender] of contenders.entries()) {
      const { results, untilFirstResult } = await start(contender);
      assert.ok(JSON.stringify(results[0]).includes(expected), `${tool} said ${JSON.stringify(results[0])}`);
      times[index].push(untilFirstResult);
    }
  }
  const [ours, native] = times.map(median);
  console.error(`${nameOf(server)}: ${ours.toFixed(0)} ms against ${native.toFixed(0)} ms`);
  return { server, ours, native };
}

export function describeStarts(all: Starts[], runner: Runner): string {
  const ratio = ({ ours, native }: Starts): number => ours / native;
  const sorted = [...all].sort((a, b) => ratio(a) - ratio(b));
  const row = (work: string, { ours, native }: Omit<Starts, "server">, times: number): string =>
    `| ${work} | ${ours.toFixed(0)} ms | ${native.toFixed(0)} ms | ${times.toFixed(2)}x |`;
  const medians = (what: string, some: Starts[]): string[] => {
    const [ours, native] = [median(some.map(({ ours }) => ours)), median(some.map(({ native }) => native))];
    return some.length === 0 ? [] : [row(`Warm start, the median of ${some.length} ${what}`, { ours, native }, median(some.map(ratio)))];
  };
  const from = (registry: string): Starts[] => all.filter(({ server }) => registryOf(server) === registry);
  const one = (which: string, starts: Starts): string => row(`Warm start, ${which}: \`${nameOf(starts.server)}\``, starts, ratio(starts));
  return [
    ...medians("servers", all),
    ...medians("from npm", from("npm")),
    ...medians("from PyPI", from("pypi")),
    one("at best", sorted[0]),
    one("at worst", sorted.at(-1)!),
    describeDisk(all, runner),
  ].join("\n");
}

/** So that each start gives the same answer. Its bytecode and its saved memory stay. */
function forgetOwnData(server: Server, runner: Runner): void {
  const guests = join(runner.folders.find((flag) => flag.startsWith("--data-dir="))!.replace("--data-dir=", ""), "guests-v1");
  for (const guest of readdirSync(guests).filter((name) => name.startsWith(guestName(server)))) {
    for (const part of ["home", "layer", "tmp"]) rmSync(join(guests, guest, "own", part), { recursive: true, force: true });
  }
}

/** `runner clean` counts all that is in the runner's folders, but for the tools that build a runtime. */
function describeDisk(all: Starts[], runner: Runner): string {
  const report = execFileSync(runner.path, ["clean", "--dry-run", "--json", ...runner.folders], { encoding: "utf8" });
  const { items } = JSON.parse(report) as { items: { name: string; bytes: number }[] };
  const ours = items.filter(({ name }) => !name.endsWith("was built with")).reduce((sum, { bytes }) => sum + bytes, 0);
  // It counts a file once, however many environments uv has linked it into.
  const counted = execFileSync("du", ["--summarize", "--total", "--block-size=1", ...all.map(({ server }) => nativeFolder(server))], { encoding: "utf8" });
  const native = parseInt(counted.trim().split("\n").at(-1)!);
  const gib = (bytes: number): string => `${(bytes / 2 ** 30).toFixed(2)} GiB`;
  return `| Disk, for all of them | ${gib(ours)} | ${gib(native)} | ${(ours / native).toFixed(2)}x |`;
}
