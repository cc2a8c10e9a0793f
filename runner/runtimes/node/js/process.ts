// The object that Node's modules make `process` of, and how the server ends.

import { blame, blameHandled, whileHandling } from "./blame.ts";
import { report, Unsupported } from "./errors.ts";
import { host } from "./host.ts";
import { library } from "./library.ts";
import { doChores } from "./loop.ts";
import { privateSymbols } from "./bindings/symbols.ts";

/** The release that recipe/library.mjs fetches. */
const VERSION = "24.21.0";
const EXECUTABLE = "/usr/bin/node";

/** Node's status when the handler of an uncaught exception throws. */
const HANDLER_FAILED = 7;

let startedAt = 0;

export const process: any = Object.assign(new (function process(): void {} as any)(), {
  title: "node",
  version: `v${VERSION}`,
  versions: {
    node: VERSION,
    modules: "137",
    napi: "10",
    v8: "13.6.0.0",
    uv: "1.52.0",
    openssl: "3.6.3",
    sqlite: "3.55.0",
    zlib: "1.3.1",
    undici: "7.30.4",
  },
  release: { name: "node", lts: "Krypton" },
  // Packages take any other name for a browser, or refuse to run.
  platform: "linux",
  arch: "x64",
  pid: 2,
  ppid: 1,
  argv: ["node"],
  execArgv: [],
  execPath: EXECUTABLE,
  debugPort: 9229,
});
process[privateSymbols.exit_info_private_symbol] = new Int32Array(3);

export function startClock(): void {
  startedAt = host.now();
}

/** Milliseconds since the server started. */
export function elapsed(): number {
  return host.now() - startedAt;
}

/** The handlers of `exit` have run by now. */
export function exit(status: number): never {
  doChores();
  if (status !== 0) blameHandled();
  return host.exit(status);
}

/** Returns only if the server has handled it. */
export function onUncaught(error: unknown, isRejection: boolean = false): void {
  try {
    if (whileHandling(error, () => process._fatalException(error, isRejection))) return;
  } catch (another) {
    return fail(another, HANDLER_FAILED);
  }
  fail(error, process.exitCode ?? 1);
}

function fail(error: unknown, status: number): never {
  blame(error);
  if (error instanceof Unsupported) report(error);
  else host.writeOutput(2, `${library("util").inspect(error)}\n`);
  return exit(status);
}
