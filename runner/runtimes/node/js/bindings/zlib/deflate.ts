// The handle for deflate and gzip.

import { type Bytes, toBytes } from "../../bytes.ts";
import CONSTANTS from "../constants.json";
import { type Codec, compression } from "./codec.ts";
import { CompressionStream, CUT_SHORT, type Failure, type Progress } from "./stream.ts";

const { DEFLATE, GZIP, GUNZIP, DEFLATERAW, INFLATERAW, UNZIP } = CONSTANTS.zlib;
const { Z_OK, Z_STREAM_END, Z_NEED_DICT, Z_BUF_ERROR, Z_DATA_ERROR, Z_FINISH } = CONSTANTS.zlib;

/** From the highest status down. */
const STATUS_NAMES = [
  "Z_NEED_DICT",
  "Z_STREAM_END",
  "Z_OK",
  "Z_ERRNO",
  "Z_STREAM_ERROR",
  "Z_DATA_ERROR",
  "Z_MEM_ERROR",
  "Z_BUF_ERROR",
];

const GZIP_FIRST_BYTE = 0x1f;

/** The engine's keys for the two parameters. */
const LEVEL = 0;
const STRATEGY = 1;

interface Settings {
  windowBits: number;
  level: number;
  memoryLevel: number;
  strategy: number;
  dictionary: Uint8Array | undefined;
  rejectsGarbage: boolean;
}

export class Zlib extends CompressionStream {
  readonly #mode: number;
  #settings!: Settings;
  #codec: Codec | undefined;
  /** For `unzip`, it is not known until the first byte. */
  #isGzip: boolean | undefined;

  constructor(mode: number) {
    super();
    this.#mode = mode;
  }

  init(
    windowBits: number,
    level: number,
    memoryLevel: number,
    strategy: number,
    writeState: Uint32Array,
    onWritten: () => void,
    dictionary?: Bytes,
    rejectsGarbage: boolean = false,
  ): void {
    const kept = dictionary?.byteLength ? new Uint8Array(toBytes(dictionary)) : undefined;
    this.#settings = { windowBits, level, memoryLevel, strategy, dictionary: kept, rejectsGarbage };
    this.#isGzip = this.#mode === UNZIP ? undefined : this.#mode === GUNZIP;
    this.start(writeState, onWritten);
  }

  override params(level: number, strategy: number): void {
    Object.assign(this.#settings, { level, strategy });
    this.#codec!.setParameter(LEVEL, level);
    this.#codec!.setParameter(STRATEGY, strategy);
  }

  protected open(): void {
    const mode = this.#mode;
    const { windowBits, level, memoryLevel, strategy, dictionary } = this.#settings;
    // zlib is told of the wrapper by way of the window's size.
    const isRaw = mode === DEFLATERAW || mode === INFLATERAW;
    const window = isRaw ? -windowBits : windowBits + (mode === UNZIP ? 32 : mode === GZIP || mode === GUNZIP ? 16 : 0);
    const isDeflating = mode === DEFLATE || mode === GZIP || mode === DEFLATERAW;
    this.#codec = isDeflating
      ? compression.deflater(level, window, memoryLevel, strategy)
      : compression.inflater(window);
    if (dictionary && (isRaw || mode === DEFLATE)) this.#codec.setDictionary(dictionary);
  }

  protected release(): void {
    this.#codec = undefined;
  }

  protected step(input: Uint8Array, output: Uint8Array, flush: number): Progress {
    const { dictionary, rejectsGarbage } = this.#settings;
    if (input.length > 0) this.#isGzip ??= input[0] === GZIP_FIRST_BYTE;
    for (;;) {
      let [status, inputLeft, outputLeft] = this.#codec!.step(input, output, flush);
      input = input.subarray(input.length - inputLeft);
      output = output.subarray(output.length - outputLeft);
      if (status === Z_NEED_DICT && dictionary) {
        status = this.#codec!.setDictionary(dictionary);
        if (status === Z_OK) continue;
        if (status === Z_DATA_ERROR) status = Z_NEED_DICT;
      }
      // Another member may follow, unless what follows is padding.
      if (status === Z_STREAM_END && this.#isGzip && !rejectsGarbage && inputLeft > 0 && input[0] !== 0) this.open();
      else return { inputLeft, outputLeft, failure: this.#failure(status, outputLeft > 0 && flush === Z_FINISH) };
    }
  }

  #failure(status: number, shouldHaveEnded: boolean): Failure | undefined {
    const isGoingOn = status === Z_OK || status === Z_BUF_ERROR;
    if (status === Z_STREAM_END || (isGoingOn && !shouldHaveEnded)) return undefined;
    const aboutDictionary = this.#settings.dictionary ? "Bad dictionary" : "Missing dictionary";
    const usual = isGoingOn ? CUT_SHORT.message : status === Z_NEED_DICT ? aboutDictionary : "Zlib error";
    return { message: this.#codec!.explain(status) ?? usual, errno: status, code: STATUS_NAMES[Z_NEED_DICT - status] };
  }
}
