// The two ends of a connection that exists only in this guest's memory.

import { concatenate } from "../bytes.ts";
import { later } from "../loop.ts";
import { errno } from "../system_errors.ts";
import type { Transport } from "./transport.ts";

/** How much may wait in each direction. */
const CAPACITY = 1 << 20;
const READ_SIZE = 64 << 10;

export function connectedPair(): [PipeEnd, PipeEnd] {
  const one = new PipeEnd();
  return [one, new PipeEnd(one)];
}

export class PipeEnd implements Transport {
  #other!: PipeEnd;
  #inbox: Uint8Array[] = [];
  #inboxSize = 0;
  /** What reading gives once the inbox is empty, and writing too if it is a reset. */
  #ending: "EOF" | "ECONNRESET" | undefined;
  #isClosed = false;
  #isRefused = false;
  #isWaking = false;
  #readListener: (() => void) | undefined;
  #writeListener: (() => void) | undefined;

  constructor(other?: PipeEnd) {
    if (!other) return;
    this.#other = other;
    other.#other = this;
  }

  read(): Uint8Array | number | undefined {
    if (this.#inboxSize === 0) return this.#ending && errno(this.#ending);
    // As on a socket, what was written in small pieces is read in one.
    let count = 1;
    let size = this.#inbox[0].length;
    while (count < this.#inbox.length && size + this.#inbox[count].length <= READ_SIZE) {
      size += this.#inbox[count++].length;
    }
    const pieces = this.#inbox.splice(0, count);
    const bytes = count === 1 ? pieces[0] : concatenate(pieces);
    this.#inboxSize -= bytes.length;
    this.#wake();
    this.#other.#wake();
    return bytes;
  }

  write(bytes: Uint8Array): number {
    const other = this.#other;
    if (this.#isRefused || this.#ending === "ECONNRESET") return errno(this.#isRefused ? "EPIPE" : "ECONNRESET");
    if (other.#isClosed) {
      // As with TCP, only the next write finds that out.
      this.#isRefused = true;
      return bytes.length;
    }
    const length = Math.min(bytes.length, CAPACITY - other.#inboxSize);
    for (let start = 0; start < length; start += READ_SIZE)
      other.#inbox.push(new Uint8Array(bytes.subarray(start, Math.min(length, start + READ_SIZE))));
    other.#inboxSize += length;
    other.#wake();
    return length;
  }

  onReadable(listener: (() => void) | undefined): void {
    this.#readListener = listener;
    this.#wake();
  }

  onWritable(listener: (() => void) | undefined): void {
    this.#writeListener = listener;
  }

  end(): void {
    this.#other.#ending ??= "EOF";
    this.#other.#wake();
  }

  close(isReset: boolean): void {
    this.#isClosed = true;
    this.#readListener = this.#writeListener = undefined;
    if (isReset || this.#inboxSize > 0) this.#other.#ending ??= "ECONNRESET";
    this.#inbox = [];
    this.#inboxSize = 0;
    this.end();
  }

  #wake(): void {
    if (this.#isWaking || !(this.#writeListener || (this.#readListener && (this.#inboxSize > 0 || this.#ending))))
      return;
    this.#isWaking = true;
    later(() => {
      this.#isWaking = false;
      if (this.#inboxSize > 0 || this.#ending) this.#readListener?.();
      this.#writeListener?.();
    });
  }
}
