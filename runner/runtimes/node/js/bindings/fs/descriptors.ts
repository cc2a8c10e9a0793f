// The operations on open files.

import { type Bytes, toBytes, view } from "../../bytes.ts";
import { FileType, host, type RawStats } from "../../host.ts";
import { collectOlderThan } from "../../language/weak_targets.ts";
import { library } from "../../library.ts";
import { later } from "../../loop.ts";
import { process } from "../../process.ts";
import { answer, checkDescriptor, type Path, type Request, spell, systemCall, USE_PROMISES } from "./calls.ts";
import { filesAndCommands as files } from "./commands.ts";
import { forNode, statsOfNothing } from "./stats.ts";

type Position = number | bigint | null | undefined;

/** Stands for /dev/null. */
const NULL_FD = 2 ** 30;

const DEVICES = new Map([
  ["/dev/stdin", 0],
  ["/dev/stdout", 1],
  ["/dev/stderr", 2],
  ["/dev/null", NULL_FD],
]);

/** What has been read from stdin and not yet asked for. */
let unread: Uint8Array = new Uint8Array();

/** The file handles that have not been closed, by their descriptors. */
const handles = new Map<number, WeakRef<FileHandle>>();
const collected = new FinalizationRegistry(closeCollected);

/** It is closed when it is collected, if not before. */
export class FileHandle {
  fd: number;

  constructor(fd: number) {
    this.fd = fd;
    handles.set(fd, new WeakRef(this));
    collected.register(this, fd, this);
  }

  close(): unknown {
    return answer(USE_PROMISES, () => this.closeSync());
  }

  closeSync(): void {
    const fd = this.releaseFD();
    onFile("close", fd, () => files.close(fd));
  }

  releaseFD(): number {
    const { fd } = this;
    this.fd = -1;
    handles.delete(fd);
    collected.unregister(this);
    return fd;
  }

  getAsyncId(): number {
    return 0;
  }
}

export const onDescriptors = {
  open: (path: Path, flags: number, mode: number, request: Request) => answer(request, () => open(path, flags, mode)),
  openFileHandle: (path: Path, flags: number, mode: number, request: Request) =>
    answer(request, () => new FileHandle(open(path, flags, mode))),
  close: (fd: number, request: Request) => call("close", fd, request, () => files.close(fd)),
  fsync: (fd: number, request: Request) => call("fsync", fd, request, () => files.fsync(fd)),
  fdatasync: (fd: number, request: Request) => call("fdatasync", fd, request, () => files.fsync(fd)),
  ftruncate: (fd: number, length: number, request: Request) =>
    call("ftruncate", fd, request, () => files.ftruncate(fd, length)),
  fchmod: (fd: number, mode: number, request: Request) => call("fchmod", fd, request, () => files.fchmod(fd, mode)),
  fchown: (fd: number, user: number, group: number, request: Request) =>
    call("fchown", fd, request, () => files.fchown(fd, user, group)),
  futimes: (fd: number, accessed: number, modified: number, request: Request) =>
    call("futime", fd, request, () => files.futimes(fd, accessed, modified)),

  fstat(fd: number, isBig: boolean, request: Request): unknown {
    checkDescriptor(fd);
    return answer(request, () => forNode(fstat(fd), isBig));
  },

  read(fd: number, buffer: Bytes, offset: number, length: number, position: Position, request: Request): unknown {
    checkDescriptor(fd);
    return answer(request, () => read(fd, view(buffer, offset, length), toOffset(position)));
  },

  readBuffers(fd: number, buffers: Bytes[], position: Position, request: Request): unknown {
    checkDescriptor(fd);
    return answer(request, () => inTurn(buffers, position, (bytes, at) => read(fd, bytes, at)));
  },

  writeBuffers(fd: number, buffers: Bytes[], position: Position, request: Request): unknown {
    checkDescriptor(fd);
    return answer(request, () => inTurn(buffers, position, (bytes, at) => write(fd, bytes, at)));
  },

  writeBuffer(
    fd: number,
    buffer: Bytes,
    offset: number | null,
    length: number | null,
    position: Position,
    request: Request,
  ): unknown {
    checkDescriptor(fd);
    const bytes = view(buffer, offset ?? 0, length ?? buffer.byteLength - (offset ?? 0));
    return answer(request, () => write(fd, bytes, toOffset(position)));
  },

  writeString(fd: number, text: string, position: Position, encoding: string | undefined, request: Request): unknown {
    checkDescriptor(fd);
    const { Buffer } = library("buffer");
    return answer(request, () =>
      write(fd, Buffer.from(text, Buffer.isEncoding(encoding) ? encoding : "utf8"), toOffset(position)),
    );
  },

  readFileUtf8: (file: Path | number, flags: number): string =>
    withFile(file, flags, 0o666, (fd) =>
      fd === 0 ? readAllInput() : (onFile("read", fd, () => files.readRest(fd, true)) ?? ""),
    ),

  writeFileUtf8: (file: Path | number, text: string, flags: number, mode: number): void =>
    void withFile(file, flags, mode, (fd) => write(fd, text, undefined)),
};

