// A transport over any duplex stream, for TLS that a library carries within a protocol of its own.

import type { Duplex } from "node:stream";
import { library } from "../library.ts";
import { later } from "../loop.ts";
import { errno } from "../system_errors.ts";
import type { Transport } from "./transport.ts";

export class StreamTransport implements Transport {
  readonly #stream: Duplex;
  #hasEnded = false;
  #isWaking = false;
  #readListener: (() => void) | undefined;
  #writeListener: (() => void) | undefined;

  constructor(stream: Duplex) {
    this.#stream = stream;
    stream.on("readable", this.#wake).on("drain", this.#wake);
    stream.on("end", () => {
      this.#hasEnded = true;
      this.#wake();
    });
  }

  read(): Uint8Array | number | undefined {
    const bytes = this.#stream.read();
    if (bytes === null) return this.#hasEnded ? errno("EOF") : undefined;
    this.#wake();
    return bytes;
  }

  write(bytes: Uint8Array): number {
    if (!this.#stream.writable) return errno("EPIPE");
    if (this.#stream.writableNeedDrain) return 0;
    this.#stream.write(library("buffer").Buffer.from(bytes));
    return bytes.length;
  }

  onReadable(listener: (() => void) | undefined): void {
    if (listener && listener !== this.#readListener) this.#wake();
    this.#readListener = listener;
  }

  onWritable(listener: (() => void) | undefined): void {
    this.#writeListener = listener;
    if (listener && !this.#stream.writableNeedDrain) this.#wake();
  }

  end(): void {
    this.#stream.end();
  }

  close(): void {
    this.#readListener = this.#writeListener = undefined;
  }

  readonly #wake = (): void => {
    if (this.#isWaking) return;
    this.#isWaking = true;
    later(() => {
      this.#isWaking = false;
      this.#readListener?.();
      this.#writeListener?.();
    });
  };
}
