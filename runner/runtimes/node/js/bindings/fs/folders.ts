// `fs.opendir`. The folder is read whole when it is opened.

import { type FileType, host } from "../../host.ts";
import { answer, encodeName, type Path, type Request, spell, systemCall } from "./calls.ts";
import { ENTRY_TYPES } from "./paths.ts";

class DirHandle {
  readonly #entries: [name: string, type: FileType][];
  #given = 0;

  constructor(path: Path) {
    const folder = spell(path);
    this.#entries = systemCall("opendir", folder, () => host.files.readdir(folder));
  }

  /** The name and the type of each of the next entries, or `null` at the end. */
  read(encoding: string, count: number, request: Request): unknown {
    const next = this.#entries.slice(this.#given, this.#given + count);
    this.#given += next.length;
    return answer(request, () =>
      next.length > 0 ? next.flatMap(([name, type]) => [encodeName(name, encoding), ENTRY_TYPES[type]]) : null,
    );
  }

  close(request: Request): unknown {
    return answer(request, () => {});
  }
}

export default function fsDir(): object {
  return {
    opendir: (path: Path, _encoding: string, request: Request): unknown => answer(request, () => new DirHandle(path)),
    opendirSync: (path: Path): DirHandle => new DirHandle(path),
  };
}
