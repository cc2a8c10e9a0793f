// Makes our classes look as Node's native ones do.

import { withCode } from "../../errors.ts";

/**
 * The constructor that scripts see for `inner`, whose methods become enumerable. Unless `isConstructible`, only
 * we can make one.
 */
export function publish(
  name: string,
  inner: new (...args: never[]) => object,
  isConstructible: boolean = false,
): Function {
  function outer(...args: unknown[]): object {
    if (!isConstructible) throw withCode(new TypeError("Illegal constructor"), "ERR_ILLEGAL_CONSTRUCTOR");
    if (!new.target)
      throw withCode(new TypeError("Cannot call constructor without `new`"), "ERR_CONSTRUCT_CALL_REQUIRED");
    return Reflect.construct(inner, args, new.target);
  }
  const { prototype } = inner;
  for (const key of Reflect.ownKeys(prototype))
    Object.defineProperty(prototype, key, { enumerable: key !== "constructor" });
  prototype.constructor = outer;
  return Object.defineProperties(outer, { name: { value: name }, prototype: { value: prototype } });
}

/** Node's getters are on each instance. */
export function ownGetters<T>(getters: Record<string, (instance: T) => unknown>): PropertyDescriptorMap {
  const describe = (read: (instance: T) => unknown) => ({
    enumerable: true,
    get(this: T) {
      return read(this);
    },
  });
  return Object.fromEntries(Object.entries(getters).map(([name, read]) => [name, describe(read)]));
}
