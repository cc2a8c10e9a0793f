// Finds the lack, if there is one, behind the error that a server ends with.

import { Unsupported } from "./errors.ts";

/** Causes may form a cycle. */
const MAX_CAUSES = 32;

/** The error whose handler is running. */
let handled: unknown;

/** The rejections that nothing has handled in this turn, which a handler of `unhandledRejection` may exit for. */
const rejections = new Map<Promise<unknown>, unknown>();

export function blame(error: unknown): void {
  const errors = [error];
  for (const each of errors) {
    if (each instanceof Unsupported) return each.blame();
    if (each instanceof AggregateError && Array.isArray(each.errors)) errors.push(...each.errors.slice(0, MAX_CAUSES));
    if (each instanceof Error) errors.push(each.cause);
    errors.splice(MAX_CAUSES);
  }
}

/** For a server that exits in failure, perhaps from the handler of an error. */
export function blameHandled(): void {
  for (const error of handled === undefined ? rejections.values() : [handled]) blame(error);
}

export function noteRejection(promise: Promise<unknown>, reason: unknown, isHandled: boolean): void {
  if (isHandled) rejections.delete(promise);
  else rejections.set(promise, reason);
}

export function forgetRejections(): void {
  rejections.clear();
}

export function whileHandling<T>(error: unknown, handler: (error: unknown) => T): T {
  const outer = handled;
  handled = error;
  try {
    return handler(error);
  } finally {
    handled = outer;
  }
}

/** Most servers end with `main().catch(...)`, whose handler exits. */
export function watchCatches(): void {
  const methods = {
    catch(this: Promise<unknown>, onRejected?: ((reason: unknown) => unknown) | null): Promise<unknown> {
      return this.then(
        undefined,
        typeof onRejected === "function" ? (reason) => whileHandling(reason, onRejected) : onRejected,
      );
    },
  };
  Object.assign(Promise.prototype, methods);
}
