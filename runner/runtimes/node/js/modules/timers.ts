// `timers` and `timers/promises`.

import { abortError } from "../errors.ts";
import { clearImmediate, clearInterval, clearTimeout, setImmediate, setInterval, setTimeout } from "../timers.ts";

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

interface Options {
  signal?: AbortSignal;
  ref?: boolean;
}

function awaiting<T>(schedule: (done: () => void) => Disposable & { unref(): unknown }, value: T, { signal, ref = true }: Options): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw abortError(signal);
    const timer = schedule(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
    const abort = (): void => {
      timer[Symbol.dispose]();
      reject(abortError(signal!));
    };
    if (!ref) timer.unref();
    signal?.addEventListener("abort", abort, { once: true });
  });
}

function sleep(delay?: number, value?: unknown, options: Options = {}): Promise<unknown> {
  return awaiting((done) => setTimeout(done, delay), value, options);
}

function nextTurn(value?: unknown, options: Options = {}): Promise<unknown> {
  return awaiting(setImmediate, value, options);
}

Object.assign(setTimeout, { [PROMISIFIED]: sleep });
Object.assign(setImmediate, { [PROMISIFIED]: nextTurn });

export const timersPromises: object = {
  setTimeout: sleep,
  setImmediate: nextTurn,
  async *setInterval(delay?: number, value?: unknown, options?: Options): AsyncGenerator<unknown> {
    for (;;) yield await sleep(delay, value, options);
  },
  scheduler: { wait: (delay: number, options?: Options) => sleep(delay, undefined, options), yield: () => nextTurn() },
};

export const timerFunctions: object = { setTimeout, setInterval, setImmediate, clearTimeout, clearInterval, clearImmediate };

export const timers: object = { ...timerFunctions, promises: timersPromises };
