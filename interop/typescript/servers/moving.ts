// Moves a client's configuration of official servers into the sandbox, uses it through the official client, and undoes that.
//
//   node moving.js import|use RUNNER FLAG...
//
// `import` needs the registries. `use` must have a network namespace of its own, and PostgreSQL's programs on the PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { assertHas } from "./checking.js";
import { CERTIFICATE, Mock } from "./mock.js";
import { startPostgres } from "./postgres.js";
import { PUBLIC_HOST } from "./server.js";

const PATIENCE = { timeout: 600_000 };

const here = (...names: string[]): string => join(import.meta.dirname, "moving", ...names);
const [FILE, NOTES, NPM_CACHE] = [here("claude_desktop_config.json"), here("notes"), here("npm")];

/** Both are made up. */
const [TOKEN, PASSWORD] = ["ghp_madeUpForThisTest0123456789abcdefghij", "made-up-password"];

const npx = (name: string, ...args: string[]): object => ({ command: "npx", args: ["-y", `@modelcontextprotocol/server-${name}`, ...args] });

const ORIGINAL = JSON.stringify(
  {
    globalShortcut: "",
    mcpServers: {
      filesystem: npx("filesystem@2026.8.31", NOTES),
      memory: npx("memory@2026.8.31"),
      github: { ...npx("github@2025.4.8"), env: { GITHUB_PERSONAL_ACCESS_TOKEN: TOKEN } },
      time: { command: "uvx", args: ["mcp-server-time@2026.10.19"] },
      fetch: { command: "uvx", args: ["mcp-server-fetch@2026.10.24"] },
      postgres: npx("postgres@0.6.2", `postgresql://tea:${PASSWORD}@localhost/postgres`),
      boxed: { command: "docker", args: ["run", "-i", "--rm", "mcp/sqlite"] },
    },
  },
  null,
  2,
);

const [step, runner, ...folders] = process.argv.slice(2);
const began = new Date().toISOString();

if (step === "import") moveIn();
else await useAndUndo();

/** Returns what it printed, which must have no secret. */
function run(...words: string[]): string {
  const config = words[0] === "log" || words.includes("--config") ? [] : ["--config", here("conf/runner.toml")];
  const printed = execFileSync(runner, [...words, ...config, ...folders], { encoding: "utf8" });
  assert.ok(!printed.includes(TOKEN) && !printed.includes(PASSWORD), printed);
  return printed;
}

function moveIn(): void {
  rmSync(here(), { recursive: true, force: true });
  const saved = join(NPM_CACHE, "_npx/0/node_modules/@modelcontextprotocol/server-memory/dist");
  for (const folder of [NOTES, saved]) mkdirSync(folder, { recursive: true });
  writeFileSync(join(saved, "memory.jsonl"), JSON.stringify({ type: "entity", name: "Polly", entityType: "cook", observations: [] }));
  writeFileSync(FILE, ORIGINAL);
  process.env.npm_config_cache = NPM_CACHE;

  const printed = run("import", "--client=claude-desktop", `--file=${FILE}`, "--apply", "--timeout=10min", `--artifact-dir=${here("artifacts")}`);
  console.error(printed);
  assertHas(
    printed,
    "notes (from your entry)",
    "gets a copy of what it saved in",
    "has a stand-in for GITHUB_PERSONAL_ACCESS_TOKEN, which goes to api.github.com:443 (from the runner's table)",
    "sends HTTP to any public host (from the runner's table)",
    "Note: It keeps few of a page's links here",
    "connects over TCP to localhost:5432 (from your entry)",
    "`boxed` stays, since it is started by docker",
    "Moved 6 of the 7",
  );
  assert.ok(!printed.includes("a guess"), printed);
}

