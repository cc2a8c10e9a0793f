// Turns the engine's failures into Node's system errors.

const ERRORS: Record<string, [code: string, number: number, description: string]> = {
  access: ["EACCES", 13, "permission denied"],
  "bad-descriptor": ["EBADF", 9, "bad file descriptor"],
  busy: ["EBUSY", 16, "resource busy or locked"],
  "cross-device": ["EXDEV", 18, "cross-device link not permitted"],
  exist: ["EEXIST", 17, "file already exists"],
  "file-too-large": ["EFBIG", 27, "file too large"],
  "illegal-byte-sequence": ["EILSEQ", 84, "illegal byte sequence"],
  "insufficient-space": ["ENOSPC", 28, "no space left on device"],
  invalid: ["EINVAL", 22, "invalid argument"],
  "invalid-seek": ["ESPIPE", 29, "invalid seek"],
  io: ["EIO", 5, "i/o error"],
  "is-directory": ["EISDIR", 21, "illegal operation on a directory"],
  loop: ["ELOOP", 40, "too many symbolic links encountered"],
  "name-too-long": ["ENAMETOOLONG", 36, "name too long"],
  "no-entry": ["ENOENT", 2, "no such file or directory"],
  "not-directory": ["ENOTDIR", 20, "not a directory"],
  "not-empty": ["ENOTEMPTY", 39, "directory not empty"],
  "not-permitted": ["EPERM", 1, "operation not permitted"],
  quota: ["EDQUOT", 122, "disk quota exceeded"],
  "read-only": ["EROFS", 30, "read-only file system"],
  "too-many-files": ["EMFILE", 24, "too many open files"],
  unsupported: ["ENOTSUP", 95, "operation not supported"],
  "would-block": ["EAGAIN", 11, "resource temporarily unavailable"],
};

/** `failure` is WASI's name for it. */
export function systemError(failure: string, syscall: string, path?: string, dest?: string): NodeJS.ErrnoException {
  const [code, number, description] = ERRORS[failure] ?? ["EIO", 5, failure];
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
