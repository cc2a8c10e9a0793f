// The asynchronous context: what each AsyncLocalStorage holds for the code that is running now.

import { host, PromiseStep } from "./host.ts";

/** Never changed once it is current. */
export type Frame = ReadonlyMap<object, unknown> | undefined;

export let frame: Frame;

export function enter(next: Frame): void {
  frame = next;
}

export function within<T>(next: Frame, work: () => T): T {
  const previous = frame;
  frame = next;
  try {
    return work();
  } finally {
    frame = previous;
  }
}

const { then } = Promise.prototype;
const createdIn = new WeakMap<object, { frame: Frame }>();
let isFollowing = false;
let isBusy = false;

/**
 * Carries the frame across `await` and `then`, from now on. It slows every promise, so it waits
 * for the first AsyncLocalStorage.
 *
 * QuickJS has no hook around a continuation. So a job that enters the frame is queued just ahead
 * of each. Both `then` and the `await` of a promise first read its `constructor`. The `await` of
 * anything else makes a promise of its own, which `onPromiseStep` hears of.
 */
export function followPromises(): void {
  if (isFollowing) return;
  isFollowing = true;
  host.watchPromises();
  const original = Promise;
  Object.defineProperty(original.prototype, "constructor", {
    configurable: true,
    get(this: Promise<unknown>): PromiseConstructor {
      if (!isBusy && this !== original.prototype) enterAheadOfNextReaction(this);
      return original;
    },
    set(this: object, value: unknown): void {
      Object.defineProperty(this, "constructor", { value, writable: true, configurable: true });
    },
  });
}

export function onPromiseStep(step: PromiseStep, promise: Promise<unknown>): void {
  if (isBusy) return;
  if (step === PromiseStep.Created) {
    createdIn.set(promise, { frame });
    return;
  }
  const origin = createdIn.get(promise);
  if (origin && step === PromiseStep.BeforeThen) enter(origin.frame);
  if (origin && step === PromiseStep.Fulfilled) host.queueJob(() => enter(origin.frame));
}

function enterAheadOfNextReaction(promise: Promise<unknown>): void {
  const own = frame;
  const enterOwn = (): void => enter(own);
  isBusy = true;
  try {
    then.call(promise, enterOwn, enterOwn);
    createdIn.delete(promise);
  } catch {
    // It only inherits from Promise.prototype, and has no reactions.
  } finally {
    isBusy = false;
  }
}
