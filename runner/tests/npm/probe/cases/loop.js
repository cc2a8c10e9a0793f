/* oxlint-disable no-unnecessary-await, no-thenable, no-unused-expressions -- they are what is tested */
import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { EventEmitter, on, once } from "node:events";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export default {
  async "the order of ticks, promises, immediates and timers"() {
    const order = [];
    await new Promise((done) =>
      setTimeout(() => {
        setTimeout(() => done(order.push("timer")), 5);
        setImmediate(() => order.push("immediate"));
        Promise.resolve().then(() => order.push("promise"));
        queueMicrotask(() => order.push("microtask"));
        process.nextTick(() => order.push("tick"));
      }),
    );
    assert.deepEqual(order, ["tick", "promise", "microtask", "immediate", "timer"]);
  },
  async "thousands of timers, cleared and repeated"() {
    let fired = 0;
    const timers = Array.from({ length: 5000 }, (_, index) => setTimeout(() => fired++, index % 20));
    timers.forEach((timer, index) => index % 2 && clearTimeout(index % 4 === 1 ? timer : Number(timer)));
    let turns = 0;
    await new Promise((done) => setInterval(function () { if (++turns === 3) done(clearInterval(this)); }, 10));
    await sleep(25);
    assert.deepEqual([fired, turns], [2500, 3]);
  },
  async "iterating over events until one that closes"() {
    const emitter = new EventEmitter();
    setImmediate(() => ["item", "item", "end"].forEach((name, index) => emitter.emit(name, index)));
    assert.deepEqual(await Array.fromAsync(on(emitter, "item", { close: ["end"] })), [[0], [1]]);
  },
  async "aborting"() {
    await assert.rejects(sleep(60_000, null, { signal: AbortSignal.timeout(1) }), { name: "AbortError" });
  },
  async "rejections and exceptions that nothing handles"() {
    const heard = Promise.all([once(process, "unhandledRejection"), once(process, "uncaughtException")]);
    Promise.reject("rejected");
    setTimeout(() => { throw "thrown"; });
    assert.deepEqual((await heard).map(([reason]) => reason), ["rejected", "thrown"]);
  },
  async "AsyncLocalStorage across every way of waiting"() {
    const storage = new AsyncLocalStorage();
    const shared = sleep(5);
    async function* generate() { yield await sleep(1); }
    const waits = {
      value: async () => await 1,
      shared: async () => await shared,
      timer: () => sleep(1),
      file: () => fs.promises.stat("/"),
      rejection: async () => { try { await Promise.reject(new Error()); } catch {} },
      thenable: async () => await { then: (resolve) => setTimeout(resolve, 1) },
      all: () => Promise.all([sleep(1), 2]),
      generator: async () => { for await (const _ of generate()); },
      event: () => { const emitter = new EventEmitter(); setImmediate(() => emitter.emit("go")); return once(emitter, "go"); },
    };
    const callbacks = [setTimeout, setImmediate, process.nextTick, queueMicrotask, (f) => shared.then(f), (f) => fs.stat("/", f)];
    await Promise.all(["a", "b", "c"].map((own) => storage.run(own, async () => {
      for (const [name, wait] of Object.entries(waits)) {
        await wait();
        assert.equal(storage.getStore(), own, name);
      }
      for (const schedule of callbacks) assert.equal(await new Promise((done) => schedule(() => done(storage.getStore()))), own);
    })));
    assert.equal(storage.getStore(), undefined);
  },
  "deep recursion, and its end"() {
    const depth = (n) => (n === 0 ? 0 : 1 + depth(n - 1));
    assert.equal(depth(8000), 8000);
    const endless = [
      function call() { call(); },
      function mapped() { [0].map(mapped); },
      function got() { return { get a() { return got(); } }.a; },
      function proxied() { new Proxy({}, { get: proxied }).a; },
      function replaced() { "a".replace(/a/, replaced); },
    ];
    for (const recurse of endless) assert.throws(recurse, RangeError, recurse.name);
  },
};
