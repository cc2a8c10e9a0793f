// Published servers reach databases that require TLS and sign in with OAuth, through the official client.
//
//   node main.js fetch|use|measure RUNNER FLAG...
//
// `fetch` needs the registries. The others must have network and mount namespaces of their own.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { assertHas, median } from "../servers/checking.js";
import { emptied, fetchBoth, fetchForRunner, guestOf, nativeExecutable, type Server } from "../servers/server.js";
import { CLUSTER, DATABASE_HOST, startMongo, startMysql, startPostgres, startValkey } from "./databases.js";
import { AUTHORITY, type Call, converse, FOLDERS, here, natively, PASSWORD, run, RUNNER, serving, setScene } from "./scene.js";
import { GOOGLE_CLIENT, GOOGLE_HOSTS, ISSUER_HOST, REMOTE, REMOTE_HOST, Web } from "./web.js";

interface Guest extends Server {
  name: string;
}

const login = `tea:${PASSWORD}@${DATABASE_HOST}`;
const [KEYS, TRUST] = [here("keys.json"), `--ca-file=${AUTHORITY}`];
const QUERY = { sql: "select 6 * 7 as answer, 'thé' as drink" };

const DATABASES: Guest[] = [
  { name: "postgres", package: "@modelcontextprotocol/server-postgres@0.6.2", args: [`postgresql://${login}/postgres?sslmode=verify-full`], calls: [["query", QUERY, "thé"]] },
  {
    name: "mysql",
    package: "@benborla29/mcp-server-mysql@2.0.9",
    env: { MYSQL_HOST: DATABASE_HOST, MYSQL_USER: "tea", MYSQL_PASS: PASSWORD, MYSQL_DB: "pot", MYSQL_SSL: "true", MYSQL_SSL_REJECT_UNAUTHORIZED: "true" },
    calls: [["mysql_query", QUERY, "thé"]],
    varies: /[\d.]+ ms/g,
  },
  {
    name: "mongo",
    package: "mongodb-mcp-server@3.0.4",
    env: { MDB_MCP_CONNECTION_STRING: `mongodb+srv://${CLUSTER}/`, MDB_MCP_TELEMETRY: "disabled" },
    calls: [["list-databases", { connectionId: "preconfigured" }, "admin"]],
    varies: /(?<=user-data-)[\da-f-]+|\d+/g,
  },
  {
    name: "valkey",
    package: "@modelcontextprotocol/server-redis@2025.4.25",
    args: [`rediss://:${PASSWORD}@${DATABASE_HOST}:6379`],
    calls: [
      ["set", { key: "drink", value: "thé" }, "drink"],
      ["get", { key: "drink" }, "thé"],
    ],
  },
];

const GOOGLE: Guest[] = [
  { name: "calendar", package: "@cocal/google-calendar-mcp@2.6.3", env: { GOOGLE_OAUTH_CREDENTIALS: KEYS }, calls: [["list-calendars", {}, "Thé"]] },
  { name: "drive", package: "@piotr-agier/google-drive-mcp@2.10.0", env: { GOOGLE_DRIVE_OAUTH_CREDENTIALS: KEYS }, calls: [["search", { query: "thé" }, "Thé"]] },
  {
    name: "gmail",
    package: "@gongrzhe/server-gmail-autoauth-mcp@1.1.11",
    env: { GMAIL_OAUTH_PATH: KEYS, GMAIL_CREDENTIALS_PATH: here("gmail/credentials.json") },
    calls: [["list_email_labels", {}, "Thé"]],
  },
];

const BRIDGE: Guest = { name: "bridge", package: "mcp-remote@0.15.1", args: [REMOTE], calls: [["brew", {}, "Thé"]] };

const CALLS = 500;

const step = process.argv[2];
if (step === "fetch") {
  for (const guest of [...DATABASES, BRIDGE]) fetchBoth(guest, RUNNER, FOLDERS);
  for (const guest of GOOGLE) fetchForRunner(guest, RUNNER, FOLDERS);
} else {
  setScene([DATABASE_HOST, REMOTE_HOST, ISSUER_HOST, ...GOOGLE_HOSTS]);
  const web = new Web();
  await web.start();
  await (step === "use" ? useAll(web) : measure());
  process.exit();
}

async function useAll(web: Web): Promise<void> {
  for (const start of [startPostgres, startMysql, startMongo, startValkey]) await start();
  writeFileSync(KEYS, JSON.stringify({ installed: GOOGLE_CLIENT }));
  emptied(here("gmail"));
  for (const guest of DATABASES) await check(`${guest.package} answers over TLS as on Node.js`, () => compare(guest));
  for (const guest of GOOGLE) await check(`${guest.package} signs in, and stays signed in`, () => signInToGoogle(guest, web));
  await check("mcp-remote signs in, and stays signed in", () => signInThroughBridge(web));
  await check("one runner reaches PostgreSQL over TLS and a server with OAuth, before and after a restart", () => useTogether(web));
}

