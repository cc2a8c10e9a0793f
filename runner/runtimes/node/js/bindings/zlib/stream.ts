// What the handles of all three formats share: a write that is done at once or in a later turn, and its failure.

import { type Bytes, view } from "../../bytes.ts";
import { later } from "../../loop.ts";

export interface Failure {
  message: string;
  errno: number;
  code: string;
}

export interface Progress {
  inputLeft: number;
  outputLeft: number;
  failure?: Failure;
}

export const CUT_SHORT: Failure = { message: "unexpected end of file", errno: -5, code: "Z_BUF_ERROR" };

export abstract class CompressionStream {
  declare onerror: (message: string, errno: number, code: string) => void;
  /** How much is left of the output and of the input, after each write. */
  #writeState: Uint32Array = new Uint32Array(2);
  #onWritten: () => void = () => {};
  #isWriting = false;
  #shouldClose = false;

  /** It makes the codec, at first and again for `reset`. */
  protected abstract open(): void;
  protected abstract release(): void;
  protected abstract step(input: Uint8Array, output: Uint8Array, flush: number): Progress;

  protected start(writeState: Uint32Array, onWritten: () => void): void {
    this.#writeState = writeState;
    this.#onWritten = onWritten;
    this.open();
  }

  /** Returns whether it succeeded. */
  writeSync(
    flush: number,
    input: Bytes | null,
    inputStart: number,
    inputLength: number,
    output: Bytes,
    outputStart: number,
    outputLength: number,
  ): boolean {
    const given = input ? view(input, inputStart, inputLength) : new Uint8Array();
    const { inputLeft, outputLeft, failure } = this.step(given, view(output, outputStart, outputLength), flush);
    if (failure) this.onerror(failure.message, failure.errno, failure.code);
    else this.#writeState.set([outputLeft, inputLeft]);
    return !failure;
  }

  write(...work: Parameters<CompressionStream["writeSync"]>): void {
    this.#isWriting = true;
    later(() => {
      const isWritten = this.writeSync(...work);
      this.#isWriting = false;
      if (isWritten) this.#onWritten();
      if (this.#shouldClose) this.close();
    }, "ZLIB");
  }

  reset(): void {
    if (this.#isWriting) throw new Error("Cannot reset zlib stream while a write is in progress");
    this.open();
  }

  close(): void {
    this.#shouldClose = this.#isWriting;
    if (!this.#isWriting) this.release();
  }

  /** Only deflating has any. */
  params(_level: number, _strategy: number): void {}
}
