// The checks that WebAssembly's functions make of their arguments. `caller` begins each message.

import { type Bytes, toBytes } from "../bytes.ts";
import { library } from "../library.ts";

export function isObject(value: unknown): value is Record<string, unknown> {
  return (typeof value === "object" && value !== null) || typeof value === "function";
}

/** A view of the same bytes. */
export function toCode(source: unknown, caller: string): Uint8Array {
  if (ArrayBuffer.isView(source) || library("internal/util/types").isAnyArrayBuffer(source))
    return toBytes(source as Bytes);
  throw new TypeError(`${caller}: Argument 0 must be a buffer source`);
}

export function toUnsigned(value: unknown, caller: string, name: string): number {
  const number = Math.trunc(+(value as number));
  if (!Number.isFinite(number)) throw new TypeError(`${caller}: ${name} must be convertible to a valid number`);
  if (number < 0) throw new TypeError(`${caller}: ${name} must be non-negative`);
  if (number > 0xffffffff) throw new TypeError(`${caller}: ${name} must be in the unsigned long range`);
  return number >>> 0;
}

/** The `initial` and `maximum` of a memory or a table. */
export function toLimits(
  descriptor: Record<string, unknown>,
  caller: string,
  bounds: { initial: number; maximum: number },
): [initial: number, maximum: number | undefined] {
  const read = (name: "initial" | "maximum", least: number): number | undefined => {
    const value = descriptor[name];
    if (value === undefined) return undefined;
    const number = toUnsigned(value, caller, `Property '${name}': value`);
    if (number < least)
      throw new RangeError(`${caller}: Property '${name}': value ${number} is below the lower bound ${least}`);
    if (number > bounds[name])
      throw new RangeError(`${caller}: Property '${name}': value ${number} is above the upper bound ${bounds[name]}`);
    return number;
  };
  const initial = read("initial", 0);
  if (initial === undefined) throw new TypeError(`${caller}: Property 'initial': required`);
  return [initial, read("maximum", initial)];
}
