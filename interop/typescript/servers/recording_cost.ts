// What recording adds to a small call to a published server, and how large a recording is.
//
//   node recording_cost.js RUNNER FLAG...

import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { median } from "./checking.js";
import { SERVERS } from "./list.js";
import { RECORDINGS } from "./replaying.js";
import { emptied, guestOf, nameOf } from "./server.js";

const ROUNDS = 21;
const CALLS = 200;

const WORK: [server: string, tool: string, input: Record<string, unknown>][] = [
  ["@modelcontextprotocol/server-memory", "read_graph", {}],
  ["mcp-server-time", "get_current_time", { timezone: "UTC" }],
];

const [runner, ...folders] = process.argv.slice(2);

async function connect(name: string, flags: string[]): Promise<Client> {
  const guest = guestOf(SERVERS.find((server) => nameOf(server) === name)!);
  const client = new Client({ name: "runner", version: "0" });
  const args = ["serve", ...guest, "--no-prefix", ...folders, ...flags];
  await client.connect(new StdioClientTransport({ command: runner, args, stderr: "ignore" }), { timeout: 600_000 });
  return client;
}

/** In milliseconds. */
async function meanTime(client: Client, name: string, input: Record<string, unknown>): Promise<number> {
  const began = performance.now();
  for (let call = 0; call < CALLS; call++) assert.ok(!(await client.callTool({ name, arguments: input })).isError);
  return (performance.now() - began) / CALLS;
}

console.log("| Server | A small call | While it is recorded | Its recording, after 4,400 calls |\n|---|---|---|---|");
for (const [name, tool, input] of WORK) {
  // A package has its bytecode and its saved memory only from its second start on.
  for (let start = 0; start < 2; start++) {
    const client = await connect(name, []);
    await client.callTool({ name: tool, arguments: input }, undefined, { timeout: 600_000 });
    await client.close();
  }
  const clients = [await connect(name, []), await connect(name, [`--record=${emptied(RECORDINGS)}`])];
  for (const client of clients) await meanTime(client, tool, input);
  await sleep(3000);
  const times: number[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, client] of clients.entries()) times[index].push(await meanTime(client, tool, input));
  }
  for (const client of clients) await client.close();
  const [plain, recorded] = times.map(median);
  const size = statSync(join(RECORDINGS, readdirSync(RECORDINGS)[0])).size / 2 ** 20;
  console.log(`| \`${name}\` | ${plain.toFixed(2)} ms | ${recorded.toFixed(2)} ms, or ${(recorded / plain).toFixed(2)}x | ${size.toFixed(0)} MiB |`);
}
