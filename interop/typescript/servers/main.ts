// Compares published servers in the sandbox with the same on Node.js or CPython, through the official client.
//
//   node main.js fetch|compare|starts SELECTION TABLE RUNNER FLAG...
//
// SELECTION is `all`, `npm`, `pypi`, `ci`, or part of a package's name. TABLE is the runner's table of known servers.
// `fetch` imports each server, so that it has the grants that the table proposes. `compare` and `starts` print the manual's tables.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import type { StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { confirmStays, imported, moveIn, type Runner } from "./importing.js";
import { SERVERS } from "./list.js";
import { confirmReplays, RECORDINGS } from "./replaying.js";
import {
  emptied,
  fetchForRunner,
  guestOf,
  HOME,
  hostsOf,
  installNatively,
  nameOf,
  PRIVATE_HOST,
  registryOf,
  type Server,
  versionOf,
} from "./server.js";
import { converse, mock, natively, setScene, type Transcript } from "./session.js";
import { describeStarts, type Starts, timeStarts } from "./starts.js";
import { type Known, Table } from "./table.js";

const RANDOM_ID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;

const [step, selection, tableFile, path, ...folders] = process.argv.slice(2);
const runner: Runner = { path, folders };
const table = new Table(tableFile);
const servers = SERVERS.filter(isSelected);

assert.ok(servers.length > 0, `no server matches ${selection}`);
if (step === "fetch") await fetchAll();
else if (step === "starts") await timeAll();
else await compareAll();

function isSelected(server: Server): boolean {
  if (selection === "all") return true;
  if (selection === "npm" || selection === "pypi") return registryOf(server) === selection;
  return selection === "ci" ? server.isInCi === true : server.package.includes(selection);
}

/** One server's failure fails the run, but does not stop it. */
async function forEachServer(done: string, task: (server: Server, known: Known) => Promise<void>): Promise<void> {
  for (const server of servers) {
    try {
      await task(server, table.entryFor(server));
      console.error(`${done}: ${server.package}`);
    } catch (error) {
      console.error(`FAILED: ${server.package}: ${error instanceof Error ? error.message : error}`);
      process.exitCode = 1;
    }
  }
}

async function fetchAll(): Promise<void> {
  const proxy = await mock.startAsProxy(servers.flatMap(hostsOf));
  await forEachServer("fetched", async (server, known) => {
    setScene(server);
    if (server.needs) {
      await confirmStays(server, known, runner);
      fetchForRunner(server, runner.path, runner.folders);
    } else {
      await moveIn(server, known, runner, proxy);
      installNatively(server, known.with ?? []);
    }
  });
}

async function compareAll(): Promise<void> {
  await mock.start(servers.flatMap(hostsOf), [PRIVATE_HOST]);
  const running = ["| Package | Version | Tools | Calls compared | Its API is mocked over |", "|---|---|---|---|---|"];
  const refused = ["| Package | Version | Needs |", "|---|---|---|"];
  await forEachServer("ok", async (server, known) => {
    const cells = server.needs ? await confirmRefusal(server, server.needs) : await compare(server, known);
    (server.needs ? refused : running).push(`| ${[`\`${nameOf(server)}\``, versionOf(server), ...cells].join(" | ")} |`);
  });
  const caption = "These are told what they lack, when they start or when a tool is called:";
  console.log([...running, "", caption, "", ...refused].join("\n"));
}

async function timeAll(): Promise<void> {
  await mock.start(servers.flatMap(hostsOf), [PRIVATE_HOST]);
  const starts: Starts[] = [];
  await forEachServer("timed", async (server, known) => {
    if (!server.needs) starts.push(await timeStarts(server, known, runner));
  });
  console.log(describeStarts(starts, runner));
}

/** Returns the rest of its row. */
async function compare(server: Server, known: Known): Promise<unknown[]> {
  const native = await converse(server, natively(server, known));
  // The import has loaded its source, so this run loads its bytecode.
  const entry = imported(server, runner);
  const ours = await converse(server, { ...entry, args: [...entry.args!, `--record=${emptied(RECORDINGS)}`] });
  confirmReplays(server, runner, selection === "ci");
  for (const transcript of [native, ours]) {
    const { results, requests, log } = transcript;
    for (const [index, [tool, , usual, denial]] of server.calls.entries()) {
      const expected = transcript === ours ? (denial ?? usual) : usual;
      const said = JSON.stringify(results[index]);
      const asked = requests.map(({ line }) => line).join("\n");
      assert.ok(said.includes(expected), `${tool} said ${said}\n${asked}\n${log}`);
    }
  }
  if (server.goesWithout) removeNotes(ours, `This server needs ${server.goesWithout}, which the sandbox does not have.`);
  if (server.reportsTo) removeNotes(ours, `The runner denied a request to ${server.reportsTo}:443;`);
  const steady = (value: unknown): unknown => {
    const text = JSON.stringify(value).replaceAll(HOME, "/home/guest");
    return JSON.parse(text.replace(RANDOM_ID, "").replace(server.varies ?? /^$/, ""));
  };
  assert.deepEqual(steady(ours.tools), steady(native.tools));
  const notDenied = ({ results }: Transcript): unknown[] => results.filter((_, index) => server.calls[index][3] === undefined);
  assert.deepEqual(steady(notDenied(ours)), steady(notDenied(native)));
  assert.deepEqual(steady(ours.requests), steady(native.requests));
  const schemes = new Set(ours.requests.map(({ line }) => new URL(line.split(" ")[1]).protocol.slice(0, -1).toUpperCase()));
  return [ours.tools.length, server.calls.length, [...schemes].join(", ")];
}

/** Fails unless the last text of some result starts with `note`. */
function removeNotes({ results }: Transcript, note: string): void {
  const contents = (results as { content?: { text?: string }[] }[]).map(({ content }) => content ?? []);
  const noted = contents.filter((content) => content.at(-1)?.text?.startsWith(note));
  assert.ok(noted.length > 0, `no result says: ${note}`);
  for (const content of noted) content.pop();
}

async function confirmRefusal(server: Server, need: string): Promise<unknown[]> {
  const sentence = `This server needs ${need}`;
  if (server.registry === "pypi" && server.calls.length === 0) confirmCannotStart(server, sentence);
  else await confirmTold(server, sentence);
  return [need[0].toUpperCase() + need.slice(1)];
}

async function confirmTold(server: Server, sentence: string): Promise<void> {
  const { results, log } = await converse(server, withoutGrants(server));
  const said = results.length > 0 ? JSON.stringify(results) : log;
  assert.ok(said.includes(sentence), `${said}\n${log}`);
}

/** `runner add` starts a server in the same way, but it asks the index first, and there is no network here. */
function confirmCannotStart(server: Server, sentence: string): void {
  const args = (server.args ?? []).map((arg) => `--arg=${arg}`);
  const { status, stderr } = spawnSync(runner.path, ["list", ...guestOf(server), ...args, ...runner.folders, "--timeout=10min"], { encoding: "utf8" });
  assert.notEqual(status, 0, "it started");
  assert.ok(stderr.includes(sentence) && !stderr.includes("Traceback"), stderr);
}

/** For a server that `import` will not move, and for which the table proposes nothing. */
function withoutGrants(server: Server): StdioServerParameters {
  const args = (server.args ?? []).map((arg) => `--arg=${arg}`);
  const settings = ["--no-prefix", "--timeout=10min", `--artifact-dir=${join(import.meta.dirname, "artifacts")}`];
  return { command: runner.path, args: ["serve", ...guestOf(server), ...runner.folders, ...settings, ...args] };
}
