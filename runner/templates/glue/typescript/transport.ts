// The official SDK's transport, over WASI's stdin and stdout.
//
// The engine's event loop cannot wait for stdin, and waiting for stdin stops the event loop. So this
// blocks when there is nothing else to wait for, and otherwise looks for input between short sleeps.

import { getStdin } from "wasi:cli/stdin@0.2.0";
import { subscribeDuration } from "wasi:clocks/monotonic-clock@0.2.0";
import { poll } from "wasi:io/poll@0.2.0";
import { stdout } from "./process.ts";

type Message = { id?: string | number; method?: string; params?: Record<string, unknown> };

const MAX_LINE = 128 << 20;
const MAX_SLEEP_MS = 20;

let finish: () => void;

/** Settles when the input has ended. */
export const finished = new Promise<void>((resolve) => (finish = resolve));

const { setTimeout: later } = globalThis;
const sleep = (ms: number): Promise<void> => new Promise((resolve) => later(resolve, ms));

/** The timers that the server has set, and the requests that it has sent with `fetch`. */
const pending = new Set<unknown>();
track();

export class StdioServerTransport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?(message: Message): void;

  /** The requests that the server has yet to answer. */
  #open = new Set<unknown>();
  #line: Uint8Array[] = [];
  #length = 0;
  #closed = false;

  async start(): Promise<void> {
    void this.#read().finally(() => this.close());
  }

  async send(message: Message): Promise<void> {
    if (message.method === undefined) this.#open.delete(message.id);
    stdout.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    this.onclose?.();
    finish();
  }

  async #read(): Promise<void> {
    const stdin = getStdin();
    const readable = stdin.subscribe();
    for (let quiet = 0; !this.#closed; quiet++) {
      const ms = Math.min(quiet, MAX_SLEEP_MS);
      await sleep(this.#open.size > 0 ? ms : 0);
      if (this.#open.size === 0 && pending.size === 0) readable.block();
      else if (this.#open.size === 0) {
        const timer = subscribeDuration(BigInt(ms * 1e6));
        poll([readable, timer]);
        dispose(timer);
      }
      let bytes: Uint8Array;
      try {
        bytes = stdin.read(1n << 16n);
      } catch {
        return;
      }
      if (bytes.length > 0) quiet = -1;
      this.#take(bytes);
    }
  }

  #take(bytes: Uint8Array): void {
    for (let end; (end = bytes.indexOf(10)) >= 0; bytes = bytes.subarray(end + 1)) {
      const line = concat([...this.#line.splice(0), bytes.subarray(0, end)]);
      this.#length = 0;
      this.#deliver(new TextDecoder().decode(line));
    }
    if (bytes.length > 0) this.#line.push(bytes);
    if ((this.#length += bytes.length) > MAX_LINE) throw new Error("a message is over the limit of 128 MiB");
  }

  #deliver(line: string): void {
    try {
      const message: Message = JSON.parse(line);
      if (message.method === "notifications/cancelled") this.#open.delete(message.params?.requestId);
      else if (message.method && message.method !== "subscriptions/listen" && "id" in message) this.#open.add(message.id);
      this.onmessage?.(message);
    } catch (error) {
      this.onerror?.(error as Error);
    }
  }
}

export function concat(parts: Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((at, part) => (whole.set(part, at), at + part.length), 0);
  return whole;
}

/** Frees a WASI handle now, rather than whenever it is collected: an instance has only so many. */
export function dispose(handle: object): void {
  (handle as Record<symbol, () => void>)[Symbol.dispose ?? Symbol.for("dispose")]();
}

function track(): void {
  type Callback = (...args: unknown[]) => void;
  const { setInterval, clearTimeout, fetch } = globalThis;
  const add = <T>(key: T): T => (pending.add(key), key);
  const clear = (id: number): void => (pending.delete(id), clearTimeout(id));
  Object.assign(globalThis, {
    setTimeout(callback: Callback, ms = 0, ...args: unknown[]): unknown {
      const id: unknown = add(later(() => (pending.delete(id), callback(...args)), ms));
      return id;
    },
    setInterval: (callback: Callback, ms = 0, ...args: unknown[]): unknown => add(setInterval(() => callback(...args), ms)),
    clearTimeout: clear,
    clearInterval: clear,
    fetch(...args: Parameters<typeof fetch>): Promise<Response> {
      const response = add(fetch(...args));
      return response.finally(() => pending.delete(response));
    },
  });
}
