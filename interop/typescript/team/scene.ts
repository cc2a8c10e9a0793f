// Runners and the programs around them, in a network namespace of their own.

import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AUDIENCE, ISSUER } from "./issuer.js";

export const [RUNNER, CACHE_FLAG, DATA_FLAG] = process.argv.slice(3);
export const SIGN_IN: string[] = [`--oauth-issuer=${ISSUER}`, `--oauth-audience=${AUDIENCE}`];

/** The folders of the manual's examples and of the built guests, the Python client, and the collector. */
export const { DEPLOY, GUESTS, PYTHON_CLIENT, ROTEL } = process.env as Record<string, string>;

const MODERN = "2026-07-28";
const running = new Set<ChildProcess>();
process.on("exit", () => running.forEach((child) => child.kill("SIGKILL")));

export const here = (...names: string[]): string => join(import.meta.dirname, "scene", ...names);

export class Program {
  /** The end of all that it has printed. */
  output = "";
  readonly child: ChildProcess;

  constructor(command: string, words: string[], env: Record<string, string> = {}) {
    this.child = spawn(command, words, { env: { PATH: process.env.PATH!, HOME: here(), ...env }, stdio: ["ignore", "pipe", "pipe"] });
    running.add(this.child);
    for (const stream of [this.child.stdout, this.child.stderr]) stream!.on("data", (chunk) => (this.output = (this.output + chunk).slice(-1_000_000)));
  }

  /** Fails if it ends first, or takes ten minutes. */
  async until(isMet: () => Promise<boolean> | boolean): Promise<this> {
    const deadline = Date.now() + 600_000;
    while (!(await isMet())) {
      assert.ok(this.child.exitCode === null && Date.now() < deadline, this.output.slice(-3000));
      await sleep(50);
    }
    return this;
  }

  answering(url: string): Promise<this> {
    return this.until(() => fetch(url).then((response) => response.ok, () => false));
  }

  /** Returns its exit code. */
  async stop(): Promise<number | null> {
    const ended = once(this.child, "exit");
    this.child.kill();
    return (await ended)[0];
  }
}

export function startRunner(port: number, config: string, flags: string[], env: Record<string, string> = {}): Promise<Program> {
  writeFileSync(here("runner.toml"), `version = 1\n${config}`);
  const folders = [CACHE_FLAG, DATA_FLAG, `--artifact-dir=${here("artifacts")}`, `--config=${here("runner.toml")}`];
  return new Program(RUNNER, ["serve", `--http=${port}`, ...folders, ...flags], env).answering(`http://127.0.0.1:${port}/readyz`);
}

export function startCollector(...flags: string[]): Promise<Program> {
  const collector = new Program(ROTEL, ["start", "--exporter=blackhole", "--otlp-http-endpoint=127.0.0.1:4318", ...flags]);
  return collector.until(() => fetch("http://127.0.0.1:4318/").then(() => true, () => false));
}

/** The headers and the body of a modern call. */
export function modernCall(name: string, input: object, token?: string): { headers: Record<string, string>; body: string } {
  const meta = { "io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {} };
  const headers = { "content-type": "application/json", "mcp-protocol-version": MODERN, "mcp-method": "tools/call", "mcp-name": name };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: input, _meta: meta } });
  return { headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) }, body };
}

/** The text of a call that must succeed. */
export async function call(name: string, input: object, token?: string): Promise<string> {
  const answer = await (await fetch(AUDIENCE, { method: "POST", ...modernCall(name, input, token) })).text();
  const { result } = JSON.parse(answer.split(/^data: /m).at(-1)!);
  assert.ok(result && !result.isError, answer);
  return result.content[0].text;
}
