// What happens around each callback of the event loop: its asynchronous context before, and ticks and promise jobs after.

import { forgetRejections } from "./blame.ts";
import { internals } from "./internals.ts";
import { library } from "./library.ts";
import { onUncaught } from "./process.ts";

/** The context that a callback is to run in. */
export interface Scope {
  /** What each AsyncLocalStorage holds. */
  frame: unknown;
  /** Only while `async_hooks` has a hook. */
  hooked?: { id: number; triggerId: number; resource: object };
}

/** Node's modules set these: whether a tick is queued, and whether a rejection is yet to be reported. */
export const tickInfo = new Uint8Array(2);

/** Node's counts of the hooks of `async_hooks`. */
export const hookFields = new Uint32Array(9);
const ALL_HOOKS = 5;

let runTicks: () => void;

export function setTickCallback(callback: () => void): void {
  runTicks = callback;
}

export function captureScope(type: string, resource: object = {}): Scope {
  const frame = internals.getContinuation();
  if (hookFields[ALL_HOOKS] === 0) return { frame };
  const hooks = library("internal/async_hooks");
  const hooked = { id: hooks.newAsyncId(), triggerId: hooks.getDefaultTriggerAsyncId(), resource };
  hooks.emitInit(hooked.id, type, hooked.triggerId, resource);
  return { frame, hooked };
}

/** Tells the hooks that no more callbacks will run in it. */
export function releaseScope({ hooked }: Scope): void {
  if (hooked) library("internal/async_hooks").emitDestroy(hooked.id);
}

/** Runs a callback within another. */
export function within<T>(scope: Scope, work: () => T): T {
  const outer = internals.getContinuation();
  try {
    enter(scope);
    const result = work();
    leave(scope);
    return result;
  } finally {
    internals.setContinuation(outer);
  }
}

/** Runs a callback of the event loop's, and all that it queues. */
export function runTask(scope: Scope | undefined, task: () => void): void {
  try {
    if (scope) within(scope, task);
    else task();
  } catch (error) {
    onUncaught(error);
  }
  while (!runQueued());
  forgetRejections();
}

/** For a reaction to a promise, which QuickJS runs by itself. */
export function scopeOfReaction(): (isEntering: boolean) => void {
  const scope = captureScope("PROMISE");
  return (isEntering) => {
    if (isEntering) return enter(scope);
    leave(scope);
    releaseScope(scope);
  };
}

function enter({ frame, hooked }: Scope): void {
  internals.setContinuation(frame);
  if (hooked) library("internal/async_hooks").emitBefore(hooked.id, hooked.triggerId, hooked.resource);
}

function leave({ hooked }: Scope): void {
  if (hooked) library("internal/async_hooks").emitAfter(hooked.id);
}

/** Returns whether it got to the end. */
function runQueued(): boolean {
  try {
    internals.setContinuation(undefined);
    if (tickInfo[0] === 0) internals.runJobs();
    if (tickInfo[0] !== 0 || tickInfo[1] !== 0) runTicks();
    return true;
  } catch (error) {
    onUncaught(error);
    return false;
  }
}
