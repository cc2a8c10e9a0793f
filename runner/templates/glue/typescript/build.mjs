// @ts-check
// Bundles a server with the modules here in place of Node's, and makes a component of it.

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const [entry, out] = process.argv.slice(2);
const here = import.meta.dirname;
const bundle = join(here, "bundle.js");

/** @type {Record<string, string>} */
const REPLACED = {
  fs: "fs.ts",
  "fs/promises": "promises.ts",
  process: "process.ts",
  "@modelcontextprotocol/server/stdio": "serve.ts",
  "@modelcontextprotocol/sdk/server/stdio.js": "transport.ts",
};

/** @type {import("esbuild").Plugin} */
const replace = {
  name: "wasi",
  setup(build) {
    build.onResolve({ filter: /^(node:|fs|process|guest:|@modelcontextprotocol)/ }, ({ path, resolveDir }) => {
      const replacement = REPLACED[path.replace(/^node:/, "")];
      if (path === "guest:server") return { path: entry };
      if (replacement && resolveDir !== here) return { path: join(here, replacement) };
      if (path.startsWith("node:")) return { errors: [{ text: `WASI has no ${path}; use a package that runs in browsers` }] };
    });
  },
};

try {
  await build({
    entryPoints: [join(here, "main.ts")],
    outfile: bundle,
    bundle: true,
    format: "esm",
    platform: "browser",
    target: "es2022",
    external: ["wasi:*"],
    // Reading it throws, outside a request for a page.
    define: { location: "undefined", "self.location": "undefined", "globalThis.location": "undefined" },
    plugins: [replace],
  });
} catch {
  process.exit(1);
}

const jco = new URL(".", import.meta.resolve("@bytecodealliance/jco")).href.replace(/(?<=\/jco\/).*/, "");
const { bin } = JSON.parse(readFileSync(new URL("package.json", jco), "utf8"));
const script = fileURLToPath(new URL(bin.jco, jco));
const options = ["--wit", join(here, "script.wit"), "--world-name", "typescript", "--disable", "fetch-event", "--out", out];
process.exit(spawnSync(process.execPath, [script, "componentize", bundle, ...options], { stdio: "inherit" }).status ?? 1);
