// Views of bytes.

export type Bytes = ArrayBufferView | ArrayBufferLike;

let bufferPrototype: object;

export function setBufferPrototype(prototype: object): void {
  bufferPrototype = prototype;
}

/** Makes an array that nothing else has into a Buffer. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Object.setPrototypeOf(bytes, bufferPrototype);
}

/** The same bytes, as the engine takes them. */
export function toBytes(bytes: Bytes): Uint8Array {
  if (bytes instanceof Uint8Array) return bytes;
  if (bytes.byteLength === 0) return new Uint8Array();
  return ArrayBuffer.isView(bytes)
    ? new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength)
    : new Uint8Array(bytes);
}

/** A plain view, which unlike `subarray` runs no constructor of Buffer's. */
export function view(bytes: Bytes, start: number, length: number): Uint8Array {
  return ArrayBuffer.isView(bytes)
    ? new Uint8Array(bytes.buffer, bytes.byteOffset + start, length)
    : new Uint8Array(bytes, start, length);
}

export function concatenate(pieces: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const all = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    all.set(piece, offset);
    offset += piece.length;
  }
  return all;
}
