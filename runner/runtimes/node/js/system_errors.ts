// The system's errors, with libuv's numbers and words for Linux.

import CONSTANTS from "./bindings/constants.json";

/** The number and the description of each, by its name. */
export const ERRORS = CONSTANTS.errors as unknown as Record<string, [number: number, description: string]>;

/** It is below zero. `code` is such as "ENOENT". */
export function errno(code: string): number {
  return (ERRORS[code] ?? ERRORS.UNKNOWN)[0];
}

export function systemError(code: string, syscall: string, path?: string, dest?: string): NodeJS.ErrnoException {
  const [number, description] = ERRORS[code] ?? ERRORS.UNKNOWN;
  const paths = [path, dest].filter((each) => each !== undefined).map((each) => ` '${each}'`);
  const error = Object.assign(new Error(`${code}: ${description}, ${syscall}${paths.join(" ->")}`), {
    errno: number,
    code,
    syscall,
  });
  return Object.assign(error, path !== undefined && { path }, dest !== undefined && { dest });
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
