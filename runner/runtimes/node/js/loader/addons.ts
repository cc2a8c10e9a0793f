// Native addons, and the packages that hold one for each platform. None is here, so each fails when it is used.

import { report, Unsupported } from "../errors.ts";
import { CallSite, userCallSites } from "../language/stacks.ts";
import { addonFor } from "../special_cases.ts";

const MAX_FRAMES = 1000;

/** Each is the latest of its time, so a load has met one if this has changed. */
let latest: Unsupported | undefined;

/** It is not logged until it matters: many packages try an addon, and do without. */
export function missingAddon(name: string): Unsupported {
  return (latest = new Unsupported(`a native addon${name ? ` (${name})` : ""}`));
}

/** As `process.dlopen`. */
export function loadAddon(module: { exports: unknown }, file: string): void {
  module.exports = findAddon(file);
}

export function findAddon(file: unknown): object {
  const path = typeof file === "string" ? file : "";
  const ours = addonFor(path);
  if (ours) return ours();
  throw missingAddon(path.slice(path.lastIndexOf("/") + 1));
}

/**
 * A package that cannot load without an addon would stop the server, whether or not it is ever used.
 * So unless some `try` is there to do without it, the importer gets something that fails when it is used.
 */
export function loadOrStandIn(load: () => unknown): any {
  const before = latest;
  try {
    return load();
  } catch (error) {
    // Loaders wrap the cause in errors of their own.
    const lack = error instanceof Unsupported ? error : latest !== before ? latest : undefined;
    if (!lack || userCallSites(MAX_FRAMES).some(CallSite.isGuarded)) throw error;
    return standIn(lack);
  }
}

function standIn(lack: Unsupported): Function {
  const fail = (): never => {
    throw report(lack.markUsed());
  };
  const proxy: Function = new Proxy(function standIn() {}, {
    get(own, key) {
      if (key === "prototype") return own.prototype;
      if (key === Symbol.toPrimitive) return fail;
      return key === "then" || key === "__esModule" || typeof key === "symbol" ? undefined : proxy;
    },
    apply: fail,
    construct: fail,
  });
  return proxy;
}
