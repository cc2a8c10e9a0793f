// Node's `path` loops over characters in JavaScript. Here the engine does that for `normalize` and
// `resolve`, on which `join` and `relative` are built. Errors are left to the originals.

import { host } from "./host.ts";
import { library } from "./library.ts";
import { process } from "./process.ts";

export function speedUpPath(): void {
  const path = library("path");
  const { normalize, resolve } = path;
  Object.assign(path, {
    normalize(text: string): string {
      return isText(text) ? host.normalizePath(text) : normalize(text);
    },

    resolve(...parts: string[]): string {
      let joined = "";
      for (let index = parts.length - 1; !joined.startsWith("/"); index--) {
        const part = index >= 0 ? parts[index] : process.cwd();
        if (!isText(part) || index < -1) return resolve(...parts);
        if (part !== "") joined = `${part}/${joined}`;
      }
      return host.normalizePath(`${joined}.`);
    },
  });
}

function isText(value: unknown): boolean {
  return typeof value === "string" && value.isWellFormed();
}
