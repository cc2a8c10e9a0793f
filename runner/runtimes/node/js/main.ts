// The runtime's entry. Its top level runs once, ahead of the snapshot; `main` runs in each instance.

// This one must be first.
import { restoreLanguage } from "./borrowed/language.ts";

import console from "node:console";
import { speedUpBuffer } from "./borrowed/buffer.ts";
import { mendBorrowedModules } from "./borrowed/mends.ts";
import { speedUpPath } from "./borrowed/path.ts";
import { builtin, builtinName, completeBuiltins } from "./builtins.ts";
import { onPromiseStep } from "./context.ts";
import { attempt } from "./fs/errors.ts";
import { installGlobals } from "./globals.ts";
import { HOME, host } from "./host.ts";
import { changedCode, openCache } from "./loader/cache.ts";
import { Module } from "./loader/commonjs.ts";
import { embed, moduleHooks, runEntry } from "./loader/esm.ts";
import { installFunctionText } from "./loader/function_text.ts";
import { setLayout } from "./loader/layout.ts";
import { prepare } from "./loader/preloading.ts";
import { hasWork, runLoop } from "./loop.ts";
import process, { exit, startProcess } from "./process.ts";
import { storeScript } from "./scripts.ts";
import { failures, nextTick, onRejection, runTask } from "./tasks.ts";
import { setInterval } from "./timers.ts";

/** The script that `runner build` preloads, and the path that it seems to have. */
const SERVER = "server";
const SERVER_FILE = "/server.mjs";

/** Loading makes little garbage, and a collection would touch every page of the snapshot. */
const FIRST_COLLECTION = 24 << 20;

/** Node's status when the top level awaits something that can never happen. */
const UNSETTLED = 13;

const HOUR = 3_600_000;

let hasOwnServer = false;

Object.assign(process, {
  getBuiltinModule: (specifier: string): unknown => builtin(builtinName(specifier) ?? ""),
});
restoreLanguage();
mendBorrowedModules();
speedUpBuffer();
speedUpPath();
installGlobals();
installFunctionText();
completeBuiltins({ module: Module });

host.hooks = { ...moduleHooks, preload, prepare, main, rejection: onRejection, promise: onPromiseStep };

function preload(name: string, source: string): void {
  if (name !== SERVER) return storeScript(name, source);
  embed(SERVER_FILE, source);
  hasOwnServer = true;
  // Its author may log with these, and stdout is for messages alone.
  console.log = console.info = console.debug = console.error;
}

/** After the guest's name, the runner gives a package's digest, its layout and its executable. */
function main([_name, ...args]: string[]): void {
  host.collectGarbageAt(FIRST_COLLECTION);
  if (!hasOwnServer && !openCache(args.shift()!)) warnOfChangedCode();
  if (!hasOwnServer) setLayout(args.shift()!);
  const [file, ...rest] = hasOwnServer ? [SERVER_FILE, ...args] : args;
  startProcess(host.environment(), [file, ...rest]);
  attempt(() => host.files.chdir(HOME));
  attempt(() => host.files.chdir(process.env.PWD ?? "."));
  // A handler may wait for nothing but its cancel. With no timer, the runner would take it for stalled.
  if (hasOwnServer) setInterval(() => {}, HOUR).unref();

  let hasLoaded = false;
  runTask(undefined, () => {
    runEntry(file).then(
      () => (hasLoaded = true),
      (error) => nextTick(failures.uncaught, error),
    );
  });
  do {
    runLoop();
    runTask(undefined, () => process.emit("beforeExit", process.exitCode ?? 0));
  } while (hasWork());
  exit(process.exitCode ?? (hasLoaded ? 0 : UNSETTLED));
}

function warnOfChangedCode(): void {
  const changed = changedCode();
  if (changed) host.writeOutput(2, `This server has changed its own code, in ${changed}. The change lasts until it is updated.\n`);
}
