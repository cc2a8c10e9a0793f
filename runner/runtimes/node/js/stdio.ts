// `process.stdin`, `stdout` and `stderr`.

import { Buffer } from "node:buffer";
import { Readable, Writable } from "node:stream";
import { withCode } from "./errors.ts";
import { host } from "./host.ts";
import { unwatch, watch } from "./loop.ts";
import { nextTick } from "./tasks.ts";

const STDIN = 0;

/** A view of the same bytes. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Object.setPrototypeOf(bytes, Buffer.prototype);
}

class Input extends Readable {
  readonly fd = STDIN;
  #isWanted = false;

  constructor() {
    super({ highWaterMark: 64 << 10 });
    // As in Node, a paused stdin does not keep the server running.
    this.on("pause", () => unwatch(STDIN));
    this.on("resume", () => this.#isWanted && this._read());
  }

  override _read(): void {
    this.#isWanted = true;
    watch(STDIN, this.#onReady);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    unwatch(STDIN);
    done(error);
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }

  readonly #onReady = (): void => {
    const bytes = host.readStdin();
    if (bytes?.length === 0) return;
    this.#isWanted = false;
    unwatch(STDIN);
    this.push(bytes && asBuffer(bytes));
  };
}

class Output extends Writable {
  readonly fd: number;

  constructor(fd: number) {
    super();
    this.fd = fd;
  }

  /** Text goes straight out, since nothing is ever left waiting here. */
  override write(chunk: unknown, encoding?: any, done?: any): boolean {
    if (typeof chunk !== "string" || typeof encoding === "string" || this.writableCorked > 0) {
      super.write(chunk, encoding, done);
      return true;
    }
    const error = this.#send(chunk.toWellFormed());
    const callback = encoding ?? done;
    if (callback) nextTick(callback, error);
    if (error) this.destroy(error);
    return true;
  }

  override _write(chunk: Buffer, _encoding: string, done: (error?: Error | null) => void): void {
    done(this.#send(chunk));
  }

  #send(data: Uint8Array | string): Error | null {
    return host.writeOutput(this.fd, data) ? null : withCode(new Error("write EPIPE"), "EPIPE");
  }
}

export const streams = { stdin: new Input(), stdout: new Output(1), stderr: new Output(2) };
