// Gives a server its grants as a user would: its entry goes into a client's file, and `runner import` moves it.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CERTIFICATE } from "./mock.js";
import { emptied, FILES, HOME, nameOf, registryOf, type Server } from "./server.js";
import type { Known } from "./table.js";

/** The binary, and the flags for its folders. */
export interface Runner {
  path: string;
  folders: string[];
}

/** All that the tests add to what the table proposes. Neither lets a guest reach anything more. */
const ADDED = [
  // A first start compiles the server's scripts, and the runner may be a debug build.
  "--timeout=10min",
  // The mock signs its own certificate.
  `--ca-file=${CERTIFICATE}`,
];

/** So that the runner has the time zone that native servers are given. */
const ZONE = { TZ: "UTC" };

/**
 * Fails if there is any doubt about the server, since `import` then leaves one that is not named.
 *
 * `import` needs the registry, and starts the server with its hosts granted. `proxy` takes those requests to the mock.
 */
export async function moveIn(server: Server, known: Known, runner: Runner, proxy: string): Promise<void> {
  const printed = await runImport(server, known, runner, ["--apply", ...ADDED, `--proxy=${proxy}`]);
  assert.ok(printed.includes("Moved 1 of the 1"), printed);
  for (const folder of new Set(Object.keys(server.homeFiles ?? {}).map(dirname))) {
    const config = `--config=${join(folderOf(server), "runner.toml")}`;
    await promisify(execFile)(runner.path, ["grant", guestName(server), config, `--dir-rw=${join(HOME, folder)}`, ...runner.folders], { cwd: FILES });
  }
}

/** Fails unless `import` leaves the server where it is, for the table's reason. */
export async function confirmStays(server: Server, known: Known, runner: Runner): Promise<void> {
  const printed = await runImport(server, known, runner, []);
  assert.ok(printed.includes(`stays, since ${known.cannot}.`), printed);
}

/** What the client's file says after `moveIn`, for a client whose project is `FILES`. */
export function imported(server: Server, runner: Runner): StdioServerParameters {
  const { args }: { args: string[] } = JSON.parse(readFileSync(clientFile(server), "utf8")).mcpServers[guestName(server)];
  assert.ok(args[0] === "serve", "it has not been imported");
  // The proxy was only for the import. Now the names themselves lead to the mock.
  return { command: runner.path, args: [...args, "--proxy=off"], env: server.homeFiles ? { ...ZONE, HOME } : ZONE, cwd: FILES };
}

async function runImport(server: Server, known: Known, runner: Runner, flags: string[]): Promise<string> {
  const folder = emptied(folderOf(server));
  writeFileSync(clientFile(server), JSON.stringify({ mcpServers: { [guestName(server)]: entryOf(server, known) } }));
  const places = [`--file=${clientFile(server)}`, `--config=${join(folder, "runner.toml")}`, `--artifact-dir=${join(folder, "artifacts")}`];
  const words = ["import", "--client=claude-code", ...places, ...runner.folders, ...flags];
  const { stdout } = await promisify(execFile)(runner.path, words, { cwd: FILES, env: { ...process.env, ...ZONE } });
  writeFileSync(join(folder, "import.log"), stdout);
  return stdout;
}

/** It leaves out the table's `with`, which `import` must add. */
function entryOf(server: Server, known: Known): object {
  const executable = server.bin ? ["--from", server.package.replace("@", "=="), server.bin] : [server.package];
  const [command, ...words] = registryOf(server) === "pypi" ? ["uvx", ...executable] : ["npx", "-y", server.package];
  // The table leaves the choice of a `folder` to the user, who makes it here by starting the server there.
  const cwd = known.folder ? FILES : undefined;
  return { command, args: [...words, ...(server.args ?? [])], env: server.env, cwd };
}

export function guestName(server: Server): string {
  return nameOf(server).replace("@", "").replace(/[./]/g, "-");
}

function folderOf(server: Server): string {
  return join(import.meta.dirname, "imported", guestName(server));
}

function clientFile(server: Server): string {
  return join(folderOf(server), "client.json");
}
