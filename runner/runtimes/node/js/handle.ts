// What Node's modules call a handle: something that may keep the server running until it is closed.

import { holders, later } from "./loop.ts";
import { captureScope, releaseScope, type Scope, within } from "./scope.ts";

export class Handle {
  readonly #type: string;
  #scope: Scope;
  #hasRef = true;
  #isActive = false;
  #isClosed = false;

  /** `type` is its name for `async_hooks`. */
  constructor(type: string) {
    this.#type = type;
    this.#scope = captureScope(type, this);
  }

  ref(): void {
    this.#hasRef = true;
    this.#update();
  }

  unref(): void {
    this.#hasRef = false;
    this.#update();
  }

  hasRef(): boolean {
    return this.#hasRef && !this.#isClosed;
  }

  close(done?: () => void): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#update();
    this.release();
    later(() => {
      if (done) this.notify(() => done.call(this));
      releaseScope(this.#scope);
    });
  }

  getAsyncId(): number {
    return this.#scope.hooked?.id ?? 0;
  }

  getProviderType(): string {
    return this.#type;
  }

  /** An agent calls this when it gives a socket to another request, in whose context it then calls back. */
  asyncReset(resource: object): void {
    releaseScope(this.#scope);
    this.#scope = captureScope(this.#type, resource);
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Only while it is active does it keep the server running. */
  protected setActive(isActive: boolean): void {
    this.#isActive = isActive;
    this.#update();
  }

  /** Calls back, in the context that it was made in. */
  protected notify(callback: () => void): void {
    within(this.#scope, callback);
  }

  /** It is called once, when the handle is closed. */
  protected release(): void {}

  #update(): void {
    if (this.#isActive && this.hasRef()) holders.add(this);
    else holders.delete(this);
  }
}
