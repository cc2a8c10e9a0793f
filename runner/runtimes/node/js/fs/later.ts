// Gives synchronous operations their asynchronous forms. Each is done at once, and reported in a
// later turn of the event loop, so that a long run of them holds up neither timers nor input.

import { requireFunction } from "../errors.ts";
import type { Callback } from "../tasks.ts";
import { setImmediate } from "../timers.ts";

export function promised<Args extends unknown[], T>(operation: (...args: Args) => T): (...args: Args) => Promise<T> {
  return (...args) =>
    new Promise((resolve, reject) => {
      try {
        setImmediate(resolve, operation(...args));
      } catch (error) {
        setImmediate(reject, error);
      }
    });
}

/** `results` gives what the callback gets after the error. */
export function withCallback(operation: Callback, results?: (value: unknown, args: unknown[]) => unknown[]): Callback {
  return (...args: unknown[]): void => {
    const callback = args.pop();
    requireFunction("cb", callback);
    try {
      const value = operation(...args);
      setImmediate(callback as Callback, null, ...(results?.(value, args) ?? (value === undefined ? [] : [value])));
    } catch (error) {
      // As in Node, a wrong argument is thrown at once.
      if (error instanceof TypeError || error instanceof RangeError) throw error;
      setImmediate(callback as Callback, error);
    }
  };
}
