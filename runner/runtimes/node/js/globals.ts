// Node's global names, beyond the language's own.

import { Buffer } from "node:buffer";
import console from "node:console";
import { webcrypto } from "node:crypto";
import { Duplex } from "node:stream";
import * as webStreams from "node:stream/web";
import { URL, URLSearchParams } from "node:url";
import { createBrotliCompress, createBrotliDecompress, createDeflate, createDeflateRaw, createGunzip, createGzip, createInflate, createInflateRaw } from "node:zlib";
import { AbortController, AbortSignal, DOMException } from "borrowed:abort_controller";
import { TextDecoder, TextEncoder } from "borrowed:encoding";
import { CustomEvent, Event, EventTarget } from "borrowed:events";
import { Blob, File } from "borrowed:http_blob";
import { FormData } from "borrowed:http_form_data";
import structuredClone from "borrowed:structured_clone";
import { watchCatches } from "./blame.ts";
import { builtin, restoreName } from "./builtins.ts";
import { lacking, report, Unsupported } from "./errors.ts";
import { host } from "./host.ts";
import { fetch } from "./http/fetch.ts";
import { Headers } from "./http/headers.ts";
import { Request, Response } from "./http/messages.ts";
import { installIntl } from "./intl.ts";
import { performance } from "./modules/perf_hooks.ts";
import { timerFunctions } from "./modules/timers.ts";
import { MessageChannel, MessageEvent, MessagePort } from "./modules/worker_threads.ts";
import process from "./process.ts";
import { streams } from "./stdio.ts";
import { queueMicrotask } from "./tasks.ts";

type Codecs = Record<string, () => Duplex>;

function compressionStream(codecs: Codecs): Function {
  return function CompressionStream(this: object, format: string): void {
    if (!Object.hasOwn(codecs, format)) throw new TypeError(`The format ${format} is not supported`);
    Object.assign(this, Duplex.toWeb(codecs[format]()));
  };
}

const compression = {
  CompressionStream: compressionStream({ brotli: createBrotliCompress, deflate: createDeflate, "deflate-raw": createDeflateRaw, gzip: createGzip }),
  DecompressionStream: compressionStream({ brotli: createBrotliDecompress, deflate: createInflate, "deflate-raw": createInflateRaw, gzip: createGunzip }),
};

const NO_WEBASSEMBLY = "WebAssembly of its own";

/** Libraries that a server may never use compile their modules as they load, and handle no failure. */
function refuseWebAssembly(module: unknown): Promise<never> {
  const error = Object.assign(new Unsupported(NO_WEBASSEMBLY), { isHarmless: true });
  return Promise.reject(isUndicisParser(module) ? error : report(error.markUsed()));
}

/** So many servers bundle it unused that a word of it in the log would mislead. */
function isUndicisParser(module: unknown): boolean {
  return Buffer.isBuffer(module) && module.subarray(0, 1024).includes("wasm_on_headers_complete");
}

const WebAssembly = {
  compile: refuseWebAssembly,
  instantiate: refuseWebAssembly,
  validate: (): boolean => false,
  ...Object.fromEntries(["Global", "Instance", "Memory", "Module", "Table"].map((name) => [name, lacking(NO_WEBASSEMBLY)])),
  CompileError: Error, LinkError: Error, RuntimeError: Error,
};

export function installGlobals(): void {
  Object.assign(process, streams);
  Object.assign(builtin("buffer"), { atob, btoa });
  Object.assign(builtin("stream/web"), compression);
  const globals = {
    global: globalThis, process, console, Buffer, performance, crypto: webcrypto, queueMicrotask, structuredClone,
    AbortController, AbortSignal, DOMException, CustomEvent, Event, EventTarget, MessageChannel, MessageEvent, MessagePort,
    URL, URLSearchParams, TextDecoder, TextEncoder, Blob, File, FormData, fetch, Headers, Request, Response,
    ...timerFunctions, ...webStreams, ...compression, WebAssembly,
    BroadcastChannel: lacking("a BroadcastChannel"),
    PerformanceObserver: lacking("a PerformanceObserver"),
    WebSocket: lacking("a WebSocket"),
    navigator: { userAgent: "Node.js/24", hardwareConcurrency: 1, language: "en-US", languages: ["en-US"], platform: "linux" },
  };
  for (const [name, value] of Object.entries(globals)) {
    restoreName(value, name);
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }
  // The engine's own would give the same numbers in every instance of the snapshot.
  Math.random = host.random;
  installIntl();
  watchCatches();
}
