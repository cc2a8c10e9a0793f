// Uploads and downloads. The browser is never told a path of ours: the files cross as bytes, which
// are read and written here, under the guest's own grants.

import { host } from "../host.ts";
import { library } from "../library.ts";
import { attempt } from "../system_errors.ts";

/** The id of our own commands. They are answered only if they are refused, and then so is the server's. */
export const UPLOAD_ID = -2_000_000_000;

/** A multiple of three, so that base64 needs no padding within a file. */
const PIECE = 384 << 10;

let lastUpload = 0;

/** Gives the commands that carry the file, and returns its number. */
export function* upload(path: string): Generator<object, number> {
  const fs = library("fs");
  const number = ++lastUpload;
  const fd = fs.openSync(path);
  try {
    const about = { number, name: library("path").basename(path), modified: Math.floor(fs.fstatSync(fd).mtimeMs) };
    const piece = Buffer.alloc(PIECE);
    for (let offset = 0, length = PIECE; length === PIECE; offset += length) {
      length = fs.readSync(fd, piece);
      const params = { ...about, offset, data: piece.toString("base64", 0, length) };
      yield { id: UPLOAD_ID, method: "Runner.addToUpload", params };
    }
    return number;
  } finally {
    fs.closeSync(fd);
  }
}

interface Piece {
  guid: string;
  name: string;
  context: string;
  offset: number;
  data: string;
}

/** The parameters of `Browser.setDownloadBehavior`. */
interface Behavior {
  behavior?: string;
  browserContextId?: string;
  downloadPath?: string;
}

export class Downloads {
  /** The ids of those that could not be saved. */
  readonly failed = new Set<string>();
  /** By their contexts. */
  readonly #behaviors = new Map<string, Behavior>();
  /** Where the one that is arriving goes. The pieces of two are never mixed. */
  #file: string | undefined;

  configure(behavior: Behavior = {}): void {
    this.#behaviors.set(behavior.browserContextId ?? "default", behavior);
  }

  /** One that fails leaves no part of itself. */
  receive(piece: Piece): void {
    if (this.failed.has(piece.guid)) return;
    if (piece.offset === 0) this.#file = undefined;
    try {
      this.#file ??= this.#placeFor(piece);
      library("fs").appendFileSync(this.#file, piece.data, "base64");
    } catch (error) {
      this.failed.add(piece.guid);
      host.log(`A download was not saved: ${(error as Error).message}`.toWellFormed());
      if (this.#file) attempt(() => host.files.unlink(this.#file!));
    }
  }

  #placeFor({ guid, name, context }: Piece): string {
    const { behavior, downloadPath = `${library("os").homedir()}/Downloads` } = this.#behaviors.get(context) ?? {};
    library("fs").mkdirSync(downloadPath, { recursive: true });
    return unusedPath(library("path").resolve(downloadPath), behavior === "allowAndName" ? guid : name);
  }
}

/** As the browser would name it: `report (1).pdf` if there is a `report.pdf`. */
function unusedPath(folder: string, suggested: string): string {
  const { name, ext } = library("path").parse(suggested);
  for (let number = 0; ; number++) {
    const path = `${folder}/${name}${number > 0 ? ` (${number})` : ""}${ext}`;
    if (!library("fs").existsSync(path)) return path;
  }
}