function open(path: Path, flags: number, mode: number): number {
  const name = spell(path);
  return systemCall("open", name, () => {
    try {
      return DEVICES.get(name) ?? files.open(name, flags, mode);
    } catch (code) {
      if (code !== "EMFILE") throw code;
      collectOlderThan(0);
      for (const fd of handles.keys()) closeCollected(fd);
      return files.open(name, flags, mode);
    }
  });
}

function closeCollected(fd: number): void {
  if (!handles.has(fd) || handles.get(fd)!.deref()) return;
  handles.delete(fd);
  later(() => process.emitWarning(`Closing file descriptor ${fd} on garbage collection`));
  try {
    files.close(fd);
  } catch {
    // The server has closed it by its number.
  }
}

/** Nothing, if that is no device's path. */
export function deviceStats(name: string): RawStats | undefined {
  return DEVICES.has(name) ? fstat(DEVICES.get(name)!) : undefined;
}

function fstat(fd: number): RawStats {
  return (
    onFile("fstat", fd, () => files.fstat(fd)) ??
    statsOfNothing((fd === NULL_FD ? FileType.CharacterDevice : FileType.Fifo) | 0o600)
  );
}

function read(fd: number, target: Uint8Array, at: number | undefined): number {
  // No file is that long, and the engine would take the offset for a mistake.
  if (at !== undefined && at + target.length > Number.MAX_SAFE_INTEGER) at = 2 ** 52;
  const bytes = fd === 0 ? readStdin(target.length) : onFile("read", fd, () => files.read(fd, target.length, at));
  target.set(bytes ?? []);
  return bytes?.length ?? 0;
}

function write(fd: number, data: Uint8Array | string, at: number | undefined): number {
  return systemCall("write", undefined, () => {
    if (!isDevice(fd)) return files.write(fd, data, at);
    if (fd === 0) throw "EBADF";
    if (fd !== NULL_FD && !host.writeOutput(fd, data)) throw "EPIPE";
    return typeof data === "string" ? host.utf8Length(data) : data.length;
  });
}

/** Returns how many bytes it came to in all. */
function inTurn(
  buffers: Bytes[],
  position: Position,
  transfer: (bytes: Uint8Array, at: number | undefined) => number,
): number {
  const start = toOffset(position);
  return buffers.reduce(
    (done, buffer) => done + transfer(toBytes(buffer), start === undefined ? undefined : start + done),
    0,
  );
}

/** Waits for input, and returns nothing only at the end. */
function readStdin(length: number): Uint8Array | undefined {
  while (unread.length === 0) {
    host.wait([0], undefined);
    const bytes = host.readStdin();
    if (!bytes) return undefined;
    unread = bytes;
  }
  const taken = unread.subarray(0, length);
  unread = unread.subarray(length);
  return taken;
}

function readAllInput(): string {
  const pieces: Uint8Array[] = [];
  for (let piece; (piece = readStdin(Infinity));) pieces.push(piece);
  return library("buffer").Buffer.concat(pieces).toString();
}

function withFile<T>(file: Path | number, flags: number, mode: number, use: (fd: number) => T): T {
  if (typeof file === "number") return use(file);
  const fd = open(file, flags, mode);
  try {
    return use(fd);
  } finally {
    onFile("close", fd, () => files.close(fd));
  }
}

function call(syscall: string, fd: number, request: Request, work: () => void): unknown {
  checkDescriptor(fd);
  return answer(request, () => onFile(syscall, fd, work));
}

/** Does nothing on a device. */
function onFile<T>(syscall: string, fd: number, work: () => T): T | undefined {
  return isDevice(fd) ? undefined : systemCall(syscall, undefined, work);
}

function isDevice(fd: number): boolean {
  return (fd >= 0 && fd <= 2) || fd === NULL_FD;
}

/** Anything but an offset means the file's own position. */
function toOffset(position: Position): number | undefined {
  return (Number.isSafeInteger(position) || typeof position === "bigint") && Number(position) >= 0
    ? Number(position)
    : undefined;
}
