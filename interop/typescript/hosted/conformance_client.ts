// The client that the official conformance suite runs: it has the runner reach the suite's server, and does what its user would.
//
//   node conformance_client.js RUNNER FLAG... URL

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema, type Tool } from "@modelcontextprotocol/sdk/types.js";
import { BROWSER } from "./signing_in.js";

interface Context {
  client_id?: string;
  client_secret?: string;
  toolCalls?: { name: string; arguments: Record<string, unknown> }[];
}

/** The one that the suite expects of a client which has published its metadata. */
const METADATA = "https://conformance-test.local/client-metadata.json";

/** A user who is asked to sign in again and again gives up. */
const MAX_LOGINS = 3;

const [runner, ...folders] = process.argv.slice(2, -1);
const context: Context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const secret = context.client_secret ? [`--env=OAUTH_CLIENT_SECRET=${context.client_secret}`] : [];
const guest = [process.argv.at(-1)!, "--allow-host=localhost", `--oauth-client-id=${context.client_id ?? METADATA}`, ...secret, ...folders];

for (let logins = 0; (await needsLogin()) && logins < MAX_LOGINS; logins++) {
  await promisify(execFile)(runner, ["login", ...guest], { env: { ...process.env, BROWSER } });
}

async function needsLogin(): Promise<boolean> {
  const client = new Client({ name: "runner", version: "0" }, { capabilities: { elicitation: { form: { applyDefaults: true } } } });
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { confirmed: true } }));
  const transport = new StdioClientTransport({ command: runner, args: ["serve", "--no-prefix", ...guest], stderr: "pipe" });
  let told = "";
  transport.stderr?.on("data", (chunk) => (told += chunk));
  await client.connect(transport);
  const results = await useEverything(client);
  await client.close();
  console.error(told, JSON.stringify(results));
  return (told + JSON.stringify(results)).includes("runner login");
}

async function useEverything(client: Client): Promise<unknown[]> {
  const tools = (await client.listTools()).tools.filter(({ name }) => !name.startsWith("runner__"));
  const results: unknown[] = [];
  for (const call of context.toolCalls ?? tools.map(({ name }) => ({ name, arguments: argumentsFor(name, tools) }))) {
    results.push(await client.callTool(call).catch(String));
  }
  for (const { uri } of (await client.listResources()).resources) results.push(await client.readResource({ uri }).catch(String));
  for (const { name } of (await client.listPrompts()).prompts) results.push(await client.getPrompt({ name }).catch(String));
  return results;
}

function argumentsFor(name: string, tools: Tool[]): Record<string, unknown> {
  if (name !== "json_schema_echo") return { a: 2, b: 3 };
  return { schema: tools.find((tool) => tool.name === "json_schema_2020_12_tool")?.inputSchema };
}
