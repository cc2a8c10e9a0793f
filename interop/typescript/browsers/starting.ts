// Starts a server, on Node.js or through the entry that `runner import` has written for it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { type CallToolResult, ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import type { Call, Server } from "./tours.js";

/** A first start compiles the server's scripts, and the runner may be a debug build. */
const PATIENCE = { timeout: 600_000 };

const here = (...names: string[]): string => join(import.meta.dirname, "work", ...names);
export const FILES = here("files");
const [CLIENT_FILE, CONFIG, BROWSER] = [here("client.json"), here("conf/runner.toml"), here("chromium")];

const [runner, ...folders] = process.argv.slice(3);

export interface Session {
  tools: string[];
  call: Call;
  attempt(tool: string, input: Record<string, unknown>): Promise<CallToolResult>;
  /** Each call, with what it said. */
  transcript: [tool: string, result: CallToolResult][];
  log(): string;
}

export function run(...words: string[]): string {
  return execFileSync(runner, [...words, `--config=${CONFIG}`, ...folders], { encoding: "utf8" });
}

/** It needs the registry. */
export function install(servers: Server[]): void {
  rmSync(here("conf"), { recursive: true, force: true });
  mkdirSync(FILES, { recursive: true });
  writeFileSync(here("package.json"), "{}");
  const packages = servers.map((server) => server.package);
  execFileSync("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", ...packages], { cwd: here() });
  // On Node.js the browser draws as the runner's does, so that the pictures and the times can be compared.
  writeFileSync(BROWSER, '#!/bin/sh\nexec /usr/lib/chromium/chromium --disable-gpu "$@"\n', { mode: 0o755 });

  const entries = servers.map(({ name, package: source, args, env }) => [name, { command: "npx", args: ["-y", source, ...args], env }]);
  writeFileSync(CLIENT_FILE, JSON.stringify({ mcpServers: Object.fromEntries(entries) }));
  const importing = ["import", "--client=claude-desktop", `--file=${CLIENT_FILE}`, `--artifact-dir=${here("artifacts")}`, "--timeout=10min", "--apply"];
  assert.match(run(...importing), /`playwright` stays, since you must choose where its browser may go/);
  assert.match(run(...importing, ...servers.map(({ name }) => name), "--accept-guesses", `--dir-rw=${FILES}`), /Moved 3 of the 3/);
}

export function sandboxed({ name }: Server): StdioServerParameters {
  const { command, args }: StdioServerParameters = JSON.parse(readFileSync(CLIENT_FILE, "utf8")).mcpServers[name];
  const { DISPLAY, XAUTHORITY } = process.env;
  return { command, args, env: DISPLAY && XAUTHORITY ? { DISPLAY, XAUTHORITY } : {} };
}

export function native(server: Server): StdioServerParameters {
  const folder = here("node_modules", server.package.replace(/(?<=.)@.*/, ""));
  const [script]: string[] = Object.values(JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).bin);
  const env = { ...server.env, HOME: here("home"), PUPPETEER_EXECUTABLE_PATH: BROWSER };
  return { command: process.execPath, args: [join(folder, script), ...server.args, `--executable-path=${BROWSER}`], env };
}

export function setScene(): void {
  for (const folder of [FILES, here("home")]) {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
  }
  writeFileSync(join(FILES, "recipe.txt"), "Boil the water.");
}

export function textOf({ content }: CallToolResult): string {
  return content.map((block) => (block.type === "text" ? block.text : "mimeType" in block ? block.mimeType : block.type)).join("\n");
}

export async function converse<T>(parameters: StdioServerParameters, script: (session: Session) => Promise<T>): Promise<T> {
  const client = new Client({ name: "runner", version: "0" }, { capabilities: { roots: {} } });
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(FILES).href }] }));
  const transport = new StdioClientTransport({ ...parameters, cwd: FILES, stderr: "pipe" });
  let log = "";
  transport.stderr?.on("data", (chunk) => (log += chunk));
  const transcript: Session["transcript"] = [];
  const attempt: Session["attempt"] = (name, input) => client.callTool({ name, arguments: input }, undefined, PATIENCE) as Promise<CallToolResult>;
  const call: Call = async (tool, input = {}, expected = "") => {
    const result = await attempt(tool, input);
    transcript.push([tool, result]);
    assert.ok(!result.isError && textOf(result).includes(expected), `${tool} said: ${textOf(result)}`);
    return textOf(result);
  };
  try {
    await client.connect(transport, PATIENCE);
    const tools = (await client.listTools({}, PATIENCE)).tools.map(({ name }) => name).filter((name) => !name.startsWith("runner__"));
    return await script({ tools, call, attempt, transcript, log: () => log });
  } catch (error) {
    throw new Error(`${error}\n${log}`, { cause: error });
  } finally {
    await client.close();
  }
}
