// One session of the official client with one server, in the sandbox or not.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { CERTIFICATE, Mock, type Request } from "./mock.js";
import { emptied, FILES, HOME, nativeExecutable, type Server } from "./server.js";
import type { Known } from "./table.js";

/** All that one run of a server said, to its client and to its API. */
export interface Transcript {
  tools: unknown[];
  results: unknown[];
  requests: Request[];
  log: string;
  /** In milliseconds, from starting its process. */
  untilFirstResult: number;
}

/** A server's first start compiles its scripts, and the runner may be a debug build. */
const PATIENCE = { timeout: 600_000 };

/** Servers go by their client's name and abilities. */
const CAPABILITIES = { elicitation: { form: {}, url: {} }, sampling: { tools: {} }, roots: {} };

export const mock: Mock = new Mock();

export async function converse(server: Server, parameters: StdioServerParameters): Promise<Transcript> {
  setScene(server);
  const client = new Client({ name: "runner", version: "0" }, { capabilities: CAPABILITIES });
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(FILES).href }] }));
  const transport = new StdioClientTransport({ ...parameters, stderr: "pipe" });
  const transcript: Transcript = { tools: [], results: [], requests: mock.requests, log: "", untilFirstResult: 0 };
  transport.stderr?.on("data", (chunk) => (transcript.log += chunk));
  const began = performance.now();
  try {
    await client.connect(transport, PATIENCE);
    const { tools } = await client.listTools({}, PATIENCE);
    transcript.tools = tools.filter(({ name, execution }) => !name.startsWith("runner__") && execution?.taskSupport !== "required");
    for (const [name, input] of server.calls) {
      transcript.results.push(await client.callTool({ name, arguments: input }, undefined, PATIENCE).catch(String));
      transcript.untilFirstResult ||= performance.now() - began;
    }
  } catch (error) {
    throw new Error(`${error}\n${transcript.log}`, { cause: error });
  } finally {
    await client.close();
  }
  return transcript;
}

/** Puts the files and the mock as each run of this server must find them. */
export function setScene(server: Server): void {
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

export function natively(server: Server, known: Known): StdioServerParameters {
  const cwd = known.project || known.folder ? FILES : HOME;
  return { ...(server.registry === "pypi" ? onCPython(server) : onNode(server)), cwd };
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
