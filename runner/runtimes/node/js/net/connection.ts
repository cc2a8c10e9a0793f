// A connection through the runner: TCP to what is granted, from a visitor, or a WebSocket.

import { host, type RequestHead } from "../host.ts";
import { holders, newSource, unwatch, watch } from "../loop.ts";
import { errno } from "../system_errors.ts";
import { type Address, addressOf, type Transport } from "./transport.ts";

/** The error's number, for what the engine has thrown. */
export function networkErrno(failure: unknown): number {
  if (typeof failure !== "string") throw failure;
  return errno(failure);
}

export class Connection implements Transport {
  readonly #id = newSource();

  /** `done` is given zero or an error's number, unless it is closed first. */
  static open(name: string, port: number, done: (status: number) => void): Connection {
    const connection = new Connection();
    const id = connection.#id;
    host.openConnection(id, name.toWellFormed(), port);
    holders.add(connection);
    watch(-id, () => {
      let status = 0;
      try {
        if (!host.isConnectionOpen(id)) return;
      } catch (failure) {
        status = networkErrno(failure);
      }
      unwatch(-id);
      holders.delete(connection);
      done(status);
    });
    return connection;
  }

  /** The server's response is the first thing that is read from it. */
  static toWebSocket(request: RequestHead): Connection {
    const connection = new Connection();
    host.openWebSocket(connection.#id, request);
    return connection;
  }

  static accept(listener: number): Connection | undefined {
    const connection = new Connection();
    return host.accept(listener, connection.#id) ? connection : undefined;
  }

  /** Its own end, and the other. */
  addresses(): Address[] {
    return host.addressesOf(this.#id)?.map(([address, port]) => addressOf(address, port)) ?? [];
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
    try {
      return host.writeConnection(this.#id, bytes);
    } catch (failure) {
      return networkErrno(failure === "ECONNRESET" ? "EPIPE" : failure);
    }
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
    holders.delete(this);
    host.closeSocket(this.#id);
  }
}
