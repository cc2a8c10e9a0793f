// A connection's limits, by the names that `node:sqlite` gives them.

import { type Options, invalidType, option, optional, outOfRange } from "./errors.ts";
import { type Connection, sqlite } from "./native.ts";
import { isInt32 } from "./values.ts";

/** In the order of SQLite's numbers for them. */
const NAMES = [
  "length",
  "sqlLength",
  "column",
  "exprDepth",
  "compoundSelect",
  "vdbeOp",
  "functionArg",
  "attach",
  "likePatternLength",
  "variableNumber",
  "triggerDepth",
];

const UNCHANGED = -1;

/** SQLite lowers it to the most that it allows. */
const HIGHEST = 0x7fffffff;

/** A value for each limit, in SQLite's order. */
export function readLimits(options: Options): number[] {
  const limits = option(options, "limits", "object") ?? {};
  return NAMES.map((name) => {
    const value = optional(`options.limits.${name}`, limits[name], "integer");
    if (value !== undefined && value < 0)
      throw outOfRange(`The "options.limits.${name}" argument must be non-negative.`);
    return value ?? UNCHANGED;
  });
}

/** `connection` throws unless the database is open. */
export function viewLimits(connection: () => Connection): object {
  const view = {};
  NAMES.forEach((name, which) => {
    Object.defineProperty(view, name, {
      enumerable: true,
      get: () => sqlite.limit(connection(), which, UNCHANGED),
      set(value) {
        sqlite.limit(connection(), which, toLimit(value));
      },
    });
  });
  return view;
}

function toLimit(value: unknown): number {
  if (value === Infinity) return HIGHEST;
  if (!isInt32(value)) throw invalidType("Limit value must be a non-negative integer or Infinity.");
  if (value < 0) throw outOfRange("Limit value must be non-negative.");
  return value;
}
