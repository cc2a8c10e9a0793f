// Decoding text that comes in pieces. The bytes of a character that is not yet whole wait in the decoder's state.

import { asBuffer, concatenate, toBytes, view } from "../bytes.ts";
import { Encoding } from "./buffer.ts";

const ENCODINGS = ["ascii", "utf8", "base64", "utf16le", "latin1", "hex", "buffer", "base64url"] as BufferEncoding[];

// The state has four bytes for the character, and then these.
const MISSING = 4;
const BUFFERED = 5;
const ENCODING = 6;

export default function stringDecoder(): object {
  return {
    encodings: ENCODINGS,
    kIncompleteCharactersStart: 0,
    kIncompleteCharactersEnd: MISSING,
    kMissingBytes: MISSING,
    kBufferedBytes: BUFFERED,
    kEncodingField: ENCODING,
    kSize: ENCODING + 1,
    decode,
    flush,
  };
}

function decode(state: Uint8Array, piece: ArrayBufferView): string {
  const bytes = state[BUFFERED] > 0 ? concatenate([view(state, 0, state[BUFFERED]), toBytes(piece)]) : toBytes(piece);
  const [held, missing] = unfinished(bytes, state[ENCODING], state[BUFFERED] > 0);
  if (held > 0) state.set(view(bytes, bytes.length - held, held));
  state[BUFFERED] = held;
  state[MISSING] = missing;
  return asBuffer(view(bytes, 0, bytes.length - held)).toString(ENCODINGS[state[ENCODING]]);
}

function flush(state: Uint8Array): string {
  const rest = asBuffer(view(state, 0, state[BUFFERED])).toString(ENCODINGS[state[ENCODING]]);
  state[BUFFERED] = state[MISSING] = 0;
  return rest;
}

/** How many bytes at the end begin a character, and how many more it needs. */
function unfinished(bytes: Uint8Array, encoding: Encoding, isContinued: boolean): [held: number, missing: number] {
  const { length } = bytes;
  switch (encoding) {
    case Encoding.Utf8:
      for (let held = 1; held <= Math.min(3, length); held++) {
        const byte = bytes[length - held];
        if (byte >> 6 === 0b10) continue;
        const whole = byte >> 5 === 0b110 ? 2 : byte >> 4 === 0b1110 ? 3 : byte >> 3 === 0b11110 ? 4 : 0;
        return held < whole ? [held, whole - held] : [0, 0];
      }
      return [0, 0];
    case Encoding.Utf16: {
      const odd = length % 2;
      const isHighSurrogate = (bytes[length - odd - 1] & 0xfc) === 0xd8;
      // Node lets go of half a pair that comes with one byte more, unless it was holding that half already.
      return isHighSurrogate && (odd === 0 || (isContinued && length === 3)) ? [2 + odd, 2 - odd] : [odd, odd];
    }
    case Encoding.Base64:
    case Encoding.Base64Url:
      return [length % 3, (3 - (length % 3)) % 3];
    default:
      return [0, 0];
  }
}
