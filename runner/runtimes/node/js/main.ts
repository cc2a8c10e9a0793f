// The runtime's entry. `preload` and `preloaded` run ahead of the snapshot, and `main` runs in each instance.

import { bindings } from "./bindings/index.ts";
import { markTimeOrigin } from "./bindings/small.ts";
import { onRejection } from "./bindings/task_queue.ts";
import { defineLazily } from "./bindings/util.ts";
import { watchCatches } from "./blame.ts";
import { env } from "./environment.ts";
import { HOME, host } from "./host.ts";
import { internals } from "./internals.ts";
import { installIntl } from "./intl/index.ts";
import { completeRealm } from "./language/index.ts";
import { plainStack } from "./language/stacks.ts";
import { keepTarget } from "./language/weak_targets.ts";
import { bootstrap, library } from "./library.ts";
import { changedCode, openCache } from "./loader/cache.ts";
import { adaptRequire } from "./loader/commonjs.ts";
import { embed, importAhead, installBridge, moduleHooks, runEntry } from "./loader/esm.ts";
import { setLayout } from "./loader/layout.ts";
import { loadedAhead, prepare } from "./loader/preloading.ts";
import { functionText } from "./loader/sources.ts";
import { hasWork, runLoop } from "./loop.ts";
import { substitutes } from "./modules/index.ts";
import { compileParserAhead } from "./net/llhttp.ts";
import { installRoutes } from "./net/routes.ts";
import { speedUpPath } from "./path.ts";
import { exit, onUncaught, process, startClock } from "./process.ts";
import { runTask } from "./scope.ts";
import { storeScript, unpackAhead } from "./scripts.ts";
import { installStdio } from "./stdio.ts";
import createWebAssembly from "./webassembly/index.ts";

/** The script that `runner build` preloads, and the path that it seems to have. */
const SERVER = "server";
const SERVER_FILE = "/server.mjs";

/** Most servers import these, so the snapshot has them ready. */
const READY =
  "buffer child_process crypto events fs fs/promises http https module os path process readline stream stream/promises string_decoder tty url util".split(
    " ",
  );
/** Node loads these when they are first used, which is always. */
const READY_INTERNALS = ["internal/abort_controller", "internal/encoding", "internal/modules/esm/resolve"];

/** Loading makes little garbage, and a collection would touch every page of the snapshot. */
const FIRST_COLLECTION = 24 << 20;

/** Node's status when the top level awaits something that can never happen. */
const UNSETTLED = 13;

const HOUR = 3_600_000;

let isSetUp = false;
let hasOwnServer = false;

host.hooks = { ...moduleHooks, preload, preloaded, prepare, main, rejection: onRejection };
internals.functionText = functionText;
internals.keepTarget = keepTarget;
// Node's modules put their own in its place as they start.
internals.formatStack = plainStack;

function preload(name: string, source: string): void {
  if (name !== SERVER) return storeScript(name, source);
  embed(SERVER_FILE, source);
  hasOwnServer = true;
  // Its author may log with these, and stdout is for messages alone.
  console.log = console.info = console.debug = console.error;
}

function preloaded(): void {
  if (isSetUp) return;
  isSetUp = true;
  completeRealm(globalThis);
  installIntl(globalThis);
  defineLazily(globalThis, "WebAssembly", createWebAssembly, false);
  process.env = env;
  bootstrap({ process, bindings, substitutes });
  installStdio();
  library("internal/process/pre_execution").prepareMainThreadExecution();
  watchCatches();
  speedUpPath();
  adaptRequire();
  installBridge();
  installRoutes();
  for (const id of READY_INTERNALS) library(id);
  // This is `fetch`. Whichever copy of undici runs first makes the dispatcher for all.
  unpackAhead("node:internal/deps/undici/undici");
  compileParserAhead();
  runTask(undefined, () => READY.forEach(importAhead));
}

/** After the guest's name, the runner gives a package's digest, its layout and its executable. */
function main([_name, ...args]: string[]): void {
  host.collectGarbageAt(FIRST_COLLECTION + loadedAhead);
  if (!hasOwnServer && !openCache(args.shift()!)) warnOfChangedCode();
  if (!hasOwnServer) setLayout(args.shift()!);
  const [file, ...rest] = hasOwnServer ? [SERVER_FILE, ...args] : args;
  startProcess([file, ...rest]);
  // A handler may wait for nothing but its cancel. With no timer, the runner would take it for stalled.
  if (hasOwnServer) setInterval(() => {}, HOUR).unref();

  let hasLoaded = false;
  runTask(undefined, () => {
    runEntry(file).then(
      () => (hasLoaded = true),
      (error) => process.nextTick(onUncaught, error),
    );
  });
  do {
    runLoop();
    runTask(undefined, () => process.emit("beforeExit", process.exitCode ?? 0));
  } while (hasWork());
  if (!hasLoaded) process.exitCode ??= UNSETTLED;
  finish();
}

/** Gives `process` what differs between instances. */
function startProcess(args: string[]): void {
  startClock();
  markTimeOrigin();
  for (const [name, value] of host.environment()) env[name] = value;
  process.argv.push(...args);
  for (const folder of [HOME, env.PWD ?? "."]) {
    try {
      process.chdir(folder);
    } catch {
      // It stays where it is.
    }
  }
  if (env.NODE_DEBUG) library("internal/util/debuglog").initializeDebugEnv(env.NODE_DEBUG);
  if (env.NODE_PATH) library("module")._initPaths();
  if (env.NODE_NO_WARNINGS === "1") process.removeAllListeners("warning");
}

/** It does not call `process.exit`, which a server may have replaced. */
function finish(): never {
  process._exiting = true;
  runTask(undefined, () => process.emit("exit", process.exitCode ?? 0));
  return exit(process.exitCode ?? 0);
}

function warnOfChangedCode(): void {
  const changed = changedCode();
  if (changed)
    host.writeOutput(2, `This server has changed its own code, in ${changed}. The change lasts until it is updated.\n`);
}
