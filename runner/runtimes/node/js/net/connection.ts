// A TCP connection through the runner, to a host and a port that are granted.

import { host } from "../host.ts";
import { newSource, unwatch, watch } from "../loop.ts";
import { errno } from "../system_errors.ts";
import type { Transport } from "./transport.ts";

/** By WASI's name for the failure. */
const CODES: Record<string, string> = {
  "access-denied": "EACCES",
  "connection-refused": "ECONNREFUSED",
  "invalid-argument": "EAI_NONAME",
  "name-unresolvable": "EAI_NONAME",
  "remote-unreachable": "EHOSTUNREACH",
  "temporary-resolver-failure": "EAI_AGAIN",
  timeout: "ETIMEDOUT",
};

/** The error's number, for what the engine has thrown. */
export function networkErrno(failure: unknown): number {
  if (typeof failure !== "string") throw failure;
  return errno(CODES[failure] ?? "ECONNRESET");
}

export class Connection implements Transport {
  readonly #id = newSource();

  /** It waits until it is connected, and throws as the engine does. */
  constructor(name: string, port: number) {
    host.openConnection(this.#id, name.toWellFormed(), port);
  }

  read(): Uint8Array | number | undefined {
    try {
      const bytes = host.readConnection(this.#id);
      return bytes === null ? errno("EOF") : bytes.length > 0 ? bytes : undefined;
    } catch (failure) {
      return networkErrno(failure);
    }
  }

  write(bytes: Uint8Array): number {
    return host.writeConnection(this.#id, bytes) ?? errno("EPIPE");
  }

  onReadable(listener: (() => void) | undefined): void {
    if (listener) watch(this.#id, listener);
    else unwatch(this.#id);
  }

  onWritable(listener: (() => void) | undefined): void {
    if (listener) watch(-this.#id, listener);
    else unwatch(-this.#id);
  }

  end(): void {
    host.endConnection(this.#id);
  }

  close(): void {
    unwatch(this.#id);
    unwatch(-this.#id);
    host.closeConnection(this.#id);
  }
}
