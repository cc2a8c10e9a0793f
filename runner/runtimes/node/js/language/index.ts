// What V8's language has and QuickJS's lacks, as far as JavaScript can add it.

import { timeZone } from "../environment.ts";
import { host } from "../host.ts";
import { internals } from "../internals.ts";
import { Atomics } from "./atomics.ts";

/** QuickJS has these, and a realm of V8's does not. */
const EXTRAS = ["InternalError", "DOMException", "atob", "btoa", "performance", "queueMicrotask"];

const LAST_GROUP = 10;
const INDEX = 11;
const INPUT = 12;

const zoneNames = new Map<string, string>([["UTC false", "Coordinated Universal Time"]]);

export function completeRealm(global: typeof globalThis): void {
  for (const name of EXTRAS) Reflect.deleteProperty(global, name);
  // The engine's own would give the same numbers in every instance of the snapshot.
  global.Math.random = host.random;
  Object.defineProperty(global, "Atomics", { value: Atomics, writable: true, configurable: true });
  addLastMatch(global.RegExp);
  addZoneNames(global.Date.prototype);
}

function addLastMatch(constructor: RegExpConstructor): void {
  const item = (index: number): string => {
    const value = internals.lastMatch()[index];
    return typeof value === "string" ? value : "";
  };
  const start = (): number => Number(internals.lastMatch()[INDEX]);
  const getters: [names: string[], get: () => string][] = [
    [["input", "$_"], () => item(INPUT)],
    [["lastMatch", "$&"], () => item(0)],
    [["lastParen", "$+"], () => item(LAST_GROUP)],
    [["leftContext", "$`"], () => item(INPUT).slice(0, start())],
    [["rightContext", "$'"], () => item(INPUT).slice(start() + item(0).length)],
  ];
  for (let group = 1; group <= 9; group++) getters.push([[`$${group}`], () => item(group)]);
  for (const [names, get] of getters) {
    for (const name of names) Object.defineProperty(constructor, name, { get, set() {}, configurable: true });
  }
}

function addZoneNames(prototype: Date): void {
  const { getTime, toString, toTimeString } = prototype;
  const withZone = (date: Date, text: string): string => {
    const instant = getTime.call(date);
    return Number.isNaN(instant) ? text : `${text} (${zoneName(instant)})`;
  };
  Object.assign(prototype, {
    toString(this: Date): string {
      return withZone(this, toString.call(this));
    },
    toTimeString(this: Date): string {
      return withZone(this, toTimeString.call(this));
    },
  });
}

function zoneName(instant: number): string {
  const key = `${timeZone} ${host.isSummerTime(instant)}`;
  if (!zoneNames.has(key)) {
    const parts = new Intl.DateTimeFormat("en-US", { timeZoneName: "long" }).formatToParts(instant);
    zoneNames.set(key, parts.find(({ type }) => type === "timeZoneName")?.value ?? timeZone);
  }
  return zoneNames.get(key)!;
}
