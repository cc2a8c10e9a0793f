// The libraries that are known to do nothing but define things, and which of them a package uses.

import { recallFact, rememberFact } from "./cache.ts";

/** The SDK's transports for HTTP are not among them, since their dependencies look at their surroundings. */
const LIBRARIES: RegExp[] = [
  /\/node_modules\/@modelcontextprotocol\/sdk\/dist\/(esm\/|cjs\/)?(types|server\/(index|mcp|stdio))\.js$/,
  /\/node_modules\/@modelcontextprotocol\/server\/dist\/(index|stdio)\.[cm]js$/,
  /\/node_modules\/zod\/((v3|v4|v4-mini|mini|lib)\/)?index\.[cm]?js$/,
];

const FACT = "libraries";

/** Has it loaded ahead from the next start on, if it is one of those libraries. */
export function noteModule(file: string): void {
  if (!LIBRARIES.some((pattern) => pattern.test(file))) return;
  const known = usedLibraries();
  if (!known.includes(file)) rememberFact(FACT, [...known, file].join("\n"));
}

export function usedLibraries(): string[] {
  return recallFact(FACT)?.split("\n") ?? [];
}
