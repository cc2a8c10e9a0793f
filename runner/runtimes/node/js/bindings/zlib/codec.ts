// The engine's zlib, Brotli and Zstandard. The other side is in the crate `compression`.

import { concatenate } from "../../bytes.ts";
import { host } from "../../host.ts";

/** Statuses, flushes and parameters are each library's own numbers. */
export interface Codec {
  step(input: Uint8Array, output: Uint8Array, flush: number): [status: number, inputLeft: number, outputLeft: number];
  setParameter(key: number, value: number): boolean;
  setDictionary(dictionary: Uint8Array): number;
  explain(status: number): string | undefined;
}

export interface Compression {
  deflater(level: number, windowBits: number, memoryLevel: number, strategy: number): Codec;
  inflater(windowBits: number): Codec;
  brotliEncoder(): Codec;
  brotliDecoder(): Codec;
  zstdEncoder(pledgedSize: number | undefined): Codec;
  zstdDecoder(): Codec;
  crc32(bytes: Uint8Array, start: number): number;
}

export const compression: Compression = host.createCompression();

const RAW_WINDOW = -15;
const Z_FINISH = 4;

/** For the runtime's own scripts, which it needs before it has `node:zlib`. */
export function deflateWhole(bytes: Uint8Array): Uint8Array {
  return whole(compression.deflater(6, RAW_WINDOW, 8, 0), bytes, bytes.length);
}

export function inflateWhole(bytes: Uint8Array): Uint8Array {
  return whole(compression.inflater(RAW_WINDOW), bytes, 3 * bytes.length);
}

function whole(codec: Codec, input: Uint8Array, pieceSize: number): Uint8Array {
  const pieces: Uint8Array[] = [];
  for (let isFull = true; isFull;) {
    const output = new Uint8Array(pieceSize + 64);
    const [, inputLeft, outputLeft] = codec.step(input, output, Z_FINISH);
    pieces.push(output.subarray(0, output.length - outputLeft));
    input = input.subarray(input.length - inputLeft);
    isFull = outputLeft === 0;
  }
  return concatenate(pieces);
}
