// An ordinary server on the official SDK. It runs on Node.js, and unchanged as a guest.

import { readFile } from "node:fs/promises";
import fs from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const greeting = process.env.GREETING;
const text = (text: string) => ({ content: [{ type: "text" as const, text }] });
let cancelled = 0;

serveStdio(() => {
  const server = new McpServer({ name: "typescript", version: "0" });
  server.registerTool("echo", { inputSchema: z.object({ text: z.string() }) }, (input) => text(input.text));
  server.registerTool("blob", { inputSchema: z.object({ bytes: z.number() }) }, ({ bytes }) =>
    text("".padEnd(bytes, "abcdefghijklmnopqrstuvwxyz")),
  );
  server.registerTool("gather", { inputSchema: z.object({ url: z.string() }) }, async ({ url }) => {
    console.log("gathering");
    fs.mkdirSync("/data/typescript/a", { recursive: true });
    fs.writeFileSync("/data/typescript/a/copy", await readFile("/data/note"));
    fs.renameSync("/data/typescript/a/copy", "/data/typescript/note");
    fs.appendFileSync("/data/typescript/note", `${fs.readdirSync("/data/typescript/a").length}`);
    const response = await fetch(url);
    return text(`${greeting} ${await readFile("/data/typescript/note", "utf8")} ${await response.text()}`);
  });
  server.registerTool("toil", {}, async ({ mcpReq }) => {
    await mcpReq.notify({ method: "notifications/progress", params: { progressToken: mcpReq._meta!.progressToken!, progress: 1 } });
    await new Promise((resolve) => mcpReq.signal.addEventListener("abort", () => resolve(cancelled++)));
    return text("");
  });
  server.registerTool("cancelled", {}, () => text(`${cancelled}`));
  return server;
});
