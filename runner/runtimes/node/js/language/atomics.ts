// `Atomics`. There is one thread, so every operation is atomic, and nothing ever wakes a waiter.

import { lacking, unsupported } from "../errors.ts";
import { host } from "../host.ts";

type Integer = any;
type Integers = { length: number; [index: number]: Integer };

function load(array: Integers, index: number): Integer {
  if (!ArrayBuffer.isView(array) || array instanceof DataView)
    throw new TypeError("The argument is not an integer typed array.");
  const value = array[Math.trunc(index) || 0];
  if (value === undefined) throw new RangeError("Invalid atomic access index");
  return value;
}

/** The operation returns what was there before. */
function changing(change: (old: Integer, operand: Integer) => Integer) {
  return (array: Integers, index: number, operand: Integer): Integer => {
    const old = load(array, index);
    array[Math.trunc(index) || 0] = change(old, asKindOf(old, operand));
    return old;
  };
}

function asKindOf(sample: Integer, value: Integer): Integer {
  return typeof sample === "bigint" ? BigInt(value) : Math.trunc(value) || 0;
}

/** The value as the array would hold it. */
function asElementOf(array: Integers, value: Integer): Integer {
  return (array.constructor as Int32ArrayConstructor).of(value)[0];
}

const exchange = changing((_, operand) => operand);

export const Atomics = {
  load,
  exchange,
  add: changing((old, operand) => old + operand),
  sub: changing((old, operand) => old - operand),
  and: changing((old, operand) => old & operand),
  or: changing((old, operand) => old | operand),
  xor: changing((old, operand) => old ^ operand),
  store: (array: Integers, index: number, value: Integer): Integer => asKindOf(exchange(array, index, value), value),
  compareExchange(array: Integers, index: number, expected: Integer, value: Integer): Integer {
    return load(array, index) === asElementOf(array, expected) ? exchange(array, index, value) : load(array, index);
  },
  isLockFree: (size: number): boolean => [1, 2, 4, 8].includes(size),
  notify: (): number => 0,
  pause(): void {},
  /** Programs sleep with it. */
  wait(array: Integers, index: number, expected: Integer, timeoutMs: number = Infinity): string {
    if (load(array, index) !== asElementOf(array, expected)) return "not-equal";
    if (!(timeoutMs < Infinity)) throw unsupported("a worker thread");
    host.wait([], Math.max(0, timeoutMs));
    return "timed-out";
  },
  waitAsync: lacking("Atomics.waitAsync"),
  [Symbol.toStringTag]: "Atomics",
};
