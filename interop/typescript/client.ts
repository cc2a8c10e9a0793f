// The official TypeScript clients, against the server that the arguments start.

import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as TransportV1 } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const server = { command, args };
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

for (const [mode, revision] of [["legacy", "2025-11-25"], ["auto", "2026-07-28"]] as const) {
  const client = new Client(identity, { versionNegotiation: { mode } });
  await client.connect(new StdioClientTransport(server));
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  await exercise(client, `2, ${revision}`);
}

const old = new ClientV1(identity);
await old.connect(new TransportV1(server));
await exercise(old, "1");
