// The functions, aggregates and virtual tables that scripts give better-sqlite3.

import { FunctionFlag, type SqlValue, Status, type VirtualTable } from "../../bindings/sqlite/native.ts";
import { fitsInt64 } from "../../bindings/sqlite/values.ts";
import { toBytes } from "../../bytes.ts";
import type { State } from "./state.ts";

/** What the package makes of a script's definition. A table's first columns are its parameters. */
export type TableDefinition = [
  sql: string,
  generate: (...parameters: unknown[]) => Iterator<unknown[]>,
  parameters: string[],
  safeIntegers: number,
  isDirectOnly: boolean,
];

const enum Operator {
  Equal = 2,
  Limit = 73,
  Offset = 74,
}

export function flagsOf(isDeterministic: boolean, isDirectOnly: boolean): number {
  return (isDeterministic ? FunctionFlag.Deterministic : 0) | (isDirectOnly ? FunctionFlag.DirectOnly : 0);
}

/** `source` begins the message of an error. */
export function toResult(value: unknown, source: string): SqlValue {
  if (value === null || value === undefined) return null;
  if (typeof value === "number" || typeof value === "string") return value;
  if (ArrayBuffer.isView(value)) return toBytes(value);
  if (typeof value !== "bigint") throw new TypeError(`${source} an invalid value`);
  if (!fitsInt64(value)) throw new RangeError(`${source} a bigint that was too big`);
  return value;
}

/** A plan has a bit for each parameter that it is given. */
export function tableOf(
  state: State,
  module: string,
  [sql, generate, parameters, safeIntegers, isDirectOnly]: TableDefinition,
): VirtualTable {
  const source = `Virtual table module "${module}" yielded`;
  return {
    sql,
    isDirectOnly,
    integers: state.integersFor(safeIntegers),
    plan(constraints) {
      const byParameter: number[] = [];
      let plan = 0;
      for (const [position, [column, operator, isUsable]] of constraints.entries()) {
        if (operator === Operator.Limit || operator === Operator.Offset || !(column in parameters)) continue;
        if (operator !== Operator.Equal) {
          throw state.dialect.error(
            Status.Error,
            `virtual table parameter "${parameters[column]}" can only be constrained by the '=' operator`,
          );
        }
        // Without it, the generator would not get an argument that the query gave.
        if (!isUsable) return undefined;
        byParameter[column] ??= position;
        plan |= 1 << column;
      }
      return [plan, Object.values(byParameter)];
    },
    scan(plan, values) {
      // Nothing equals NULL.
      const rows = values.includes(null)
        ? [].values()
        : generate(...parameters.map((_, column) => (plan & (1 << column) ? values.shift() : undefined)));
      let row: unknown[];
      return {
        next() {
          const { done, value } = rows.next();
          row = value;
          return !done;
        },
        column: (index) => toResult(row[index], source),
      };
    },
  };
}
