// `Headers`, of the Fetch standard.

import { inspect } from "node:util";
import { validateHeaderName, validateHeaderValue } from "./words.ts";

export type HeadersInit = Iterable<readonly unknown[]> | Record<string, unknown>;

export class Headers {
  /** By name, in lower case. */
  readonly #values = new Map<string, string[]>();

  constructor(init?: HeadersInit) {
    if (init === undefined) return;
    for (const pair of Symbol.iterator in init ? (init as Iterable<readonly unknown[]>) : Object.entries(init)) {
      if (pair.length !== 2) throw new TypeError("Headers: each entry must be a name and a value");
      this.append(String(pair[0]), pair[1]);
    }
  }

  append(name: string, value: unknown): void {
    this.#values.set(key(name), [...(this.#values.get(key(name)) ?? []), normalize(name, value)]);
  }

  set(name: string, value: unknown): void {
    this.#values.set(key(name), [normalize(name, value)]);
  }

  get(name: string): string | null {
    return this.#values.get(key(name))?.join(key(name) === "cookie" ? "; " : ", ") ?? null;
  }

  has(name: string): boolean {
    return this.#values.has(key(name));
  }

  delete(name: string): void {
    this.#values.delete(key(name));
  }

  getSetCookie(): string[] {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  *entries(): Generator<[string, string]> {
    for (const name of [...this.#values.keys()].sort()) {
      for (const value of name === "set-cookie" ? this.getSetCookie() : [this.get(name)]) {
        if (value !== null) yield [name, value];
      }
    }
  }

  *keys(): Generator<string> {
    for (const [name] of this) yield name;
  }

  *values(): Generator<string> {
    for (const [, value] of this) yield value;
  }

  forEach(visit: (value: string, name: string, headers: Headers) => void, receiver?: unknown): void {
    for (const [name, value] of this) visit.call(receiver, value, name, this);
  }

  [Symbol.iterator](): Generator<[string, string]> {
    return this.entries();
  }

  get [Symbol.toStringTag](): string {
    return "Headers";
  }

  [inspect.custom](): string {
    return `Headers ${inspect(Object.fromEntries(this))}`;
  }
}

function key(name: string): string {
  validateHeaderName(name);
  return String(name).toLowerCase();
}

function normalize(name: string, value: unknown): string {
  const text = String(value).replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
  validateHeaderValue(name, text);
  return text;
}
