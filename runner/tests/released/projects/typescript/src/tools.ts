import { McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

export function repeat(text: string, times: number): string {
  if (text.length * times > 10_000_000) throw new Error("The result would be over 10 MB.");
  return text.repeat(times);
}

export function createServer(): McpServer {
  const server = new McpServer({ name: "greeter", version: "0.1.0" });
  server.registerTool(
    "repeat",
    {
      description: "Repeats a text.",
      inputSchema: z.object({
        text: z.string().describe("What to repeat."),
        times: z.int().min(0).describe("How many times."),
      }),
    },
    ({ text, times }) => ({ content: [{ type: "text", text: repeat(text, times) }] }),
  );
  return server;
}