/** One failure fails the run, but does not stop it. */
async function check(claim: string, work: () => Promise<void>): Promise<void> {
  try {
    await work();
    console.log(`ok: ${claim}`);
  } catch (error) {
    console.error(`FAILED: ${claim}: ${error}`);
    process.exitCode = 1;
  }
}

/** It gets what the runner's table grants. */
async function moveIn(guest: Guest): Promise<void> {
  const entry = { command: "npx", args: ["-y", guest.package, ...(guest.args ?? [])], env: { ...guest.env, NODE_EXTRA_CA_CERTS: AUTHORITY } };
  writeFileSync(here("client.json"), JSON.stringify({ mcpServers: { [guest.name]: entry } }));
  await run("import", guest.name, "--client=cursor", `--file=${here("client.json")}`, "--apply");
}

async function tour(guest: Guest, call: Call, prefix: string): Promise<string[]> {
  const answers = [];
  for (const [tool, input, expected] of guest.calls) {
    const answer = await call(prefix + tool, input);
    assertHas(answer, expected);
    answers.push(guest.varies ? answer.replace(guest.varies, "") : answer);
  }
  return answers;
}

function tourSandboxed(guest: Guest): Promise<string[]> {
  return converse(serving(guest.name), (call) => tour(guest, call, `${guest.name}__`));
}

async function compare(guest: Guest): Promise<void> {
  const theirs = await converse(natively("node", [nativeExecutable(guest), ...(guest.args ?? [])], guest.env), (call) => tour(guest, call, ""));
  await moveIn(guest);
  assert.deepEqual(await tourSandboxed(guest), theirs);
}

async function signInToGoogle(guest: Guest, web: Web): Promise<void> {
  await moveIn(guest);
  await run("run", guest.name, "--", "auth");
  await assertStaysSignedIn(web, () => tourSandboxed(guest));
}

async function signInThroughBridge(web: Web): Promise<void> {
  const grants = [`--allow-host=${REMOTE_HOST}`, `--allow-host=${ISSUER_HOST}`, `--allow-open=${ISSUER_HOST}`, "--allow-listen=any", TRUST];
  await run("add", ...guestOf(BRIDGE), `--name=${BRIDGE.name}`, `--arg=${REMOTE}`, ...grants);
  await tourSandboxed(BRIDGE);
  web.expireTokens();
  await assertStaysSignedIn(web, () => tourSandboxed(BRIDGE));
}

async function assertStaysSignedIn(web: Web, session: () => Promise<unknown>): Promise<void> {
  const before = web.signIns;
  await session();
  await session();
  assert.equal(web.signIns, before);
}

async function addRemote(): Promise<void> {
  assertHas(await run("add", REMOTE, "--name=kettle", TRUST), "runner login kettle");
  assertHas(await run("login", "kettle", `--allow-host=${ISSUER_HOST}`), "Signed in", "1 tool");
}

async function useTogether(web: Web): Promise<void> {
  await addRemote();
  await assertStaysSignedIn(web, () =>
    converse(serving("postgres", "kettle"), async (call) => {
      assertHas(await call("postgres__query", { sql: "select ssl from pg_stat_ssl where pid = pg_backend_pid()" }), "true");
      assertHas(await call("kettle__brew", {}), "Thé");
      web.expireTokens();
      assertHas(await call("kettle__brew", {}), "Thé");
    }),
  );
  assertHas(await run("logout", "kettle"), "has revoked it");
}

async function measure(): Promise<void> {
  await addRemote();
  const ours = await time(serving("kettle"), "kettle__brew");
  const theirs = await time(natively("node", [nativeExecutable(BRIDGE), REMOTE]), "brew");
  console.log(`Taken with ${BRIDGE.package} on Node.js ${process.version}.\n\n| | runner | mcp-remote | The runner's |\n|---|--:|--:|--:|`);
  for (const [index, [what, unit]] of [["A small call", "ms"], ["Resident memory", "MiB"]].entries()) {
    console.log(`| ${what} | ${ours[index].toFixed(2)} ${unit} | ${theirs[index].toFixed(2)} ${unit} | ${(ours[index] / theirs[index]).toFixed(2)}x |`);
  }
}

/** The median of the second half of its calls, and its memory after them. */
function time(server: Parameters<typeof converse>[0], tool: string): Promise<number[]> {
  return converse(server, async (call, pid) => {
    const times = [];
    for (let count = 0; count < 2 * CALLS; count++) {
      const began = performance.now();
      assertHas(await call(tool, {}), "Thé");
      times.push(performance.now() - began);
    }
    const kibibytes = Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]);
    return [median(times.slice(CALLS)), kibibytes / 1024];
  });
}
