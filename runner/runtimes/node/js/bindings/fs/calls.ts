// What every operation on files shares: its paths, its failures, and its three ways of answering.

import { asBuffer, toBytes } from "../../bytes.ts";
import { host } from "../../host.ts";
import { library } from "../../library.ts";
import { later } from "../../loop.ts";
import { systemError } from "../../system_errors.ts";

export type Path = string | Uint8Array;

/** In place of a request, it asks for a promise. */
export const USE_PROMISES = Symbol("fs_use_promises_symbol");

export class FSReqCallback {
  declare oncomplete: (error: unknown, result?: unknown) => void;
}

/** With none, the operation is synchronous. */
export type Request = FSReqCallback | typeof USE_PROMISES | undefined;

/** As the engine spells it. */
export function spell(path: Path): string {
  return typeof path === "string" ? path.toWellFormed() : host.files.spell(toBytes(path));
}

/** A path of the engine's, as Node gives it in a string. */
export function shown(path: string): string {
  return path.includes("\0") ? asBuffer(host.files.bytesOf(path)).toString() : path;
}

export function encodeName(name: string, encoding: string | null | undefined): string | Buffer {
  if (!encoding || encoding === "utf8") return shown(name);
  const bytes = asBuffer(host.files.bytesOf(name));
  return encoding === "buffer" ? bytes : bytes.toString(encoding as BufferEncoding);
}

export function checkDescriptor(fd: number): void {
  if (typeof fd !== "number" || (fd & 0x7fffffff) !== fd) library("internal/validators").validateInt32(fd, "fd", 0);
}

/** Turns the engine's failure into Node's error. The paths are as the engine spells them. */
export function systemCall<T>(syscall: string, path: string | undefined, call: () => T, dest?: string): T {
  try {
    return call();
  } catch (failure) {
    throw typeof failure === "string"
      ? systemError(failure, syscall, path && shown(path), dest && shown(dest))
      : failure;
  }
}

/**
 * The work is done at once. If there is a request, it is told in a later turn of the event loop, so
 * that a long run of them holds up neither timers nor input.
 */
export function answer(request: Request, work: () => unknown): unknown {
  if (request === undefined) return work();
  if (request !== USE_PROMISES) return answerLater(work, (...outcome) => request.oncomplete(...outcome));
  return new Promise((resolve, reject) =>
    answerLater(work, (error, result) => (error ? reject(error) : resolve(result))),
  );
}

function answerLater(work: () => unknown, tell: (error: unknown, result?: unknown) => void): void {
  try {
    const result = work();
    later(() => (result === undefined ? tell(null) : tell(null, result)));
  } catch (error) {
    later(() => tell(error));
  }
}
