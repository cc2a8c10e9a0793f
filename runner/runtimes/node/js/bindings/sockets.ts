// The handles of TCP and Unix sockets.
//
// A connection goes to the server's own listener if it has one there. Otherwise it goes through the
// runner: as requests if it is for HTTP, and as TCP if not. A port that is granted is the machine's too.

import { unsupported } from "../errors.ts";
import { host, type RequestHead } from "../host.ts";
import { later, newSource, unwatch, watch } from "../loop.ts";
import { Connection, networkErrno } from "../net/connection.ts";
import { Gateway } from "../net/gateway.ts";
import { type Listener, watchForVisitors } from "../net/listeners.ts";
import { connectedPair } from "../net/memory_pipe.ts";
import { nameFor, type Route, routes } from "../net/routes.ts";
import { type Request, StreamField, StreamHandle, streamState } from "../net/stream_handle.ts";
import { type Address, addressOf, type Transport } from "../net/transport.ts";
import { errno } from "../system_errors.ts";
import { symbols } from "./symbols.ts";

/** The ports that Linux hands out. */
const FIRST_FREE_PORT = 32768;
const FREE_PORTS = 28232;

const ANY = "::";
const ANY_IPV4 = "0.0.0.0";
const IPV6_ONLY = 1;

const LOCAL = /^(127\.|::1$|::$|0\.0\.0\.0$|::ffff:127\.)/;

/** By port or by path, each with its address. */
const bound = new Map<number | string, Map<Socket, string>>();
/** The free ports that the server has been given, and the paths that it has listened on. Nothing outside is meant by those. */
const ownPlaces = new Set<number | string>();
let portsGiven = 0;

abstract class Socket extends StreamHandle implements Listener {
  declare onconnection: (status: number, client: Socket) => void;
  isVisited = false;
  #place: number | string | undefined;
  #isListening = false;
  /** As libuv does, `bind` leaves its failure for `listen` or `connect` to return. */
  protected bindError = 0;

  /** The server's end of a connection from `client`. */
  protected abstract accepted(client: this): Socket;

