// Node's modules, by name.

import assert from "node:assert";
import buffer from "node:buffer";
import console from "node:console";
import * as crypto from "node:crypto";
import diagnosticsChannel from "node:diagnostics_channel";
import domain from "node:domain";
import events from "node:events";
import os from "node:os";
import path from "node:path";
import punycode from "node:punycode";
import querystring from "node:querystring";
import stream from "node:stream";
import streamConsumers from "node:stream/consumers";
import streamPromises from "node:stream/promises";
import * as webStreams from "node:stream/web";
import { StringDecoder } from "node:string_decoder";
import url from "node:url";
import util from "node:util";
import zlib from "node:zlib";
import { lacking } from "./errors.ts";
import fs, { promises } from "./fs/index.ts";
import { host } from "./host.ts";
import { http, http2, https } from "./http/index.ts";
import asyncHooks from "./modules/async_hooks.ts";
import childProcess from "./modules/child_process.ts";
import { dns, dnsPromises, net, tls, tty } from "./modules/net.ts";
import { perfHooks } from "./modules/perf_hooks.ts";
import { readline, readlinePromises } from "./modules/readline.ts";
import { timers, timersPromises } from "./modules/timers.ts";
import vm from "./modules/vm.ts";
import workerThreads from "./modules/worker_threads.ts";
import NAMES from "./names.json";
import process from "./process.ts";

/** All that Node's own modules export, each list separated by spaces. */
const EXPORTS: Record<string, { functions: string; values: string }> = NAMES;

/** These are found only with `node:` before them. */
const PREFIXED = ["sea", "sqlite", "test", "test/reporters"];

const heapStatistics = (): object => ({ total_heap_size: host.memorySize(), used_heap_size: host.heapSize(), heap_size_limit: 2 ** 32 });

const modules = new Map<string, any>(
  Object.entries({
    assert,
    "assert/strict": assert.strict,
    async_hooks: asyncHooks,
    buffer,
    child_process: childProcess,
    cluster: { isPrimary: true, isMaster: true, isWorker: false },
    console,
    constants: { ...os.constants.errno, ...os.constants.signals, ...fs.constants, ...crypto.constants },
    crypto: { ...crypto },
    diagnostics_channel: diagnosticsChannel,
    dns,
    "dns/promises": dnsPromises,
    domain,
    events,
    fs,
    "fs/promises": promises,
    http,
    http2,
    https,
    inspector: { url: (): undefined => undefined },
    net,
    os,
    path,
    "path/posix": path.posix,
    "path/win32": path.win32,
    perf_hooks: perfHooks,
    process,
    punycode,
    querystring,
    readline,
    "readline/promises": readlinePromises,
    stream,
    "stream/consumers": streamConsumers,
    "stream/promises": streamPromises,
    "stream/web": { ...webStreams },
    string_decoder: { StringDecoder },
    sys: util,
    timers,
    "timers/promises": timersPromises,
    tls,
    tty,
    url,
    util,
    "util/types": util.types,
    v8: { getHeapStatistics: heapStatistics, startupSnapshot: { isBuildingSnapshot: (): boolean => false } },
    vm,
    worker_threads: workerThreads,
    zlib,
  }),
);

export const builtinModules: string[] = Object.keys(EXPORTS).map((name) => (PREFIXED.includes(name) ? `node:${name}` : name));

/** Its name with no `node:`, if the specifier is one of Node's modules. */
export function builtinName(specifier: string): string | undefined {
  const name = specifier.startsWith("node:") ? specifier.slice("node:".length) : specifier;
  return Object.hasOwn(EXPORTS, name) && (name !== specifier || !PREFIXED.includes(name)) ? name : undefined;
}

export function builtin(name: string): any {
  return modules.get(name);
}

/** The names that an ES module can import from it. */
export function builtinExports(name: string): string[] {
  return [...words(EXPORTS[name].functions), ...words(EXPORTS[name].values)];
}

/** Adds the modules that need the loader. Then every function that Node has and we lack is made to say so. */
export function completeBuiltins(more: Record<string, object>): void {
  for (const [name, { functions }] of Object.entries(EXPORTS)) {
    const module = modules.get(name) ?? more[name] ?? {};
    modules.set(name, module);
    for (const key of words(functions)) {
      if (module[key] === undefined) module[key] = lacking(`${key} of node:${name}`);
      else restoreName(module[key], key);
    }
  }
}

/** The bundler numbers a class whose name is taken, and packages go by such names as `AbortSignal`. */
export function restoreName(value: unknown, name: string): void {
  if (typeof value === "function" && value.name !== name && value.name.replace(/^_+|\d+$/g, "") === name) {
    Object.defineProperty(value, "name", { value: name });
  }
}

function words(text: string): string[] {
  return text.split(" ").filter(Boolean);
}
