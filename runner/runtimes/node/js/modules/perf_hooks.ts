// `performance`: the clock, marks and measures.

import { lacking } from "../errors.ts";
import { elapsed } from "../process.ts";

interface Entry {
  name: string;
  entryType: string;
  startTime: number;
  duration: number;
}

type Moment = string | number | undefined;

let entries: Entry[] = [];

function record(entry: Entry): Entry {
  entries.push(entry);
  return entry;
}

function timeOf(moment: Moment): number | undefined {
  if (typeof moment !== "string") return moment;
  const mark = entries.findLast(({ name, entryType }) => entryType === "mark" && name === moment);
  if (!mark) throw new DOMException(`The "${moment}" performance mark has not been set`, "SyntaxError");
  return mark.startTime;
}

function clear(type: string, name: string | undefined): void {
  entries = entries.filter((entry) => entry.entryType !== type || (name !== undefined && entry.name !== name));
}

export const performance: object = {
  now: elapsed,
  get timeOrigin(): number {
    return Date.now() - elapsed();
  },
  mark: (name: string): Entry => record({ name, entryType: "mark", startTime: elapsed(), duration: 0 }),
  measure(name: string, start?: Moment | { start?: Moment; end?: Moment }, end?: Moment): Entry {
    const span = typeof start === "object" ? start : { start, end };
    const startTime = timeOf(span.start) ?? 0;
    return record({ name, entryType: "measure", startTime, duration: (timeOf(span.end) ?? elapsed()) - startTime });
  },
  getEntries: (): Entry[] => [...entries],
  getEntriesByName: (name: string): Entry[] => entries.filter((entry) => entry.name === name),
  getEntriesByType: (type: string): Entry[] => entries.filter((entry) => entry.entryType === type),
  clearMarks: (name?: string): void => clear("mark", name),
  clearMeasures: (name?: string): void => clear("measure", name),
  markResourceTiming(): void {},
  eventLoopUtilization: lacking("performance.eventLoopUtilization"),
  timerify: lacking("performance.timerify"),
};

export const perfHooks: object = {
  performance,
  constants: { NODE_PERFORMANCE_GC_MINOR: 1, NODE_PERFORMANCE_GC_MAJOR: 4, NODE_PERFORMANCE_GC_INCREMENTAL: 8, NODE_PERFORMANCE_GC_WEAKCB: 16 },
};
