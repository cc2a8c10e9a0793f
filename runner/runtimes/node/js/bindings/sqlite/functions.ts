// The functions, aggregates and authorizers that scripts give `node:sqlite`.

import { library } from "../../library.ts";
import { CONSTANTS } from "./constants.ts";
import { type Options, mustBe, option, required } from "./errors.ts";
import { type Connection, FunctionFlag, Integers, type SqlValue, sqlite } from "./native.ts";
import { toBlob } from "./query.ts";
import { aggregateOf, fitsInt64, isInt32 } from "./values.ts";

const ANY_ARITY = -1;

export function addFunction(connection: Connection, name: string, options: Options, given: unknown): void {
  const { integers, isVariadic, flags } = readOptions(options);
  const isDeterministic = option(options, "deterministic", "boolean");
  const callback = required("function", given, "function");
  sqlite.addFunction(
    connection,
    name,
    isVariadic ? ANY_ARITY : callback.length,
    flags | (isDeterministic ? FunctionFlag.Deterministic : 0),
    {
      integers,
      call: (...values) => toResult(callback(...values)),
    },
  );
}

export function addAggregate(connection: Connection, name: string, options: Options): void {
  const { start } = options;
  if (start === undefined) throw mustBe("options.start", "a function or a primitive value");
  const step = required("options.step", options.step, "function");
  const { result } = options;
  const { integers, isVariadic, flags } = readOptions(options);
  const inverse = option(options, "inverse", "function");
  // Their first parameter is the state.
  const arity = isVariadic ? ANY_ARITY : Math.max(step.length, inverse?.length ?? 0, 1) - 1;
  const aggregate = aggregateOf({
    integers,
    start,
    step: step as () => unknown,
    inverse: inverse as () => unknown,
    result: (state) => toResult(typeof result === "function" ? result(state) : state),
  });
  sqlite.addAggregate(connection, name, arity, flags, aggregate);
}

export function setAuthorizer(connection: Connection, callback: unknown): void {
  if (callback === null) return sqlite.setAuthorizer(connection, undefined);
  if (typeof callback !== "function") throw mustBe("callback", "a function or null");
  sqlite.setAuthorizer(connection, {
    authorize(...request) {
      const answer = callback(...request);
      if (!isInt32(answer)) throw new TypeError("Authorizer callback must return an integer authorization code");
      if (answer < CONSTANTS.SQLITE_OK || answer > CONSTANTS.SQLITE_IGNORE)
        throw new RangeError("Authorizer callback returned a invalid authorization code");
      return answer;
    },
  });
}

function readOptions(options: Options) {
  return {
    integers: option(options, "useBigIntArguments", "boolean") ? Integers.Big : Integers.Exact,
    isVariadic: option(options, "varargs", "boolean"),
    flags: option(options, "directOnly", "boolean") ? FunctionFlag.DirectOnly : 0,
  };
}

function toResult(value: unknown): SqlValue | Error {
  if (value === null || value === undefined) return null;
  if (typeof value === "number" || typeof value === "string") return value;
  if (typeof value === "bigint") return fitsInt64(value) ? value : new Error("BigInt value is too large for SQLite");
  if (library("internal/util/types").isPromise(value))
    return new Error("Asynchronous user-defined functions are not supported");
  return toBlob(value) ?? new Error("Returned JavaScript value cannot be converted to a SQLite value");
}
