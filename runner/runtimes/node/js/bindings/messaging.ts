// Ports and channels. There is one thread, so both ends are always here.

import { lacking, withCode } from "../errors.ts";
import { perContext } from "../library.ts";
import { holders, later } from "../loop.ts";
import { cloneWithTransfers, MOVE, setReviver } from "./structured_clone.ts";
import { symbols } from "./symbols.ts";

type Message = { data: unknown; ports: object[] } | "close";

/** What stays the same when a port is transferred to a new object. */
class End {
  port: any;
  /** Where its messages go. For a broadcast channel, it is among them. */
  peers = new Set<End>();
  readonly queue: Message[] = [];
  isBroadcast = false;
  isStarted = false;
  isClosed = false;

  receive(message: Message): void {
    this.queue.push(message);
    this.wake();
  }

  wake(): void {
    later(() => {
      const next = this.queue[0];
      if (this.isClosed || !next || !(this.isStarted || next === "close")) return;
      this.queue.shift();
      if (this.queue.length > 0) this.wake();
      if (next === "close") this.close();
      else perContext.emitMessage.call(this.port, next.data, next.ports, "message");
    }, "MESSAGEPORT");
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    holders.delete(this.port);
    if (this.isBroadcast) this.peers.delete(this);
    else for (const peer of this.peers) peer.receive("close");
    later(() => this.port[symbols.handle_onclose]?.());
  }
}

const ends = new WeakMap<object, End>();
const broadcasts = new Map<string, Set<End>>();

function MessagePort(): never {
  throw withCode(new TypeError("Illegal constructor"), "ERR_CONSTRUCT_CALL_INVALID");
}

Object.assign(MessagePort.prototype, {
  postMessage(
    this: object,
    value: unknown,
    options?: Iterable<object> | { transfer?: Iterable<object> },
  ): true | undefined {
    const end = ends.get(this)!;
    const transfers = options && Symbol.iterator in options ? options : (options?.transfer ?? []);
    for (const peer of end.isClosed ? [] : end.peers) {
      if (peer === end) continue;
      const [data, moved] = cloneWithTransfers(value, transfers);
      peer.receive({ data, ports: moved.filter((item) => ends.has(item)) });
    }
    return end.isBroadcast || undefined;
  },
  start(this: object): void {
    ends.get(this)!.isStarted = true;
    ends.get(this)!.wake();
  },
  close(this: object): void {
    ends.get(this)!.close();
  },
  ref(this: object): void {
    if (!ends.get(this)!.isClosed) holders.add(this);
  },
  unref(this: object): void {
    holders.delete(this);
  },
  hasRef(this: object): boolean | undefined {
    return ends.get(this)!.isClosed ? undefined : holders.has(this);
  },
  [MOVE](this: object): object {
    const end = ends.get(this)!;
    holders.delete(this);
    ends.set(this, Object.assign(new End(), { port: this, isClosed: true }));
    end.isStarted = false;
    return portFor(end);
  },
});

class MessageChannel {
  readonly port1: object;
  readonly port2: object;

  constructor() {
    const one = new End();
    const other = new End();
    one.peers.add(other);
    other.peers.add(one);
    this.port1 = portFor(one);
    this.port2 = portFor(other);
  }
}

export default function messaging(): object {
  const { DOMException } = perContext;
  return {
    DOMException,
    MessagePort,
    MessageChannel,
    broadcastChannel,
    receiveMessageOnPort,
    setDeserializerCreateObjectFunction: setReviver,
    structuredClone: (value: unknown, { transfer }: { transfer: object[] }): unknown =>
      cloneWithTransfers(value, transfer)[0],
    stopMessagePort(port: object): void {
      ends.get(port)!.isStarted = false;
    },
    moveMessagePortToContext: lacking("a port in another context"),
    exposeLazyDOMExceptionProperty(global: object): void {
      Object.defineProperty(global, "DOMException", { value: DOMException, writable: true, configurable: true });
    },
  };
}

function portFor(end: End): object {
  const port = (end.port = Object.create(MessagePort.prototype));
  ends.set(port, end);
  port[symbols.oninit]?.();
  return port;
}

function broadcastChannel(name: string): object {
  const end = new End();
  end.isBroadcast = true;
  end.peers = (broadcasts.get(name) ?? new Set()).add(end);
  broadcasts.set(name, end.peers);
  return portFor(end);
}

function receiveMessageOnPort(port: object): unknown {
  const queue = ends.get(port)?.queue;
  if (!queue)
    throw withCode(new TypeError('The "port" argument must be a MessagePort instance'), "ERR_INVALID_ARG_TYPE");
  const [next] = queue;
  if (!next || next === "close") return symbols.no_message_symbol;
  queue.shift();
  return next.data;
}