async function useAndUndo(): Promise<void> {
  const mock = new Mock();
  await mock.start(["api.github.com", PUBLIC_HOST], ["api.github.com"]);
  mock.pages = { "https://api.github.com/repos/tea/pot/issues": { title: `Thé ${TOKEN}` }, [`http://${PUBLIC_HOST}/tea`]: { drink: "thé" } };
  const stopDatabase = await startPostgres(here(), PASSWORD);
  try {
    await use("filesystem", async (call) => {
      await call("write_file", { path: join(NOTES, "tea.txt"), content: "Boil." });
      assert.equal(readFileSync(join(NOTES, "tea.txt"), "utf8"), "Boil.");
    });
    await use("memory", async (call) => assertHas(await call("read_graph", {}), "Polly"));
    await use("time", async (call) => assertHas(await call("get_current_time", { timezone: "Asia/Tokyo" }), "+09:00"));
    await use("fetch", async (call) => assertHas(await call("fetch", { url: `http://${PUBLIC_HOST}/tea` }), "thé"));
    await use("postgres", async (call) => {
      assertHas(await call("query", { sql: "select 6 * 7 as answer, 'thé' as drink" }), "42", "thé");
      assertHas(await call("query", { sql: "select repeat('x', 300) from generate_series(1, 1000)" }), "xxx");
      assertHas(await call("query", { sql: "select * from nowhere" }), "does not exist");
    });
    await use("github", (call, logged) => grantAsTold(call, logged, mock));
  } finally {
    await stopDatabase();
  }
  assertHas(run("log", `--since=${began}`), "filesystem  write_file", "time  get_current_time", "reached localhost:5432", "reached api.github.com:443", `reached ${PUBLIC_HOST}:80`);
  assertHas(run("log", "github", "--failed", `--since=${began}`), "whose address is not public");
  assertHas(run("status"), "npm:@modelcontextprotocol/server-memory@2026.8.31", "ago: read_graph, ok");
  run("import", "--client=claude-desktop", `--file=${FILE}`, "--undo");
  assert.equal(readFileSync(FILE, "utf8"), ORIGINAL);
  console.log("ok: six official servers were moved in, used, read back and moved out");
}

type Call = (tool: string, input: Record<string, unknown>) => Promise<string>;

/** Waits for a line of the runner's log. */
type Logged = (part: string) => Promise<void>;

/** The mock has a private address and a certificate of its own, and the same session goes on once they are granted. */
async function grantAsTold(call: Call, logged: Logged, mock: Mock): Promise<void> {
  const ask = (): Promise<string> => call("get_issue", { owner: "tea", repo: "pot", issue_number: 7 });
  const [, ...words] = /`(.*?)`/.exec(await ask())![1].split(" ");
  run(...words, `--ca-file=${CERTIFICATE}`);
  await logged("github: loaded");
  assertHas(await ask(), "Thé ghp_standin");
  assert.equal(mock.requests.at(-1)?.headers.authorization, `Bearer ${TOKEN}`);
}

/** Starts the server just as the client's file now says to. */
async function use(name: string, script: (call: Call, logged: Logged) => Promise<void>): Promise<void> {
  const entry: StdioServerParameters = JSON.parse(readFileSync(FILE, "utf8")).mcpServers[name];
  const [client, transport] = [new Client({ name: "runner", version: "0" }), new StdioClientTransport({ ...entry, stderr: "pipe" })];
  let log = "";
  transport.stderr?.on("data", (chunk) => (log += chunk));
  const logged: Logged = async (part) => {
    while (!log.includes(part)) await once(transport.stderr!, "data", { signal: AbortSignal.timeout(PATIENCE.timeout) });
  };
  const call: Call = (tool, input) => client.callTool({ name: tool, arguments: input }, undefined, PATIENCE).then(JSON.stringify, String);
  try {
    await client.connect(transport, PATIENCE);
    await script(call, logged);
    assert.ok(!log.includes("differs from runner.lock"));
  } catch (error) {
    throw new Error(`${name}: ${error}\n${log}`, { cause: error });
  } finally {
    await client.close();
  }
}
