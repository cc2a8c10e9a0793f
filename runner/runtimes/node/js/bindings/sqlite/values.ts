// What `node:sqlite` and better-sqlite3 both do with values on their way to SQLite.

import type { Aggregate, Integers, SqlValue } from "./native.ts";

export function isInt32(value: unknown): value is number {
  return typeof value === "number" && Object.is(value | 0, value);
}

export function fitsInt64(value: bigint): boolean {
  return BigInt.asIntN(64, value) === value;
}

type Fold = (state: unknown, ...values: SqlValue[]) => unknown;

interface Folding {
  integers: Integers;
  /** A function makes the first state, and anything else is it. */
  start: unknown;
  step: Fold;
  inverse: Fold | undefined;
  result(state: unknown): SqlValue | Error;
}

/** Keeps a state for each group of rows. */
export function aggregateOf({ integers, start, step, inverse, result }: Folding): Aggregate {
  const groups = new Map<number, { state: unknown; isWindow: boolean }>();
  const applying =
    (fold: Fold) =>
    (key: number, ...values: SqlValue[]) => {
      const group = groups.get(key)!;
      group.state = fold(group.state, ...values);
    };
  return {
    integers,
    start: (key) => void groups.set(key, { state: typeof start === "function" ? start() : start, isWindow: false }),
    step: applying(step),
    inverse: inverse && applying(inverse),
    value(key) {
      const group = groups.get(key)!;
      group.isWindow = true;
      return result(group.state);
    },
    finish(key) {
      const { state, isWindow } = groups.get(key)!;
      groups.delete(key);
      // SQLite has all of a window's values by now.
      return isWindow ? null : result(state);
    },
  };
}
