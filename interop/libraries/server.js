#!/usr/bin/env node
// A server whose tools are the jobs in one file of jobs/, which its argument names.
//
// Each job imports its own library, so that one which cannot load fails alone.

import { createInterface } from "node:readline";

const { default: jobs } = await import(`./jobs/${process.argv[2]}`);

const methods = {
  initialize: () => ({ protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "libraries", version: "1" } }),
  ping: () => ({}),
  "tools/list": () => ({ tools: Object.keys(jobs).map((name) => ({ name, inputSchema: { type: "object" } })) }),
  async "tools/call"({ name }) {
    try {
      return { content: [{ type: "text", text: JSON.stringify(await jobs[name](), keepingTypes) }] };
    } catch (error) {
      return { content: [{ type: "text", text: String(error?.stack ?? error) }], isError: true };
    }
  },
};

/** JSON would refuse the one and drop the other. */
function keepingTypes(_, value) {
  if (typeof value === "bigint") return `${value}n`;
  return value === undefined ? "(undefined)" : value;
}

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = method in methods ? { result: await methods[method](params) } : { error: { code: -32601, message: "Method not found" } };
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`);
});
