// Timers and immediates. The event loop asks what is due.

import { frame, type Frame } from "./context.ts";
import { requireFunction } from "./errors.ts";
import { host } from "./host.ts";
import { type Callback, runTask } from "./tasks.ts";

const MAX_DELAY = 2 ** 31 - 1;

/** A binary heap, with the timer that is due first on top. */
const heap: Timeout[] = [];
/** The timers whose numbers have been asked for, since they can be cleared by them. */
const byId = new Map<number, Timeout>();
let immediates: Immediate[] = [];
let referenced = 0;
let lastId = 0;

/** Something scheduled, which keeps the server running unless it is told not to. */
class Scheduled {
  readonly #callback: Callback;
  readonly #args: unknown[];
  readonly #frame: Frame = frame;
  #hasRef = true;
  #isPending = false;

  constructor(callback: Callback, args: unknown[]) {
    requireFunction("callback", callback);
    this.#callback = callback;
    this.#args = args;
  }

  ref(): this {
    return this.update(this.#isPending, true);
  }

  unref(): this {
    return this.update(this.#isPending, false);
  }

  hasRef(): boolean {
    return this.#hasRef;
  }

  get _destroyed(): boolean {
    return !this.#isPending;
  }

  update(isPending: boolean, hasRef: boolean = this.#hasRef): this {
    referenced += Number(isPending && hasRef) - Number(this.#isPending && this.#hasRef);
    this.#isPending = isPending;
    this.#hasRef = hasRef;
    return this;
  }

  run(): void {
    runTask(this.#frame, () => Reflect.apply(this.#callback, this, this.#args));
  }
}

class Immediate extends Scheduled {
  [Symbol.dispose](): void {
    this.update(false);
  }
}

class Timeout extends Scheduled {
  readonly _idleTimeout: number;
  readonly _repeat: number | null;
  readonly id: number = ++lastId;
  due = 0;
  /** Breaks a tie in `due`. */
  order = 0;
  /** Its place in the heap. */
  index = -1;
  #isCleared = false;

  constructor(callback: Callback, delay: unknown, args: unknown[], repeats: boolean) {
    super(callback, args);
    const ms = Number(delay);
    this._idleTimeout = ms >= 1 && ms <= MAX_DELAY ? Math.trunc(ms) : 1;
    this._repeat = repeats ? this._idleTimeout : null;
    this.refresh();
  }

  refresh(): this {
    if (this.#isCleared) return this;
    this.due = host.now() + this._idleTimeout;
    this.order = ++lastId;
    if (this.index < 0) this.index = heap.push(this) - 1;
    settle(this);
    return this.update(true);
  }

  close(): this {
    this.#isCleared = true;
    unschedule(this);
    return this;
  }

  [Symbol.toPrimitive](): number {
    if (this.index >= 0) byId.set(this.id, this);
    return this.id;
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

export function setTimeout(callback: Callback, delay?: unknown, ...args: unknown[]): Timeout {
  return new Timeout(callback, delay, args, false);
}

export function setInterval(callback: Callback, delay?: unknown, ...args: unknown[]): Timeout {
  return new Timeout(callback, delay, args, true);
}

export function setImmediate(callback: Callback, ...args: unknown[]): Immediate {
  const immediate = new Immediate(callback, args).update(true);
  immediates.push(immediate);
  return immediate;
}

export function clearTimeout(timer: unknown): void {
  if (timer instanceof Timeout) timer.close();
  else if (typeof timer === "number" || typeof timer === "string") byId.get(Number(timer))?.close();
}

export function clearInterval(timer: unknown): void {
  clearTimeout(timer);
}

export function clearImmediate(immediate: unknown): void {
  if (immediate instanceof Immediate) immediate.update(false);
}

export function keepsRunning(): boolean {
  return referenced > 0;
}

/** In milliseconds, if anything is scheduled. */
export function timeUntilDue(): number | undefined {
  if (immediates.length > 0) return 0;
  return heap.length > 0 ? Math.max(0, heap[0].due - host.now()) : undefined;
}

export function runTimers(): void {
  if (heap.length === 0) return;
  const now = host.now();
  while (heap.length > 0 && heap[0].due <= now) {
    const timer = heap[0];
    if (timer._repeat === null) unschedule(timer);
    else timer.refresh();
    timer.run();
  }
}

export function runImmediates(): void {
  if (immediates.length === 0) return;
  const due = immediates;
  immediates = [];
  for (const immediate of due) {
    if (!immediate._destroyed) immediate.update(false).run();
  }
}

function unschedule(timer: Timeout): void {
  if (timer.index < 0) return;
  const last = heap.pop()!;
  if (last !== timer) {
    put(last, timer.index);
    settle(last);
  }
  timer.index = -1;
  timer.update(false);
  byId.delete(timer.id);
}

/** Moves a timer up or down the heap to where it belongs. */
function settle(timer: Timeout): void {
  while (timer.index > 0 && isEarlier(timer, heap[(timer.index - 1) >> 1])) swap(timer, heap[(timer.index - 1) >> 1]);
  for (;;) {
    const [left, right] = [heap[2 * timer.index + 1], heap[2 * timer.index + 2]];
    const child = right && isEarlier(right, left) ? right : left;
    if (!child || !isEarlier(child, timer)) return;
    swap(timer, child);
  }
}

function isEarlier(a: Timeout, b: Timeout): boolean {
  return a.due < b.due || (a.due === b.due && a.order < b.order);
}

function swap(a: Timeout, b: Timeout): void {
  const { index } = a;
  put(a, b.index);
  put(b, index);
}

function put(timer: Timeout, index: number): void {
  heap[index] = timer;
  timer.index = index;
}
