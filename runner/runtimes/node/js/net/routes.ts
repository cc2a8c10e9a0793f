// What a connection is for. Node's `net` hands its handle only an address, and the runner needs the name and the purpose.

import { host } from "../host.ts";
import { library } from "../library.ts";
import { connectsForHttp } from "../special_cases.ts";
import type { Transport } from "./transport.ts";

export interface Route {
  name: string;
  protocol: "tcp" | "http" | "https";
  /** Puts TLS over what it has connected by. */
  encrypt?: (transport: Transport) => Transport;
}

/** A socket of `tls`'s has this, to say who encrypts for it. */
export const SECURITY = Symbol("security");
export type Security = "by the runner" | Route["encrypt"];

export const routes = new WeakMap<object, Route>();

/** The socket for which Node's `net` is looking a name up at this moment, if the server has left that to it. */
export let lookingUpFor: NodeJS.EventEmitter | undefined;

/** The names that the server has lately looked up, oldest first, each with the addresses that it was given. */
const lookedUp = new Map<string, string[]>();
const MAX_LOOKED_UP = 256;

export function rememberLookup(name: string, addresses: string[]): void {
  const known = lookedUp.get(name.toLowerCase()) ?? [];
  lookedUp.delete(name.toLowerCase());
  // Each family may be asked for by itself.
  lookedUp.set(name.toLowerCase(), [...new Set([...addresses, ...known])].slice(0, 64));
  if (lookedUp.size > MAX_LOOKED_UP) lookedUp.delete(lookedUp.keys().next().value!);
}

/** A library may look a name up itself, and connect to the address. The runner must be given the name. */
export function nameFor(address: string, port: number): string {
  const names = [...lookedUp.keys()].filter((name) => isAddressOf(name, address)).reverse();
  return [...names, address].find((name) => host.mayConnect(name.toWellFormed(), port)) ?? names[0] ?? address;
}

export function isAddressOf(name: string, address: string): boolean {
  return lookedUp.get(name)?.includes(address) ?? false;
}

/** An agent passes on its key, and a request that has no agent passes on its own options. */
export function isForHttp(options: Record<string, any>): boolean {
  return (
    "_agentKey" in options ||
    "_defaultAgent" in options ||
    "method" in options ||
    "headers" in options ||
    connectsForHttp(options)
  );
}

export function installRoutes(): void {
  const net = library("net");
  const { connect } = net.Socket.prototype;
  net.Socket.prototype.connect = function (this: any, ...given: any[]): object {
    const [options] = Array.isArray(given[0]) ? given[0] : net._normalizeArgs(given);
    const name = String(options?.host || "localhost");
    const security: Security = this[SECURITY];
    if (typeof security === "function") routes.set(this, { name, protocol: "tcp", encrypt: security });
    else routes.set(this, { name, protocol: security ? "https" : options && isForHttp(options) ? "http" : "tcp" });
    lookingUpFor = options?.lookup ? undefined : this;
    try {
      return connect.apply(this, given);
    } finally {
      lookingUpFor = undefined;
    }
  };
}
