// The official TypeScript clients, on stdio to the server that the arguments start, and at MCP_URL.

import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [command, ...args] = process.argv.slice(2);
const server = { command, args };
const url = new URL(process.env.MCP_URL!);
const identity = { name: "interop", version: "0" };

type Block = { type: string; text?: string; uri?: string; size?: number };
type Range = { next: string | null };

async function call(client: Client | ClientV1, name: string, input: Record<string, unknown>): Promise<Block> {
  const result = await client.callTool({ name, arguments: input });
  assert.ok(!result.isError, JSON.stringify(result));
  return (result.content as Block[])[0];
}

async function exercise(client: Client | ClientV1, label: string): Promise<void> {
  const { tools } = await client.listTools();
  assert.ok(tools.some((tool) => tool.name === "slides__preview_slide"));
  assert.equal((await call(client, "echo__echo", { text: "héllo" })).text, "héllo");
  assert.equal((await call(client, "rmcp__add", { a: 2, b: 3 })).text, "5");
  assert.equal((await call(client, "go__sleep", { ms: 50 })).text, "slept");

  // These clients give up on a line of 10 MiB.
  const bytes = 50 << 20;
  const link = await call(client, "echo__blob", { bytes });
  assert.deepEqual([link.type, link.size], ["resource_link", bytes]);
  let text = "";
  for (let uri = link.uri ?? null; uri !== null; ) {
    const [part] = (await client.readResource({ uri })).contents;
    assert.ok("text" in part && part._meta);
    text += part.text;
    uri = (part._meta["runner/range"] as Range).next;
  }
  assert.ok(text === "".padEnd(bytes, "abcdefghijklmnopqrstuvwxyz"));
  await client.close();
  console.log(`ok: TypeScript SDK ${label}`);
}

/** Questions from a modern guest and from a legacy one. */
async function beAsked(client: Client): Promise<void> {
  const asked = await call(client, "new__test_input_required_result_multiple_inputs", {});
  assert.equal(asked.text, "Hello, Ada! LLM response: Paris file:///work");
  for (const [method, params, expected] of [
    ["elicitation/create", { message: "?", requestedSchema: { type: "object", properties: {} } }, /Ada/],
    ["sampling/createMessage", { messages: [], maxTokens: 9 }, /Paris/],
    ["roots/list", {}, /work/],
  ] as const) {
    assert.match((await call(client, "old__ask", { method, params })).text!, expected);
  }
}

for (const transport of ["stdio", "HTTP"]) {
  for (const [mode, revision] of [["legacy", "2025-11-25"], ["auto", "2026-07-28"]] as const) {
    const capabilities = { elicitation: {}, sampling: {}, roots: {} };
    const client = new Client(identity, { capabilities, versionNegotiation: { mode } });
    client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name: "Ada" } }));
    client.setRequestHandler("roots/list", () => ({ roots: [{ uri: "file:///work" }] }));
    client.setRequestHandler("sampling/createMessage", () => ({
      role: "assistant",
      content: { type: "text", text: "Paris" },
      model: "none",
    }));
    await client.connect(transport === "HTTP" ? new StreamableHTTPClientTransport(url) : new StdioClientTransport(server));
    assert.equal(client.getNegotiatedProtocolVersion(), revision);
    await beAsked(client);
    await exercise(client, `2, ${revision}, ${transport}`);
  }
  const old = new ClientV1(identity);
  await old.connect(transport === "HTTP" ? new HttpV1(url) : new TransportV1(server));
  await exercise(old, `1, ${transport}`);
}
