#!/usr/bin/env node
// A server with no dependencies. `eval` runs the body of an async function, and `cases` a file in cases/.

import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { runCases } from "./cases.js";

const AsyncFunction = (async () => {}).constructor;

const tools = {
  eval: ({ code }) => new AsyncFunction("require", "here", code)(createRequire(import.meta.url), import.meta.dirname),
  cases: ({ file, url }) => runCases(file, url),
};

const methods = {
  initialize: () => ({ protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "probe", version: "1" } }),
  ping: () => ({}),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object", properties: {} } })) }),
  async "tools/call"({ name, arguments: input }) {
    try {
      return { content: [{ type: "text", text: String(await tools[name](input)) }] };
    } catch (error) {
      return { content: [{ type: "text", text: String(error?.stack ?? error) }], isError: true };
    }
  },
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = method in methods ? { result: await methods[method](params) } : { error: { code: -32601, message: "Method not found" } };
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`);
});
