// What is known of one published server, and where its things are kept.

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";

/** The version that the runtime has. */
const PYTHON_VERSION = "3.14";

/**
 * A tool, its arguments, and some text that a real answer holds.
 *
 * `denial` is for a call that the sandbox stops before the server can: the text that its answer holds there instead.
 */
export type Call = [tool: string, input: Record<string, unknown>, expected: string, denial?: string];

export interface Server {
  /** NAME@VERSION */
  package: string;
  /** It is npm if left out. */
  registry?: "pypi";
  /** For PyPI: its executable, if that is not named after it. */
  bin?: string;
  args?: string[];
  /** Every key is made up. */
  env?: Record<string, string>;
  /** Further files for its folder, as JSON, by their names. */
  files?: Record<string, unknown>;
  /** Files in the user's home folder, as JSON, by their paths. The folder of each is granted, as the table's warning asks. */
  homeFiles?: Record<string, unknown>;
  /** What the mock answers, by the start of the address. A string is sent as it is, and the rest as JSON. */
  pages?: Record<string, unknown>;
  calls: Call[];
  /** What differs for a reason that is not the runtime, such as the time. */
  varies?: RegExp;
  /** For a server that cannot work in the sandbox: what it must be told that it needs. */
  needs?: string;
  /** What a working server tries and goes on without. Only in the sandbox do its results say so, and one must. */
  goesWithout?: string;
  /** A host that it reports its use to, which the table does not grant. Only in the sandbox do its results say so, and one must. */
  reportsTo?: string;
  isInCi?: true;
}

/** A folder with a few files in it. It is the client's project. */
export const FILES: string = join(import.meta.dirname, "files");

/** The user's home folder. */
export const HOME: string = join(import.meta.dirname, "home");

/** It is long enough for the runner to hold back, and give the guest a stand-in. */
export const KEY = "made-up-0123456789";

/** A name for servers that fetch any page. */
export const PUBLIC_HOST = "public.example.com";

/** The one name in the servers' pages that leads to a private address. */
export const PRIVATE_HOST = "private.example.com";

export function registryOf(server: Server): "npm" | "pypi" {
  return server.registry ?? "npm";
}

/** How the runner's commands name it. */
export function guestOf(server: Server): string[] {
  return [`${registryOf(server)}:${server.package}`, ...(server.bin ? [`--bin=${server.bin}`] : [])];
}

export function nameOf(server: Server): string {
  return server.package.slice(0, server.package.lastIndexOf("@"));
}

export function versionOf(server: Server): string {
  return server.package.slice(server.package.lastIndexOf("@") + 1);
}

export function hostsOf(server: Server): string[] {
  return [...new Set(Object.keys(server.pages ?? {}).map((address) => new URL(address).hostname))];
}

export function emptied(folder: string): string {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  return folder;
}

/** For the runner, and for Node.js or CPython. Neither runs any code of the package's. */
export function fetchBoth(server: Server, runner: string, folders: string[]): void {
  fetchForRunner(server, runner, folders);
  installNatively(server, []);
}

export function fetchForRunner(server: Server, runner: string, folders: string[]): void {
  execFileSync(runner, ["inspect", ...guestOf(server), ...folders], { stdio: ["ignore", "ignore", "inherit"] });
}

/** `others` are further requirements, for PyPI. */
export function installNatively(server: Server, others: string[]): void {
  if (server.registry === "pypi") installForCPython(server, others);
  else installForNode(server);
}

function installForCPython(server: Server, others: string[]): void {
  const environment = nativeFolder(server);
  if (!existsSync(environment)) execFileSync("uv", ["venv", "--quiet", "--no-project", `--python=${PYTHON_VERSION}`, environment]);
  const requirements = [server.package.replace("@", "=="), ...others];
  execFileSync("uv", ["pip", "install", "--quiet", "--only-binary=:all:", `--python=${environment}`, ...requirements]);
}

function installForNode(server: Server): void {
  const cwd = nativeFolder(server);
  if (existsSync(join(cwd, "package-lock.json"))) return;
  mkdirSync(cwd, { recursive: true });
  writeFileSync(join(cwd, "package.json"), "{}");
  execFileSync("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error", server.package], { cwd });
}

/** Refuses unless this is a new network namespace, the only place where servers are run natively. */
export function bringUpLoopback(): void {
  if (Object.keys(networkInterfaces()).length > 0) throw new Error("this has a network; run it through `cargo xtask`");
  execFileSync("ip", ["link", "set", "lo", "up"]);
}

/** Where it is installed for Node.js or CPython. */
export function nativeFolder(server: Server): string {
  const prefix = server.registry ? `${server.registry}+` : "";
  return join(import.meta.dirname, "native", prefix + server.package.replaceAll("/", "+"));
}

export function nativeExecutable(server: Server): string {
  if (server.registry === "pypi") return join(nativeFolder(server), "bin", server.bin ?? nameOf(server));
  const root = join(nativeFolder(server), "node_modules", nameOf(server));
  const { bin } = JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as { bin: string | Record<string, string> };
  return join(root, typeof bin === "string" ? bin : (bin[nameOf(server).replace(/.*\//, "")] ?? Object.values(bin)[0]));
}
