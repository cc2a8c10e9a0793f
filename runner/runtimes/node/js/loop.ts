// The event loop: timers, then input and finished work, then immediates, as in Node.

import { hasImmediates, runImmediates, runTimers, timersKeepRunning, timeUntilDue } from "./bindings/timers.ts";
import { host } from "./host.ts";
import { captureScope, releaseScope, runTask, type Scope } from "./scope.ts";

/** While other work keeps coming, input is looked for only this often, since looking is dear. */
const BUSY_POLL_MS = 2;

/** The engine cannot wait for nothing at all. */
const LONG_SLEEP_MS = 3_600_000;

/** By the engine's number for each source. Watching one does not keep the server running. */
const watched = new Map<number, () => void>();

/** What keeps the server running, besides timers and finished work. */
export const holders = new Set<object>();

let finished: { scope: Scope; callback: () => void }[] = [];
let lastSource = 0;
let lastPoll = 0;
const chores = new Set<() => void>();

/** An id that no other source has. */
export function newSource(): number {
  return ++lastSource;
}

/** Calls `onReady` whenever the source is, until `unwatch`. */
export function watch(source: number, onReady: () => void): void {
  watched.set(source, onReady);
}

export function unwatch(source: number): void {
  watched.delete(source);
}

/** Whether a request or a connection is being waited for. Stdin is source 0. */
export function watchesNetwork(): boolean {
  return watched.size > (watched.has(0) ? 1 : 0);
}

/** Runs it in a later turn, in the present context, as if a thread had finished some work. */
export function later(callback: () => void, type: string = "FSREQCALLBACK"): void {
  finished.push({ scope: captureScope(type), callback });
}

/** Has `chore` done when there is next nothing else to do, or at the exit. */
export function whenIdle(chore: () => void): void {
  chores.add(chore);
}

/** Returns whether there were any. */
export function doChores(): boolean {
  if (chores.size === 0) return false;
  const due = [...chores];
  chores.clear();
  for (const chore of due) chore();
  return true;
}

export function hasWork(): boolean {
  return holders.size > 0 || finished.length > 0 || timersKeepRunning();
}

/** Returns when nothing more can happen. */
export function runLoop(): void {
  if (hasWork()) runTimers();
  while (hasWork()) {
    poll();
    runFinished();
    runImmediates();
    runTimers();
  }
}

function poll(): void {
  const timeout = finished.length > 0 || hasImmediates() ? 0 : timeUntilDue();
  if (timeout === 0) {
    if (watched.size === 0 || host.now() - lastPoll < BUSY_POLL_MS) return;
    lastPoll = host.now();
  } else if (doChores()) {
    return;
  }
  for (const source of host.wait([...watched.keys()], watched.size > 0 ? timeout : (timeout ?? LONG_SLEEP_MS))) {
    const onReady = watched.get(source);
    if (onReady) runTask(undefined, onReady);
  }
}

function runFinished(): void {
  if (finished.length === 0) return;
  const due = finished;
  finished = [];
  for (const { scope, callback } of due) {
    runTask(scope, callback);
    releaseScope(scope);
  }
}
