// The work that Node.js can hand to its thread pool.
//
// Here it is done at once, so its inputs need no copying. Only its outcome waits for a later turn.

import { library } from "../../library.ts";
import { later } from "../../loop.ts";

export enum JobMode {
  Async,
  Sync,
  WebCrypto,
}

type Outcome = [error: unknown, result: unknown];

export interface Job {
  ondone?: (error: unknown, result: unknown) => void;
  run(): Outcome | Promise<unknown> | undefined;
}

/** What `prepare` throws is thrown by the constructor. What the work that it returns throws is the job's outcome. */
export function defineJob<Args extends unknown[]>(
  prepare: (mode: JobMode, ...args: Args) => () => unknown,
): new (mode: JobMode, ...args: Args) => Job {
  return class CryptoJob implements Job {
    ondone: Job["ondone"];
    readonly #mode: JobMode;
    readonly #work: () => unknown;

    constructor(...args: [JobMode, ...Args]) {
      this.#mode = args[0];
      this.#work = Reflect.apply(prepare, undefined, args);
    }

    run(): Outcome | Promise<unknown> | undefined {
      const outcome = attempt(this.#work);
      if (this.#mode === JobMode.Sync) return outcome;
      if (this.#mode === JobMode.WebCrypto)
        return new Promise((resolve, reject) => later(() => settle(outcome, resolve, reject)));
      later(() => this.ondone!(outcome[0], outcome[1]));
    }
  };
}

function attempt(work: () => unknown): Outcome {
  try {
    return [undefined, work()];
  } catch (error) {
    return [error, undefined];
  }
}

function settle(
  { 0: cause, 1: result }: Outcome,
  resolve: (result: unknown) => void,
  reject: (error: Error) => void,
): void {
  const { lazyDOMException } = library("internal/util");
  if (cause !== undefined)
    return reject(
      lazyDOMException("The operation failed for an operation-specific reason", { name: "OperationError", cause }),
    );

  // A `then` that a script has put on a prototype must not be handed a key.
  const { prepareWebCryptoResult, cleanupWebCryptoResult } = library("internal/crypto/util");
  const isGuarded = prepareWebCryptoResult(result);
  resolve(result);
  if (isGuarded) cleanupWebCryptoResult(result);
}
