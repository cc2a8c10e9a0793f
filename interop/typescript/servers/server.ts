// What is known of one published server, and where its things are kept.

import { readFileSync } from "node:fs";
import { join } from "node:path";

/** A tool, its arguments, and some text that a real answer holds. */
export type Call = [tool: string, input: Record<string, unknown>, expected: string];

export interface Server {
  /** NAME@VERSION */
  package: string;
  args?: string[];
  /** Every key is made up. */
  env?: Record<string, string>;
  /** What the mock answers, by the start of the address. A string is sent as it is, and the rest as JSON. */
  pages?: Record<string, unknown>;
  calls: Call[];
  /** What differs for a reason that is not the runtime, such as the time. */
  varies?: RegExp;
  /** For a server that cannot work in the sandbox: what it must be told that it needs. */
  needs?: string;
  isInCi?: true;
}

/** In a server's arguments, this grants it a folder with a few files in it. */
export const FILES: string = join(import.meta.dirname, "files");

export function nameOf(server: Server): string {
  return server.package.slice(0, server.package.lastIndexOf("@"));
}

export function hostsOf(server: Server): string[] {
  return [...new Set(Object.keys(server.pages ?? {}).map((address) => new URL(address).hostname))];
}

/** Where npm installs it for Node.js. */
export function nativeFolder(server: Server): string {
  return join(import.meta.dirname, "native", server.package.replaceAll("/", "+"));
}

export function nativeExecutable(server: Server): string {
  const root = join(nativeFolder(server), "node_modules", nameOf(server));
  const { bin } = JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as { bin: string | Record<string, string> };
  return join(root, typeof bin === "string" ? bin : (bin[nameOf(server).replace(/.*\//, "")] ?? Object.values(bin)[0]));
}
