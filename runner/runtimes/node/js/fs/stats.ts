// What is known of a file. WASI tells of no owner or permissions, so those are the usual ones.

import { FileType, type RawStats } from "../host.ts";
import { constants } from "./arguments.ts";
import { attempt } from "./errors.ts";

const BLOCK = 512;

const MODES: Record<FileType, number> = {
  [FileType.BlockDevice]: constants.S_IFBLK | 0o644,
  [FileType.CharacterDevice]: constants.S_IFCHR | 0o644,
  [FileType.Directory]: constants.S_IFDIR | 0o755,
  [FileType.Fifo]: constants.S_IFIFO | 0o644,
  [FileType.SymbolicLink]: constants.S_IFLNK | 0o777,
  [FileType.File]: constants.S_IFREG | 0o644,
  [FileType.Socket]: constants.S_IFSOCK | 0o644,
};

class Typed {
  readonly #type: FileType;

  constructor(type: FileType) {
    this.#type = type;
  }

  isFile(): boolean { return this.#type === FileType.File; }
  isDirectory(): boolean { return this.#type === FileType.Directory; }
  isSymbolicLink(): boolean { return this.#type === FileType.SymbolicLink; }
  isBlockDevice(): boolean { return this.#type === FileType.BlockDevice; }
  isCharacterDevice(): boolean { return this.#type === FileType.CharacterDevice; }
  isFIFO(): boolean { return this.#type === FileType.Fifo; }
  isSocket(): boolean { return this.#type === FileType.Socket; }
}

export class Dirent extends Typed {
  name: string;
  parentPath: string;

  constructor(name: string, type: FileType, parentPath: string) {
    super(type);
    this.name = name;
    this.parentPath = parentPath;
  }
}

type Count = number | bigint;

export class Stats extends Typed {
  declare dev: Count;
  declare mode: Count;
  declare size: Count;
  declare atimeMs: Count;
  declare mtimeMs: Count;
  declare ctimeMs: Count;
  readonly #identify: () => Count;

  /** `identify` gives the inode number, which takes another call and is seldom wanted. */
  constructor([type, nlink, size, atimeMs, mtimeMs, ctimeMs]: RawStats, identify: () => number, isBig: boolean = false) {
    super(type);
    const blocks = Math.ceil(size / BLOCK);
    // WASI does not tell when a file was created.
    const birthtimeMs = Math.min(mtimeMs, ctimeMs);
    const mode = MODES[type] ?? 0;
    const fields = { dev: 1, mode, nlink, uid: 1000, gid: 1000, rdev: 0, blksize: 4096, size, blocks, atimeMs, mtimeMs, ctimeMs, birthtimeMs };
    Object.assign(this, isBig ? withBigInts(fields) : fields);
    this.#identify = () => (isBig ? BigInt : Number)(attempt(identify) ?? 0);
  }

  get ino(): Count {
    return this.#identify();
  }

  declare readonly atime: Date;
  declare readonly mtime: Date;
}

for (const name of ["atime", "mtime", "ctime", "birthtime"]) {
  Object.defineProperty(Stats.prototype, name, {
    configurable: true,
    get(this: Record<string, Count>): Date {
      return new Date(Math.round(Number(this[`${name}Ms`])));
    },
    set(this: object, value: unknown): void {
      Object.defineProperty(this, name, { value, writable: true, enumerable: true, configurable: true });
    },
  });
}

function withBigInts(fields: Record<string, number>): Record<string, bigint> {
  const big: Record<string, bigint> = {};
  for (const [name, value] of Object.entries(fields)) {
    big[name] = BigInt(Math.floor(value));
    if (name.endsWith("Ms")) big[name.replace("Ms", "Ns")] = BigInt(Math.round(value * 1e6));
  }
  return big;
}