  listen(): number {
    if (this.bindError) return this.bindError;
    this.#isListening = true;
    if (typeof this.#place === "string") ownPlaces.add(this.#place);
    this.setActive(true);
    this.awaitVisitors();
    return 0;
  }

  fail(error: Error): void {
    const server = this.owner;
    server.close();
    server.emit("error", error);
  }

  open(): never {
    throw unsupported("a socket from a file descriptor");
  }

  protected awaitVisitors(): void {
    watchForVisitors(this, undefined);
  }

  /** For a connection that it has made. */
  protected connectBy(transport: Transport): void {
    this.attach(routes.get(this.owner)?.encrypt?.(transport) ?? transport);
  }

  protected get owner(): any {
    return (this as any)[symbols.owner_symbol];
  }

  /** Returns whether it was free. */
  protected take(place: number | string, address: string = ANY): boolean {
    const others = bound.get(place) ?? new Map<Socket, string>();
    if (others.values().some((other) => covers(other, address) || covers(address, other))) return false;
    bound.set((this.#place = place), others.set(this, address));
    return true;
  }

  /** Returns whether there is a listener there. With no address, any will do. */
  protected connectWithin(place: number | string, address?: string): boolean {
    const isThere = ([socket, own]: [Socket, string]): boolean => socket.#isListening && covers(own, address ?? own);
    const listener = bound.get(place)?.entries().find(isThere)?.[0];
    if (!listener) return false;
    const [own, other] = connectedPair();
    this.connectBy(own);
    listener.isVisited = true;
    later(() => {
      if (listener.isClosed) return other.close(true);
      listener.notify(() => {
        const client = listener.accepted(this as never);
        client.attach(other);
        listener.onconnection(0, client);
      });
    });
    return true;
  }

  /** `connect` returns the status, or else gives it to `finish` later. */
  protected finishConnecting(
    request: Request,
    connect: (finish: (status: number) => void) => number | undefined,
  ): number {
    const finish = (status: number): void =>
      later(
        () => request.oncomplete(this.isClosed ? errno("ECANCELED") : status, this, request, true, true),
        "TCPCONNECTWRAP",
      );
    later(() => {
      const status = this.isClosed ? errno("ECANCELED") : connect(finish);
      if (status !== undefined) finish(status);
    }, "TCPCONNECTWRAP");
    return this.bindError;
  }

  protected override release(): void {
    const others = bound.get(this.#place!);
    if (others?.delete(this) && others.size === 0) bound.delete(this.#place!);
    super.release();
  }
}

class TCP extends Socket {
  #local: Address | undefined;
  #remote: Address | undefined;
  #gateway: Gateway | undefined;
  /** It gives up the connection that is being opened. */
  #abandon: (() => void) | undefined;
  /** The port that it asked for, and the source for the machine's, if it has that. */
  #wantedPort = 0;
  #machinePort: number | undefined;
  #typeOfService = 0;
  readonly #isServer: boolean;

  constructor(isServer: number = 0) {
    super(isServer ? "TCPSERVERWRAP" : "TCPWRAP");
    this.#isServer = Boolean(isServer);
  }

  bind(address: string, port: number, flags: number = 0): number {
    if (!LOCAL.test(address)) return errno("EADDRNOTAVAIL");
    const own = address === ANY && flags & IPV6_ONLY ? "::1" : address;
    this.#wantedPort = port;
    try {
      const chosen = this.#isServer && host.mayListen(port) ? this.#takeMachinePort(port, own) : port || freePort();
      if (!port && chosen && this.#isServer) ownPlaces.add(chosen);
      if (chosen !== undefined && this.take(chosen, own)) this.#local = addressOf(address, chosen);
      else this.bindError = errno("EADDRINUSE");
    } catch (failure) {
      this.bindError = networkErrno(failure);
    }
    return 0;
  }

  bind6(address: string, port: number, flags: number): number {
    return this.bind(address, port, flags);
  }

  connect(request: Request, address: string, port: number): number {
    const route = routes.get(this.owner) ?? { name: address, protocol: "tcp" };
    const isLocal = LOCAL.test(address);
    const isAnyLoopback = route.name === "localhost" || address === ANY || address === ANY_IPV4;
    if (!this.#local) this.bind(address.includes(":") ? "::1" : "127.0.0.1", 0);
    // A name that has not been looked up has no address to show.
    this.#remote = addressOf(address === UNKNOWN_ADDRESS ? route.name : address, port);
    return this.finishConnecting(request, (finish) => {
      if (isLocal && route.protocol !== "https" && this.connectWithin(port, isAnyLoopback ? undefined : address))
        return 0;
      if (isLocal && ownPlaces.has(port)) return errno("ECONNREFUSED");
      if (route.protocol !== "tcp") return this.#connectForHttp(route, port);
      this.#connectByTcp(nameFor(route.name, port), port, finish);
      return undefined;
    });
  }

  connect6(request: Request, address: string, port: number): number {
    return this.connect(request, address, port);
  }

  getsockname(out: object): number {
    Object.assign(out, this.#local);
    return this.bindError;
  }

  getpeername(out: object): number {
    Object.assign(out, this.#remote);
    return this.#remote ? 0 : errno("ENOTCONN");
  }

  // None of these changes what either end reads.
  setNoDelay(): number {
    return 0;
  }
  setKeepAlive(): number {
    return 0;
  }
  setTypeOfService(type: number): number {
    this.#typeOfService = type;
    return 0;
  }
  getTypeOfService(): number {
    return this.#typeOfService;
  }

  protected accepted(client: TCP): TCP {
    return this.#acceptedBetween(client.#remote!, client.#local!);
  }

  protected override awaitVisitors(): void {
    const source = this.#machinePort;
    if (source === undefined) return watchForVisitors(this, this.#wantedPort);
    watch(source, () => {
      const connection = Connection.accept(source);
      const [own, other] = connection?.addresses() ?? [];
      if (!connection || !own) return connection?.close();
      this.notify(() => {
        const client = this.#acceptedBetween(own, other);
        client.attach(connection);
        this.onconnection(0, client);
      });
    });
  }

  protected override release(): void {
    this.#gateway?.close();
    this.#abandon?.();
    if (this.#machinePort !== undefined) {
      unwatch(this.#machinePort);
      host.closeSocket(this.#machinePort);
    }
    super.release();
  }

  /** Whatever address it has asked for, the runner gives it loopback. */
  #takeMachinePort(port: number, address: string): number {
    this.#machinePort = newSource();
    return host.listen(this.#machinePort, port, address === ANY ? 0 : address === "::1" ? 6 : 4);
  }

  #acceptedBetween(own: Address, other: Address): TCP {
    const accepted = new TCP();
    const isMapped = this.#local!.family === "IPv6" && other.family === "IPv4";
    const asSeen = ({ address, port }: Address): Address => addressOf(isMapped ? `::ffff:${address}` : address, port);
    accepted.#local = asSeen(own);
    accepted.#remote = asSeen(other);
    return accepted;
  }

  #connectByTcp(name: string, port: number, finish: (status: number) => void): void {
    const connection = Connection.open(name, port, (status) => {
      this.#abandon = undefined;
      if (status === 0) {
        [this.#local, this.#remote] = connection.addresses();
        this.connectBy(connection);
      } else {
        connection.close();
      }
      this.notify(() => finish(status));
    });
    this.#abandon = () => {
      connection.close();
      finish(errno("ECANCELED"));
    };
  }

  #connectForHttp(route: Route, port: number): number {
    const [own, other] = connectedPair();
    this.attach(own);
    this.#gateway = new Gateway(other, route, port, {
      onFailure: (error: Error) => this.notify(() => this.owner.destroy(error)),
      onWebSocket: (request: RequestHead) => {
        own.close(false);
        this.attach(Connection.toWebSocket(request));
      },
    });
    return 0;
  }
}

class Pipe extends Socket {
  constructor(isServer: number = 0) {
    super(isServer ? "PIPESERVERWRAP" : "PIPEWRAP");
  }

  bind(path: string): number {
    return this.take(path) ? 0 : errno("EADDRINUSE");
  }

  connect(request: Request, path: string): number {
    return this.finishConnecting(request, () => {
      if (this.connectWithin(path)) return 0;
      // The error is the one that programs expect, and the call's result says why.
      if (!ownPlaces.has(path)) unsupported("a Unix socket of the machine's");
      return errno("ENOENT");
    });
  }

  fchmod(): number {
    return 0;
  }

  protected accepted(): Pipe {
    return new Pipe();
  }
}

/** What a name resolves to when only the runner needs its address. It is reserved, and leads nowhere. */
export const UNKNOWN_ADDRESS = "192.0.2.2";

export function tcpWrap(): object {
  return {
    TCP,
    TCPConnectWrap: class TCPConnectWrap {},
    constants: { SOCKET: 0, SERVER: 1, UV_TCP_IPV6ONLY: IPV6_ONLY, UV_TCP_REUSEPORT: 2 },
  };
}

export function pipeWrap(): object {
  return {
    Pipe,
    PipeConnectWrap: class PipeConnectWrap {},
    constants: { SOCKET: 0, SERVER: 1, IPC: 2, UV_READABLE: 1, UV_WRITABLE: 2 },
  };
}

export function streamWrap(): object {
  return {
    streamBaseState: streamState,
    kReadBytesOrError: StreamField.ReadOrError,
    kArrayBufferOffset: StreamField.Offset,
    kBytesWritten: StreamField.Written,
    kLastWriteWasAsync: StreamField.IsWriteQueued,
    WriteWrap: class WriteWrap {},
    ShutdownWrap: class ShutdownWrap {},
  };
}

/** Whether a socket that is bound to the first address gets what is sent to the second. */
function covers(own: string, wanted: string): boolean {
  return own === wanted || own === ANY || (own === ANY_IPV4 && !wanted.includes(":"));
}

function freePort(): number | undefined {
  for (let tries = 0; tries < FREE_PORTS; tries++) {
    const port = FIRST_FREE_PORT + (portsGiven++ % FREE_PORTS);
    if (!bound.has(port)) return port;
  }
  return undefined;
}
