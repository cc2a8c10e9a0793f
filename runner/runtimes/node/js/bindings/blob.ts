// The bytes behind a `Blob`.

import { type Bytes, concatenate, toBytes } from "../bytes.ts";
import { library } from "../library.ts";

type Pulled = (status: number, piece?: ArrayBuffer) => void;

const END = 0;
const MORE = 1;

class BlobHandle {
  /** They never change, so blobs may share them. */
  readonly pieces: Uint8Array[];

  constructor(pieces: Uint8Array[]) {
    this.pieces = pieces.filter((piece) => piece.length > 0);
  }

  slice(start: number, end: number): BlobHandle {
    let offset = 0;
    return new BlobHandle(
      this.pieces.map((piece) => {
        const part = piece.subarray(Math.max(0, start - offset), Math.max(0, end - offset));
        offset += piece.length;
        return part;
      }),
    );
  }

  getReader(): object {
    const rest = this.pieces.values();
    return {
      pull(done: Pulled): void {
        const piece = rest.next().value;
        if (piece) done(MORE, new Uint8Array(piece).buffer);
        else done(END);
      },
      setWakeup(): void {},
    };
  }
}

export default function blob(): object {
  /** What `URL.createObjectURL` has been given, by the id in its address. */
  const named = new Map<string, unknown[]>();
  return {
    createBlob: (sources: (BlobHandle | Bytes)[]): BlobHandle =>
      new BlobHandle(sources.flatMap((source) => (source instanceof BlobHandle ? source.pieces : [toBytes(source)]))),
    createBlobFromFilePath(path: string): object {
      const content = library("fs").readFileSync(path);
      return [new BlobHandle([content]), content.length];
    },
    concat: (pieces: ArrayBuffer[]): ArrayBuffer => concatenate(pieces.map(toBytes)).buffer,
    storeDataObject: (id: string, ...parts: unknown[]): void => void named.set(id, parts),
    getDataObject: (id: string): unknown[] | undefined => named.get(id),
    revokeObjectURL: (url: string): void => void named.delete(url.slice("blob:nodedata:".length)),
  };
}
