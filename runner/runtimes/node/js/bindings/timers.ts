// Node's modules keep the timers and the immediates. Here is when they are next due, and running them.

import { host } from "../host.ts";
import { library } from "../library.ts";
import { runTask } from "../scope.ts";

const IMMEDIATES = 0;
const REFERENCED_IMMEDIATES = 1;
const HAS_OUTSTANDING = 2;

const immediateInfo = new Uint32Array(3);

let processImmediate: () => void;
/** Returns when the next is due, negated if none keeps the server running, or 0 if there is none. */
let processTimers: (now: number) => number;

let due: number | undefined;
let hasTimerRef = false;

export default function timers(): object {
  return {
    immediateInfo,
    timeoutInfo: new Int32Array(1),
    getLibuvNow: now,
    setupTimers(forImmediates: typeof processImmediate, forTimers: typeof processTimers): void {
      processImmediate = forImmediates;
      processTimers = forTimers;
    },
    scheduleTimer(delay: number): void {
      due = now() + delay;
    },
    toggleTimerRef(hasRef: boolean): void {
      hasTimerRef = hasRef;
    },
    toggleImmediateRef(): void {},
  };
}

export function timersKeepRunning(): boolean {
  return (hasTimerRef && due !== undefined) || hasImmediates();
}

export function hasImmediates(): boolean {
  return immediateInfo[REFERENCED_IMMEDIATES] > 0;
}

/** Whether Node holds a time at which a timer is due, though that timer may have been cleared. */
export function isTimerScheduled(): boolean {
  return due !== undefined;
}

/** In milliseconds, if there is a timer. */
export function timeUntilDue(): number | undefined {
  return due !== undefined && hasTimers() ? Math.max(0, due - host.now()) : undefined;
}

/** Node leaves `due` as it is when a timer is cleared. To wait for that would keep the runner from seeing that we are idle. */
function hasTimers(): boolean {
  const lists = library("internal/timers").timerListMap;
  for (const duration in lists) if (lists[duration]._idleNext !== lists[duration]) return true;
  return false;
}

export function runTimers(): void {
  if (due === undefined || now() < due) return;
  // If a timer throws, the rest are run by the next try.
  for (let isDone = false; !isDone;) {
    runTask(undefined, () => {
      const next = processTimers(now());
      due = next === 0 ? undefined : Math.abs(next);
      hasTimerRef = next > 0;
      isDone = true;
    });
  }
}

export function runImmediates(): void {
  if (immediateInfo[IMMEDIATES] === 0) return;
  do runTask(undefined, processImmediate);
  while (immediateInfo[HAS_OUTSTANDING] !== 0);
}

function now(): number {
  return Math.floor(host.now());
}
