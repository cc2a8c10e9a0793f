// What happens around each callback: ticks, then promise jobs, then word of unhandled rejections.

import { enter, frame, type Frame } from "./context.ts";
import { requireFunction } from "./errors.ts";
import { host } from "./host.ts";

export type Callback = (...args: any[]) => unknown;

/** Set by `process`, which knows who is listening. */
export const failures = {
  uncaught(error: unknown): void {
    throw error;
  },
  unhandled(reason: unknown, _promise: Promise<unknown>): void {
    throw reason;
  },
};

let ticks: { callback: Callback; args: unknown[]; frame: Frame }[] = [];
const rejections = new Map<Promise<unknown>, unknown>();

export function nextTick(callback: Callback, ...args: unknown[]): void {
  requireFunction("callback", callback);
  ticks.push({ callback, args, frame });
}

export function queueMicrotask(callback: () => void): void {
  requireFunction("callback", callback);
  const own = frame;
  host.queueJob(() => {
    enter(own);
    callback();
  });
}

export function onRejection(promise: Promise<unknown>, reason: unknown, isHandled: boolean): void {
  if (isHandled) rejections.delete(promise);
  else rejections.set(promise, reason);
}

/** Runs a callback of the event loop's, and all that it queues. */
export function runTask(own: Frame, task: () => void): void {
  enter(own);
  guarded(task);
  do {
    runTicks();
    while (!guarded(host.runJobs));
    if (ticks.length === 0) reportRejections();
  } while (ticks.length > 0);
  enter(undefined);
}

function runTicks(): void {
  while (ticks.length > 0) {
    const due = ticks;
    ticks = [];
    for (const { callback, args, frame } of due) {
      enter(frame);
      guarded(() => callback(...args));
    }
  }
}

function reportRejections(): void {
  if (rejections.size === 0) return;
  for (const [promise, reason] of rejections) nextTick(failures.unhandled, reason, promise);
  rejections.clear();
}

/** Returns whether it ended without throwing. */
function guarded(work: () => unknown): boolean {
  try {
    work();
    return true;
  } catch (error) {
    failures.uncaught(error);
    return false;
  }
}
