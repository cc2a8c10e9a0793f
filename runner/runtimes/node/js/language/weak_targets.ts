// Keeps what is only weakly held for a while, as V8 does until its next full collection.
//
// QuickJS would free it at once. Node's modules count on the delay: `fetch` cancels the body of a
// response that has been collected, and a request follows its signal through a weak reference.

import { host } from "../host.ts";
import { internals } from "../internals.ts";

/** Whatever is this old is let go, each time that the heap has grown by this much. */
const OLD_MS = 10_000;
const GROWTH = 8 << 20;

/** Each target with the time at which it was last given to a `WeakRef` or a `FinalizationRegistry`. */
const kept = new Map<WeakKey, number>();
let nextRelease = 0;

export function keepTarget(target: WeakKey): void {
  const heap = internals.allocatedBytes();
  if (heap >= nextRelease) {
    release(heap > host.memoryLimit() / 2 ? 0 : OLD_MS);
    nextRelease = internals.allocatedBytes() + GROWTH;
  }
  kept.set(target, host.now());
}

/** For when files or connections have run out, which only a finalizer may give back. */
export function collectOlderThan(ageMs: number): void {
  release(ageMs);
  host.collectGarbage();
}

function release(ageMs: number): void {
  const now = host.now();
  // A time from before the snapshot is by another clock, and may seem to be yet to come.
  for (const [target, time] of kept) if (Math.abs(now - time) >= ageMs) kept.delete(target);
}
