// Libraries that cannot work in the sandbox as they are, and what is loaded in their place.
//
// Each is a building block that many servers share, never a server.

import { EventEmitter } from "node:events";
import { basename } from "node:path";
import { lacking, Unsupported } from "../errors.ts";
import { host } from "../host.ts";
import { undici } from "../http/undici.ts";
import type { Callback } from "../tasks.ts";

/** pino's transports run in a worker thread. Their lines go to the log instead. */
class ThreadStream extends EventEmitter {
  readonly ready = true;

  write(text: string): boolean {
    return host.writeOutput(2, text.toWellFormed());
  }

  flush(done?: Callback): void { done?.(); }
  flushSync(): void {}
  end(): void {}
  ref(): void {}
  unref(): void {}
}

/** These search for an addon's file, and would report every place that they had looked in. */
function findAddon(name: unknown): never {
  throw new Unsupported(`a native addon${typeof name === "string" ? ` (${basename(name)})` : ""}`);
}

/** It would tell the user to install Chrome, which cannot help. */
const puppeteer = {
  ...Object.fromEntries(["connect", "defaultArgs", "executablePath", "launch"].map((name) => [name, lacking("a browser")])),
  KnownDevices: {},
  TimeoutError: class TimeoutError extends Error {},
};

export const REPLACEMENTS: Map<string, object> = new Map<string, object>([
  ["bindings", findAddon],
  ["node-gyp-build", findAddon],
  ["puppeteer", puppeteer],
  ["thread-stream", ThreadStream],
  ["undici", undici],
]);
