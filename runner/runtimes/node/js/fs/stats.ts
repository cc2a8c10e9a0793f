// What is known of a file.

import { FileType, type RawStats } from "../host.ts";
import { constants } from "./arguments.ts";

export function typeIn([mode]: RawStats): FileType {
  return mode & constants.S_IFMT;
}

export function isSameFile(one: RawStats, other: RawStats): boolean {
  return one[7] === other[7] && one[8] === other[8];
}

/** For what is no file at all. */
export function statsOfNothing(mode: number): RawStats {
  return [mode, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
}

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
  name: string | Buffer;
  parentPath: string;

  constructor(name: string | Buffer, type: FileType, parentPath: string) {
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

  constructor(raw: RawStats, isBig: boolean = false) {
    super(typeIn(raw));
    const [mode, nlink, size, atimeMs, mtimeMs, ctimeMs, birthtimeMs, dev, ino, uid, gid, blocks] = raw;
    const fields = { dev, mode, nlink, uid, gid, rdev: 0, blksize: 4096, ino, size, blocks, atimeMs, mtimeMs, ctimeMs, birthtimeMs };
    Object.assign(this, isBig ? withBigInts(fields) : fields);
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
