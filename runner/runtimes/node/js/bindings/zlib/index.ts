// The binding under `node:zlib`, and the handles for Brotli and Zstandard.

import { type Bytes, toBytes } from "../../bytes.ts";
import { unsupported, withCode } from "../../errors.ts";
import { host } from "../../host.ts";
import { library } from "../../library.ts";
import CONSTANTS from "../constants.json";
import { type Codec, compression } from "./codec.ts";
import { Zlib } from "./deflate.ts";
import { CompressionStream, CUT_SHORT, type Failure, type Progress } from "./stream.ts";

const { BROTLI_DECODER_RESULT_NEEDS_MORE_INPUT, BROTLI_OPERATION_FINISH, ZSTD_e_end } = CONSTANTS.zlib;

const NOT_GIVEN = 2 ** 32 - 1;

/** A format whose settings are a list of numbered parameters. */
abstract class Parameterized extends CompressionStream {
  protected codec: Codec | undefined;
  #parameters: number[] = [];
  #dictionary: Uint8Array | undefined;

  protected abstract create(): Codec;
  protected abstract failure(status: number, flush: number, progress: Progress): Failure | undefined;

  protected configure(
    parameters: Uint32Array,
    writeState: Uint32Array,
    onWritten: () => void,
    dictionary?: Bytes,
  ): void {
    this.#parameters = [...parameters];
    this.#dictionary = dictionary?.byteLength ? new Uint8Array(toBytes(dictionary)) : undefined;
    this.start(writeState, onWritten);
  }

  protected open(): void {
    const codec = (this.codec = this.create());
    const isSet = this.#parameters.every((value, key) => value === NOT_GIVEN || codec.setParameter(key, value | 0));
    if (!isSet) throw notInitialized(this instanceof Brotli ? "Initialization failed" : "Setting parameter failed");
    if (this.#dictionary && codec.setDictionary(this.#dictionary) < 0)
      throw notInitialized("Failed to load dictionary");
  }

  protected release(): void {
    this.codec = undefined;
  }

  protected step(input: Uint8Array, output: Uint8Array, flush: number): Progress {
    const [status, inputLeft, outputLeft] = this.codec!.step(input, output, flush);
    return { inputLeft, outputLeft, failure: this.failure(status, flush, { inputLeft, outputLeft }) };
  }
}

abstract class Brotli extends Parameterized {
  init(parameters: Uint32Array, writeState: Uint32Array, onWritten: () => void, dictionary?: Bytes): void {
    if (dictionary?.byteLength) throw unsupported("a dictionary for Brotli");
    this.configure(parameters, writeState, onWritten);
  }
}

class BrotliEncoder extends Brotli {
  protected create(): Codec {
    return compression.brotliEncoder();
  }

  protected failure(status: number): Failure | undefined {
    return status < 0 ? { message: "Compression failed", errno: -1, code: "ERR_BROTLI_COMPRESSION_FAILED" } : undefined;
  }
}

class BrotliDecoder extends Brotli {
  protected create(): Codec {
    return compression.brotliDecoder();
  }

  protected failure(status: number, flush: number): Failure | undefined {
    if (status < 0)
      return { message: "Decompression failed", errno: status, code: `ERR_${this.codec!.explain(status)}` };
    return flush === BROTLI_OPERATION_FINISH && status === BROTLI_DECODER_RESULT_NEEDS_MORE_INPUT
      ? CUT_SHORT
      : undefined;
  }
}

abstract class Zstd extends Parameterized {
  protected pledgedSize: number | undefined;

  init(
    parameters: Uint32Array,
    pledgedSize: number | undefined,
    writeState: Uint32Array,
    onWritten: () => void,
    dictionary?: Bytes,
  ): void {
    if (pledgedSize !== undefined) library("internal/validators").validateInteger(pledgedSize, "pledgedSrcSize", 0);
    this.pledgedSize = pledgedSize;
    this.configure(parameters, writeState, onWritten, dictionary);
  }

  protected failure(status: number, _flush: number, _progress: Progress): Failure | undefined {
    if (status >= 0) return undefined;
    const named = Object.entries(CONSTANTS.zlib).find(
      ([name, number]) => name.startsWith("ZSTD_error_") && number === -status,
    );
    return { message: this.codec!.explain(status)!, errno: -status, code: named?.[0] ?? "ZSTD_error_GENERIC" };
  }
}

class ZstdCompress extends Zstd {
  protected create(): Codec {
    return compression.zstdEncoder(this.pledgedSize);
  }
}

class ZstdDecompress extends Zstd {
  #isFrameWhole = false;

  protected create(): Codec {
    this.#isFrameWhole = false;
    return compression.zstdDecoder();
  }

  protected override step(input: Uint8Array, output: Uint8Array, flush: number): Progress {
    return this.#isFrameWhole && input.length === 0
      ? { inputLeft: 0, outputLeft: output.length }
      : super.step(input, output, flush);
  }

  protected override failure(status: number, flush: number, progress: Progress): Failure | undefined {
    this.#isFrameWhole = status === 0;
    const isCutShort = flush === ZSTD_e_end && status > 0 && progress.inputLeft === 0 && progress.outputLeft > 0;
    return isCutShort ? CUT_SHORT : super.failure(status, flush, progress);
  }
}

export default function zlib(): object {
  const crc32 = (data: Bytes | string, start: number): number =>
    compression.crc32(typeof data === "string" ? host.encodeUtf8(data) : toBytes(data), start) >>> 0;
  return { Zlib, BrotliEncoder, BrotliDecoder, ZstdCompress, ZstdDecompress, crc32 };
}

function notInitialized(message: string): Error {
  return withCode(new Error(message), "ERR_ZLIB_INITIALIZATION_FAILED");
}
