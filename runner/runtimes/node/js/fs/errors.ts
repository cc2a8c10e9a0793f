// Turns the engine's failures into Node's system errors.

import { shown } from "./arguments.ts";

const ERRORS: Record<string, [number: number, description: string]> = {
  EACCES: [13, "permission denied"],
  EAGAIN: [11, "resource temporarily unavailable"],
  EBADF: [9, "bad file descriptor"],
  EBUSY: [16, "resource busy or locked"],
  EDQUOT: [122, "disk quota exceeded"],
  EEXIST: [17, "file already exists"],
  EFBIG: [27, "file too large"],
  EILSEQ: [84, "illegal byte sequence"],
  EINTR: [4, "interrupted system call"],
  EINVAL: [22, "invalid argument"],
  EIO: [5, "i/o error"],
  EISDIR: [21, "illegal operation on a directory"],
  ELOOP: [40, "too many symbolic links encountered"],
  EMFILE: [24, "too many open files"],
  EMLINK: [31, "too many links"],
  ENAMETOOLONG: [36, "name too long"],
  ENOENT: [2, "no such file or directory"],
  ENOSPC: [28, "no space left on device"],
  ENOTDIR: [20, "not a directory"],
  ENOTEMPTY: [39, "directory not empty"],
  ENOTSUP: [95, "operation not supported"],
  EOVERFLOW: [75, "value too large for defined data type"],
  EPERM: [1, "operation not permitted"],
  EPIPE: [32, "broken pipe"],
  EROFS: [30, "read-only file system"],
  ESPIPE: [29, "invalid seek"],
  ETXTBSY: [26, "text file is busy"],
  EXDEV: [18, "cross-device link not permitted"],
};

/** `code` is such as "ENOENT". */
export function systemError(code: string, syscall: string, spelledPath?: string, spelledDest?: string): NodeJS.ErrnoException {
  const [number, description] = ERRORS[code];
  const [path, dest] = [spelledPath, spelledDest].map((each) => each && shown(each));
  const paths = [path, dest].filter((each) => each !== undefined).map((each) => ` '${each}'`);
  const error = Object.assign(new Error(`${code}: ${description}, ${syscall}${paths.join(" ->")}`), { errno: -number, code, syscall });
  return Object.assign(error, path !== undefined && { path }, dest !== undefined && { dest });
}

export function systemCall<T>(syscall: string, path: string | undefined, call: () => T, dest?: string): T {
  try {
    return call();
  } catch (failure) {
    throw typeof failure === "string" ? systemError(failure, syscall, path, dest) : failure;
  }
}

/** The result, or nothing if the engine's call failed. It spares the making of an error. */
export function attempt<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch (failure) {
    if (typeof failure !== "string") throw failure;
    return undefined;
  }
}
