// The objects that stand for an open file and an open folder.

import { Buffer } from "node:buffer";
import type { Readable, Writable } from "node:stream";
import { createInterface } from "../modules/readline.ts";
import type { Callback } from "../tasks.ts";
import { type Options, type OptionsOrEncoding, type PathLike, toOptions, toPath } from "./arguments.ts";
import * as descriptors from "./descriptors.ts";
import { promised, withCallback } from "./later.ts";
import * as paths from "./paths.ts";
import type { Dirent } from "./stats.ts";
import { createReadStream, createWriteStream } from "./streams.ts";

export class FileHandle {
  fd: number;

  constructor(fd: number) {
    this.fd = fd;
  }

  async read(...args: any[]): Promise<{ bytesRead: number; buffer: ArrayBufferView }> {
    const [buffer, ...rest] = ArrayBuffer.isView(args[0]) ? args : [args[0]?.buffer ?? Buffer.alloc(16 << 10), args[0]];
    return { bytesRead: await promised(descriptors.read)(this.fd, buffer, ...rest), buffer };
  }

  async write(buffer: ArrayBufferView | string, ...rest: any[]): Promise<{ bytesWritten: number; buffer: unknown }> {
    return { bytesWritten: await promised(descriptors.write)(this.fd, buffer, ...rest), buffer };
  }

  async readv(buffers: ArrayBufferView[], position?: number): Promise<object> {
    return { bytesRead: await promised(descriptors.readv)(this.fd, buffers, position), buffers };
  }

  async writev(buffers: ArrayBufferView[], position?: number): Promise<object> {
    return { bytesWritten: await promised(descriptors.writev)(this.fd, buffers, position), buffers };
  }

  writeFile(content: unknown, options?: OptionsOrEncoding): Promise<void> {
    return writeFile(this, content, options);
  }

  /** The stream takes the file over, and closes it, unless it is told not to. */
  createReadStream(options?: Options): Readable {
    return createReadStream("", this.#streamOptions(options));
  }

  createWriteStream(options?: Options): Writable {
    return createWriteStream("", this.#streamOptions(options));
  }

  readLines(options?: Options): object {
    return createInterface({ input: this.createReadStream(options) });
  }

  async close(): Promise<void> {
    const { fd } = this;
    this.fd = -1;
    if (fd >= 0) await promised(descriptors.close)(fd);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #streamOptions(options: Options | undefined): Options {
    const { fd } = this;
    if (options?.autoClose !== false) this.fd = -1;
    return { ...options, fd };
  }
}

const BY_DESCRIPTOR: Record<string, Callback> = {
  appendFile: paths.appendFile,
  chmod: descriptors.fchmod,
  chown: descriptors.fchown,
  datasync: descriptors.fsync,
  readFile: paths.readFile,
  stat: descriptors.fstat,
  sync: descriptors.fsync,
  truncate: descriptors.ftruncate,
  utimes: descriptors.futimes,
};
for (const [name, operation] of Object.entries(BY_DESCRIPTOR)) {
  Object.defineProperty(FileHandle.prototype, name, {
    value(this: FileHandle, ...args: unknown[]): Promise<unknown> {
      return promised(operation)(this.fd, ...args);
    },
    writable: true,
  });
}

export function unwrap(file: PathLike | FileHandle): PathLike | number {
  return file instanceof FileHandle ? file.fd : file;
}

/** Unlike the other forms, this one takes a stream or an iterable too. */
export async function writeFile(file: PathLike | FileHandle, content: any, given?: OptionsOrEncoding): Promise<void> {
  const isPieces = typeof content === "object" && !ArrayBuffer.isView(content) && (content?.[Symbol.asyncIterator] ?? content?.[Symbol.iterator]);
  if (!isPieces) return promised(paths.writeFile)(unwrap(file), content, given);
  const fd = file instanceof FileHandle ? file.fd : descriptors.open(file, toOptions(given).flag ?? "w", toOptions(given).mode);
  try {
    for await (const piece of content) paths.writeFile(fd, piece, given);
  } finally {
    if (!(file instanceof FileHandle)) descriptors.close(fd);
  }
}

export class Dir {
  readonly path: string;
  readonly #entries: Iterator<Dirent>;

  constructor(path: PathLike, options?: Options) {
    this.path = toPath(path);
    this.#entries = (paths.readdir(path, { ...options, withFileTypes: true }) as Dirent[]).values();
  }

  readSync(): Dirent | null {
    return this.#entries.next().value ?? null;
  }

  read(callback?: Callback): unknown {
    const next = (): Dirent | null => this.readSync();
    return callback ? withCallback(next)(callback) : promised(next)();
  }

  closeSync(): void {}

  close(callback?: Callback): unknown {
    return callback ? withCallback(this.closeSync)(callback) : Promise.resolve();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Dirent> {
    for (let entry; (entry = this.readSync()); ) yield entry;
  }
}
