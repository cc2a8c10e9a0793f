/* oxlint-disable no-unsafe-finally, no-unused-labels -- they are what is tested */
// Where QuickJS on its own would differ from V8.

import assert from "node:assert/strict";
import vm from "node:vm";

/** Counts for ever. Closing it takes a turn of the event loop. */
function counter(log, close = () => ({})) {
  let value = 0;
  return {
    [Symbol.asyncIterator]: () => ({
      next: async () => ({ value: value++ }),
      return: () => new Promise(setImmediate).then(() => log.push("closed")).then(close),
    }),
  };
}

const messageOf = (action) => {
  try {
    return action();
  } catch (error) {
    return error.message;
  }
};

export default {
  "the last match"() {
    /(\d+)-(\d+)/.test("from 12-34 on");
    assert.deepEqual([RegExp.$1, RegExp.$2, RegExp.$3, RegExp.lastMatch, RegExp.leftContext], ["12", "34", "", "12-34", "from "]);
    assert.equal("a1b2".replace(/(\d)/g, () => `<${RegExp.$1}>`).length, 8);
  },
  "a call with 70,000 arguments"() {
    const items = [];
    items.push(...Array(70_000).fill(1));
    assert.equal(((...all) => all.length)(...items), 70_000);
    assert.equal(String.fromCharCode.apply(null, items).length, 70_000);
  },
  async "a `for await` closes its iterator before it goes on, however it is left"() {
    const ways = {
      async throws(items) { for await (const item of items) if (item === 2) throw "thrown"; },
      async breaks(items) { for await (const item of items) { if (item < 2) continue; break; } },
      async returns(items) { for await (const item of items) try { if (item === 2) return; } finally { await item; } },
      async leavesAnOuterLoop(items) { outer: for (const _ of [1]) for await (const _ of items) continue outer; },
      async isReturnedFrom(items) { for await (const _ of (async function* () { for await (const item of items) yield item; })()) break; },
    };
    for (const [name, leave] of Object.entries(ways)) {
      const log = [];
      await leave(counter(log)).catch((error) => assert.equal(error, "thrown"));
      assert.deepEqual(log, ["closed"], name);
    }
    await assert.rejects(ways.throws(counter([], () => Promise.reject("second"))), (error) => error === "thrown");
    await assert.rejects(ways.throws([0, 1, 2]), (error) => error === "thrown");
  },
  "sorting with a comparator that is not consistent"() {
    const items = [5, 1, 4, 2, 3, 9, 8, 7, 6, 0, 11, 12];
    assert.deepEqual(items.toSorted((a, b) => (a % 3 > b % 3 ? 1 : -1)), [12, 0, 6, 9, 3, 7, 4, 1, 11, 8, 2, 5]);
    assert.deepEqual(items.toSorted((a) => (a % 2 ? -1 : 1)), [11, 7, 9, 3, 1, 5, 4, 2, 8, 6, 0, 12]);
    const many = Array.from({ length: 1000 }, (_, index) => (index * 7919) % 1000);
    const inGroups = (all) => [0, 1, 2].flatMap((group) => all.filter((item) => item % 3 === group));
    assert.deepEqual(many.toSorted((a, b) => (a % 3) - (b % 3)), inGroups(many));
    assert.deepEqual(many.toSorted((a, b) => (a % 3 < b % 3 ? -1 : 0)), inGroups(many));
    assert.deepEqual(many.toSorted((a, b) => (a % 3 > b % 3 ? 1 : -1)), inGroups(many.toReversed()));
    assert.deepEqual(many.toSorted((a, b) => a > b), many);
  },
  "dates as people write them"() {
    const texts = ["2026-01-05t13:04:05z", "1/5/2026, 1:04:05\u202fPM UTC", "Mon, 5 Jan 2026 08:04:05 EST", "1/32/2026"];
    assert.deepEqual(texts.map(Date.parse), [1767618245000, 1767618245000, 1767618245000, NaN]);
  },
  "a proxy describes a getter"() {
    const get = () => 1;
    const proxy = new Proxy(Object.defineProperty({}, "a", { get }), { getOwnPropertyDescriptor: Reflect.getOwnPropertyDescriptor });
    assert.equal(Object.getOwnPropertyDescriptor(proxy, "a").get, get);
  },
  "the messages that servers pass on"() {
    const parsed = ["<!DOCTYPE html><html></html>", "not json", "undefined", '{"a": "b', "", '{"key": [1, 2, 3, oops, 4, 5, 6, 7]}'];
    assert.deepEqual(parsed.map((text) => messageOf(() => JSON.parse(text))), [
      `Unexpected token '<', "<!DOCTYPE "... is not valid JSON`,
      `Unexpected token 'o', "not json" is not valid JSON`,
      `"undefined" is not valid JSON`,
      "Unterminated string in JSON at position 8 (line 1 column 9)",
      "Unexpected end of JSON input",
      `Unexpected token 'o', ..."[1, 2, 3, oops, 4, 5"... is not valid JSON`,
    ]);
    assert.equal(messageOf(() => [][0].name), "Cannot read properties of undefined (reading 'name')");
  },
  "a vm context has its own globals, and a time limit"() {
    const context = vm.createContext({ given: 2 });
    assert.equal(vm.runInContext("var made = given * 2; typeof process", context), "undefined");
    assert.deepEqual([context.made, vm.runInContext("[]", context) instanceof Array], [4, false]);
    assert.throws(() => vm.runInContext("for (;;);", context, { timeout: 5 }), { code: "ERR_SCRIPT_EXECUTION_TIMEOUT" });
  },
  async "what is only weakly held outlasts the turn"() {
    const reference = new WeakRef({});
    await new Promise((done) => setTimeout(done, 1));
    assert.deepEqual(reference.deref(), {});
  },
};
