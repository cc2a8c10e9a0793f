// Widely used libraries each do a job on Node.js and in the sandbox, and the results must be equal.
// Comparing must be done in a network namespace of its own, with PostgreSQL's programs on the PATH.
//
//   node main.js fetch|compare PACKAGE RUNNER FLAG...
//
// PACKAGE is interop/libraries. If JOBS is set, only the files in its jobs/ whose names hold that are run.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CERTIFICATE } from "../servers/mock.js";
import { startPostgres } from "../servers/postgres.js";
import { bringUpLoopback, emptied } from "../servers/server.js";
import { SECURE_WEB, startWeb, WEB } from "./web.js";

/** What each job of one file gave, by its name. */
interface Transcript {
  results: Map<string, { isError?: unknown; texts: string[] }>;
  log: string;
}

/** A job's first run compiles its library, and the runner may be a debug build. */
const PATIENCE = { timeout: 600_000 };

const PASSWORD = "made-up-password";
const DATABASE = "localhost:5432";
const VARIABLES = { WEB, SECURE_WEB, POSTGRES: `postgres://tea:${PASSWORD}@${DATABASE}/postgres` };

/** A copy with its own `node_modules`. The runner is given the original, so that it fetches them in its own way. */
const NATIVE = join(import.meta.dirname, "native");
const SCRATCH = join(import.meta.dirname, "scratch");

const [step, source, runner, ...folders] = process.argv.slice(2);
if (step === "fetch") fetchBoth();
else await compareAll();

/** Neither runs any code of the packages'. */
function fetchBoth(): void {
  cpSync(source, emptied(NATIVE), { recursive: true });
  execFileSync("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"], { cwd: NATIVE });
  execFileSync(runner, ["inspect", `npm:${source}`, ...folders], { stdio: ["ignore", "ignore", "inherit"] });
}

async function compareAll(): Promise<void> {
  bringUpLoopback();
  await startWeb();
  const stopPostgres = await startPostgres(emptied(SCRATCH), PASSWORD);
  try {
    for (const file of readdirSync(join(source, "jobs"))) {
      if (file.includes(process.env.JOBS ?? "")) await compare(file);
    }
  } finally {
    await stopPostgres();
  }
}

/** One job's failure fails the run, but does not stop it. */
async function compare(file: string): Promise<void> {
  const native = await runJobs(onNode(file));
  const ours = await runJobs(inSandbox(file));
  for (const [name, expected] of native.results) {
    try {
      assert.ok(!expected.isError, `on Node.js: ${expected.texts}\n${native.log}`);
      const actual = ours.results.get(name);
      assert.ok(actual && !actual.isError, `${actual?.texts}\n${ours.log}`);
      // Any further text is the runner's note of something that the job was refused.
      const [result, ...notes] = actual.texts;
      assert.deepEqual([JSON.parse(result), ...notes], [JSON.parse(expected.texts[0])]);
      console.log(`ok: ${name} agrees with Node.js`);
    } catch (error) {
      console.error(`FAILED: ${name}: ${error instanceof Error ? error.message : error}`);
      process.exitCode = 1;
    }
  }
}

function onNode(file: string): StdioServerParameters {
  const env = { ...VARIABLES, TZ: "UTC", TMPDIR: SCRATCH, NODE_EXTRA_CA_CERTS: CERTIFICATE };
  return { command: process.execPath, args: [join(NATIVE, "server.js"), file], env };
}

function inSandbox(file: string): StdioServerParameters {
  const variables = Object.entries(VARIABLES).map(([name, value]) => `--env=${name}=${value}`);
  const grants = [...[WEB, SECURE_WEB].map((address) => `--allow-host=${new URL(address).host}`), `--allow-tcp=${DATABASE}`, `--ca-file=${CERTIFICATE}`];
  const settings = ["--no-prefix", "--timeout=10min", `--artifact-dir=${join(SCRATCH, "artifacts")}`];
  return { command: runner, args: ["serve", `npm:${source}`, `--arg=${file}`, ...variables, ...grants, ...settings, ...folders], env: { TZ: "UTC" } };
}

async function runJobs(parameters: StdioServerParameters): Promise<Transcript> {
  const client = new Client({ name: "runner", version: "0" });
  const transport = new StdioClientTransport({ ...parameters, stderr: "pipe" });
  const transcript: Transcript = { results: new Map(), log: "" };
  transport.stderr?.on("data", (chunk) => (transcript.log += chunk));
  try {
    await client.connect(transport, PATIENCE);
    const { tools } = await client.listTools({}, PATIENCE);
    for (const { name } of tools.filter((tool) => !tool.name.startsWith("runner__"))) {
      const { isError, content } = await client.callTool({ name }, undefined, PATIENCE);
      transcript.results.set(name, { isError, texts: (content as { text: string }[]).map(({ text }) => text) });
    }
  } catch (error) {
    throw new Error(`${error}\n${transcript.log}`, { cause: error });
  } finally {
    await client.close();
  }
  return transcript;
}
