// `async_hooks`: AsyncLocalStorage and AsyncResource. The hooks themselves are not supported.

import { enter, followPromises, frame, type Frame, within } from "../context.ts";
import { lacking } from "../errors.ts";
import type { Callback } from "../tasks.ts";

class AsyncResource {
  readonly #frame: Frame = frame;

  static bind(work: Callback, _type?: string, receiver?: unknown): Callback {
    return new AsyncResource().bind(work, receiver);
  }

  runInAsyncScope(work: Callback, receiver?: unknown, ...args: unknown[]): unknown {
    return within(this.#frame, () => Reflect.apply(work, receiver, args));
  }

  bind(work: Callback, receiver?: unknown): Callback {
    const run = this.runInAsyncScope.bind(this);
    return function bound(this: unknown, ...args: unknown[]): unknown {
      return run(work, receiver ?? this, ...args);
    };
  }

  emitDestroy(): this { return this; }
  asyncId(): number { return 0; }
  triggerAsyncId(): number { return 0; }
}

class AsyncLocalStorage {
  readonly name: string;
  readonly #defaultValue: unknown;
  /** What its value is kept under. Disabling it takes a new one. */
  #key: object = {};

  constructor(options?: { name?: string; defaultValue?: unknown }) {
    this.name = options?.name ?? "";
    this.#defaultValue = options?.defaultValue;
  }

  static bind(work: Callback): Callback {
    return AsyncResource.bind(work);
  }

  static snapshot(): Callback {
    return AsyncResource.bind((work: Callback, ...args: unknown[]) => work(...args));
  }

  getStore(): unknown {
    return frame?.has(this.#key) ? frame.get(this.#key) : this.#defaultValue;
  }

  run(store: unknown, work: Callback, ...args: unknown[]): unknown {
    return within(this.#holding(store), () => work(...args));
  }

  exit(work: Callback, ...args: unknown[]): unknown {
    return this.run(undefined, work, ...args);
  }

  enterWith(store: unknown): void {
    enter(this.#holding(store));
  }

  disable(): void {
    this.#key = {};
  }

  #holding(store: unknown): Frame {
    followPromises();
    return new Map(frame).set(this.#key, store);
  }
}

export default {
  AsyncLocalStorage,
  AsyncResource,
  createHook: (): object => ({ enable: lacking("the hooks of async_hooks"), disable(): void {} }),
  executionAsyncId: (): number => 0,
  triggerAsyncId: (): number => 0,
};
