// Compares published servers in the sandbox with the same on Node.js or CPython, through the official client.
//
//   node main.js fetch|compare SELECTION TABLE RUNNER FLAG...
//
// SELECTION is `npm`, `pypi`, `ci`, or part of a package's name. TABLE is the runner's table of known servers.
// `fetch` imports each server, so that it has the grants that the table proposes. `compare` prints the manual's tables.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { confirmStays, imported, moveIn, type Runner } from "./importing.js";
import { SERVERS } from "./list.js";
import { CERTIFICATE, Mock, type Request } from "./mock.js";
import { confirmReplays, RECORDINGS } from "./replaying.js";
import {
  emptied,
  fetchForRunner,
  FILES,
  guestOf,
  HOME,
  hostsOf,
  installNatively,
  nameOf,
  nativeExecutable,
  PRIVATE_HOST,
  registryOf,
  type Server,
  versionOf,
} from "./server.js";
import { type Known, Table } from "./table.js";

/** All that one run of a server said, to its client and to its API. */
interface Transcript {
  tools: unknown[];
  results: unknown[];
  requests: Request[];
  log: string;
}

/** A server's first start compiles its scripts, and the runner may be a debug build. */
const PATIENCE = { timeout: 600_000 };

const RANDOM_ID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;

/** Servers go by their client's name and abilities. */
const CAPABILITIES = { elicitation: { form: {}, url: {} }, sampling: { tools: {} }, roots: {} };

const [step, selection, tableFile, path, ...folders] = process.argv.slice(2);
const runner: Runner = { path, folders };
const table = new Table(tableFile);
const servers = SERVERS.filter(isSelected);
const mock = new Mock();

assert.ok(servers.length > 0, `no server matches ${selection}`);
if (step === "fetch") await fetchAll();
else await compareAll();

function isSelected(server: Server): boolean {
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

/** Returns the rest of its row. */
async function compare(server: Server, known: Known): Promise<unknown[]> {
  const cwd = known.project || known.folder ? FILES : HOME;
  const native = await converse(server, { ...(server.registry === "pypi" ? onCPython(server) : onNode(server)), cwd });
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

function onNode(server: Server): StdioServerParameters {
  const env = { ...server.env, HOME, TZ: "UTC", NODE_EXTRA_CA_CERTS: CERTIFICATE };
  return { command: process.execPath, args: [nativeExecutable(server), ...(server.args ?? [])], env };
}

/** As in the sandbox, it finds no other program. With `node`, mcp-server-fetch would convert pages another way. */
function onCPython(server: Server): StdioServerParameters {
  const command = nativeExecutable(server);
  // Each HTTP library has its own variable.
  const trust = { SSL_CERT_FILE: CERTIFICATE, REQUESTS_CA_BUNDLE: CERTIFICATE, AWS_CA_BUNDLE: CERTIFICATE, HTTPLIB2_CA_CERTS: CERTIFICATE };
  const env = { ...server.env, ...trust, HOME, PATH: dirname(command), TZ: "UTC" };
  return { command, args: server.args, env };
}

/** For a server that `import` will not move, and for which the table proposes nothing. */
function withoutGrants(server: Server): StdioServerParameters {
  const args = (server.args ?? []).map((arg) => `--arg=${arg}`);
  const settings = ["--no-prefix", "--timeout=10min", `--artifact-dir=${join(import.meta.dirname, "artifacts")}`];
  return { command: runner.path, args: ["serve", ...guestOf(server), ...runner.folders, ...settings, ...args] };
}

/** Puts the files and the mock as each run of this server must find them. */
function setScene(server: Server): void {
  mkdirSync(join(emptied(FILES), "notes"));
  writeFileSync(join(FILES, "notes/é.md"), "# Tea\n\nBoil the water.\n");
  for (const [name, content] of Object.entries(server.files ?? {})) writeFileSync(join(FILES, name), JSON.stringify(content));
  writeFileSync(join(FILES, "tea.js"), "const kettle = 1;\n");
  writeFileSync(join(FILES, "eslint.config.mjs"), 'export default [{ rules: { "no-unused-vars": "error" } }];\n');
  emptied(HOME);
  for (const [name, content] of Object.entries(server.homeFiles ?? {})) {
    mkdirSync(dirname(join(HOME, name)), { recursive: true });
    writeFileSync(join(HOME, name), JSON.stringify(content), { mode: 0o600 });
  }
  Object.assign(mock, { pages: server.pages ?? {}, requests: [] });
}

async function converse(server: Server, parameters: StdioServerParameters): Promise<Transcript> {
  setScene(server);
  const client = new Client({ name: "runner", version: "0" }, { capabilities: CAPABILITIES });
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(FILES).href }] }));
  const transport = new StdioClientTransport({ ...parameters, stderr: "pipe" });
  const transcript: Transcript = { tools: [], results: [], requests: mock.requests, log: "" };
  transport.stderr?.on("data", (chunk) => (transcript.log += chunk));
  try {
    await client.connect(transport, PATIENCE);
    const { tools } = await client.listTools({}, PATIENCE);
    transcript.tools = tools.filter(({ name, execution }) => !name.startsWith("runner__") && execution?.taskSupport !== "required");
    for (const [name, input] of server.calls) {
      transcript.results.push(await client.callTool({ name, arguments: input }, undefined, PATIENCE).catch(String));
    }
  } catch (error) {
    throw new Error(`${error}\n${transcript.log}`, { cause: error });
  } finally {
    await client.close();
  }
  return transcript;
}
