// Uploads and downloads. The browser is never told a path of ours: the files cross as bytes, which
// are read and written here, under the guest's own grants.

import { library } from "../library.ts";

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
  offset: number;
  data: string;
}

export class Downloads {
  #folder: string | undefined;
  #isNamedById = false;
  /** Where the one that is arriving goes. The pieces of two are never mixed. */
  #file = "";

  /** Takes the parameters of `Browser.setDownloadBehavior`. */
  configure({ behavior, downloadPath }: { behavior?: string; downloadPath?: string } = {}): void {
    this.#folder = downloadPath;
    this.#isNamedById = behavior === "allowAndName";
  }

  receive({ guid, name, offset, data }: Piece): void {
    const fs = library("fs");
    if (offset === 0) {
      const folder = this.#folder ?? `${library("os").homedir()}/Downloads`;
      fs.mkdirSync(folder, { recursive: true });
      this.#file = unusedPath(folder, this.#isNamedById ? guid : name);
    }
    fs.appendFileSync(this.#file, data, "base64");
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
