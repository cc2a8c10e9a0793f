// Errors with Node's codes, and those for what the sandbox lacks.

import { host } from "./host.ts";

export function withCode<E extends Error>(error: E, code: string): E & { code: string } {
  return Object.assign(error, { code });
}

/** The server needs what it cannot have here. However it is printed, it is one sentence. */
export class Unsupported extends Error {
  readonly #need: string;
  readonly #advice: string;

  constructor(need: string, advice: string = "") {
    super(`This server needs ${need}, which the sandbox does not have${advice ? `; ${advice}` : ""}.`);
    Object.defineProperties(this, {
      stack: { value: this.message, writable: true, configurable: true },
      code: { value: "ERR_NOT_IN_SANDBOX", writable: true, configurable: true },
    });
    this.#need = need.toWellFormed();
    this.#advice = advice.toWellFormed();
    host.reportLack(this.#need, this.#advice, "met");
  }

  /** Tells the runner that the server was not only looking for it, so that the call's result says so. */
  markUsed(): this {
    host.reportLack(this.#need, this.#advice, "used");
    return this;
  }

  /** Tells the runner that the server ends because of it. */
  blame(): void {
    host.reportLack(this.#need, this.#advice, "fatal");
  }

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.message;
  }
}

const MAX_REPORTED = 32;
const reported = new Set<string>();

/** Logs each sentence once, since a server may catch the error and say nothing. */
export function report(error: Unsupported): Unsupported {
  if (!reported.has(error.message) && reported.size < MAX_REPORTED) {
    reported.add(error.message);
    host.log(error.message.toWellFormed());
  }
  return error;
}

export function unsupported(need: string, advice?: string): Unsupported {
  return report(new Unsupported(need, advice).markUsed());
}

/** A function or class that fails, by name, when it is used. */
export function lacking(need: string): () => never {
  return function lacking(): never {
    throw unsupported(need);
  };
}
