// The runner, its configuration and a client of it, in a network namespace with names and an authority of its own.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport, type StdioServerParameters } from "@modelcontextprotocol/sdk/client/stdio.js";
import { bringUpLoopback, emptied } from "../servers/server.js";
import { BROWSER } from "./signing_in.js";

export const [RUNNER, ...FOLDERS] = process.argv.slice(3);

export const here = (...names: string[]): string => join(import.meta.dirname, "scene", ...names);

/** It is made up. */
export const PASSWORD = "made-up-password";

/** Only in looks: it is given to this namespace's loopback interface, and there is no other. */
export const PUBLIC_ADDRESS = "11.0.0.1";

export const [AUTHORITY, CERTIFICATE, KEY] = [here("ca.pem"), here("server.pem"), here("server.key")];

const PATIENCE = { timeout: 600_000 };
const SETTINGS = ["--config", here("conf/runner.toml"), ...FOLDERS];
const VARIABLES = { PATH: process.env.PATH!, HOME: here("home"), BROWSER, NODE_EXTRA_CA_CERTS: AUTHORITY };

export type Call = (tool: string, input: Record<string, unknown>) => Promise<string>;

/** Each of `hosts` leads here, and the one certificate is for all of them. */
export function setScene(hosts: string[]): void {
  bringUpLoopback();
  execFileSync("ip", ["address", "add", `${PUBLIC_ADDRESS}/32`, "dev", "lo"]);
  emptied(here());
  emptied(here("home"));
  replaceSystemFile("hosts", ["127.0.0.1 localhost", ...hosts.map((host) => `${PUBLIC_ADDRESS} ${host}`)].join("\n"));
  replaceSystemFile("resolv.conf", "nameserver 127.0.0.1");
  const issue = (...words: string[]): Buffer => execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", ...words], { stdio: "pipe" });
  issue("-subj", "/CN=Authority", "-addext", "keyUsage=keyCertSign", "-keyout", here("ca.key"), "-out", AUTHORITY);
  const extensions = ["-addext", `subjectAltName=${hosts.map((host) => `DNS:${host}`).join(",")}`, "-addext", "basicConstraints=CA:FALSE"];
  issue("-subj", "/CN=server", "-CA", AUTHORITY, "-CAkey", here("ca.key"), ...extensions, "-keyout", KEY, "-out", CERTIFICATE);
  chmodSync(KEY, 0o600);
}

/** Returns all that it printed. It does not block, since the servers are in this process. */
export async function run(command: string, ...words: string[]): Promise<string> {
  const running = promisify(execFile)(RUNNER, [command, ...SETTINGS, ...words], { env: VARIABLES, ...PATIENCE });
  const { stdout, stderr } = await running.catch((error) => assert.fail(error.stdout + error.stderr));
  return stdout + stderr;
}

/** A runner that serves these guests of the configuration. */
export function serving(...guests: string[]): StdioServerParameters {
  return { command: RUNNER, args: ["serve", ...guests.map((name) => `--guest=${name}`), ...SETTINGS], env: VARIABLES };
}

export function natively(command: string, args: string[], env: Record<string, string> = {}): StdioServerParameters {
  return { command, args, env: { ...VARIABLES, ...env } };
}

export async function converse<T>(server: StdioServerParameters, script: (call: Call, pid: number) => Promise<T>): Promise<T> {
  const [client, transport] = [new Client({ name: "runner", version: "0" }), new StdioClientTransport({ ...server, stderr: "pipe" })];
  let log = "";
  transport.stderr?.on("data", (chunk) => (log += chunk));
  const call: Call = (name, input) => client.callTool({ name, arguments: input }, undefined, PATIENCE).then(({ content }) => JSON.stringify(content));
  try {
    await client.connect(transport, PATIENCE);
    return await script(call, transport.pid!);
  } catch (error) {
    throw new Error(`${error}\n${log.slice(-3000)}`, { cause: error });
  } finally {
    await client.close();
  }
}

function replaceSystemFile(name: string, content: string): void {
  writeFileSync(here(name), `${content}\n`);
  execFileSync("mount", ["--bind", here(name), `/etc/${name}`]);
}
