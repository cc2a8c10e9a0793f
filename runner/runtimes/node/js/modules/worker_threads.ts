// `worker_threads`. There is only the main thread, but channels work within it.

import { EventEmitter } from "node:events";
import { Event } from "borrowed:events";
import { lacking } from "../errors.ts";
import type { Callback } from "../tasks.ts";
import { setImmediate } from "../timers.ts";

export class MessageEvent extends Event {
  readonly data: unknown;

  constructor(type: string, init?: { data?: unknown }) {
    super(type);
    this.data = init?.data ?? null;
  }
}

export class MessagePort extends EventEmitter {
  onmessage: Callback | null = null;
  other: MessagePort | undefined;

  postMessage(value: unknown): void {
    const [{ other }, data] = [this, structuredClone(value)];
    setImmediate(() => {
      other?.emit("message", data);
      other?.emit("message event", new MessageEvent("message", { data }));
      other?.onmessage?.(new MessageEvent("message", { data }));
    });
  }

  close(): void {
    for (const port of [this.other, this]) {
      if (port) port.other = undefined;
      setImmediate(() => port?.emit("close"));
    }
  }

  addEventListener(type: string, listener: Callback): void { this.on(`${type} event`, listener); }
  removeEventListener(type: string, listener: Callback): void { this.off(`${type} event`, listener); }
  start(): void {}
  ref(): void {}
  unref(): void {}
}

export class MessageChannel {
  readonly port1 = new MessagePort();
  readonly port2 = new MessagePort();

  constructor() {
    this.port1.other = this.port2;
    this.port2.other = this.port1;
  }
}

export default {
  isMainThread: true, parentPort: null, workerData: null, threadId: 0, resourceLimits: {},
  MessageChannel, MessagePort, Worker: lacking("a worker thread"),
  markAsUncloneable(): void {},
  markAsUntransferable(): void {},
};
