// How often `--tool-search` finds the right tool. queries.json is model-labelled, and nothing was tuned on it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { emptied } from "../servers/server.js";
import { CACHE_FLAG, DATA_FLAG, RUNNER, call, here, startRunner } from "./scene.js";

interface Queries {
  servers: { name: string; source: string; settings: Record<string, string[]> }[];
  queries: { query: string; kind: string; tools: string[] }[];
}

const { servers, queries }: Queries = JSON.parse(readFileSync(join(import.meta.dirname, "queries.json"), "utf8"));
const CONFIG = stringify({ guests: Object.fromEntries(servers.map(({ name, source, settings }) => [name, { path: source, ...settings }])) });

export function fetchServers(): void {
  writeFileSync(join(emptied(here()), "runner.toml"), `version = 1\n${CONFIG}`);
  execFileSync(RUNNER, ["list", `--config=${here("runner.toml")}`, CACHE_FLAG, DATA_FLAG], { stdio: ["ignore", "ignore", "inherit"] });
}

/** Returns rows of the manual's table. */
export async function measureSearch(): Promise<string[][]> {
  const runner = await startRunner(8080, CONFIG, ["--tool-search", "--require-guests"]);
  const places: { kind: string; place: number }[] = [];
  for (const { query, kind, tools } of queries) {
    const lines = (await call("runner__find_tools", { query })).split("\n").filter((line) => line.startsWith("{"));
    places.push({ kind, place: lines.findIndex((line) => tools.includes(JSON.parse(line).name)) });
  }
  await runner.stop();
  const row = (kind: string, label: string): string[] => {
    const own = places.filter((found) => found.kind === kind);
    assert.ok(own.length > 0);
    const share = (most: number): string => `${Math.round((100 * own.filter(({ place }) => place >= 0 && place < most).length) / own.length)}%`;
    return [`\`--tool-search\`, ${own.length} ${label}`, `${share(5)} among the first five, and ${share(1)} first`, ""];
  };
  return [row("keywords", "queries of a few keywords"), row("request", "requests in everyday words")];
}
