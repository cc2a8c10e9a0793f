import assert from "node:assert/strict";

const bytes = (...hex) => Buffer.from(hex.join(""), "hex");

// (module
//   (func (export "add") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1)))
//   (func (export "divide") (param i32 i32) (result i32) (i32.div_s (local.get 0) (local.get 1)))
//   (func (export "double") (param i64) (result i64) (i64.shl (local.get 0) (i64.const 1)))
//   (func (export "swap") (param f32 f64) (result f64 f32) (local.get 1) (local.get 0))
//   (func (export "lanes") (param i32) (result i32)
//     (i32x4.extract_lane 3 (i32x4.mul (i32x4.splat (local.get 0)) (v128.const i32x4 1 2 3 4))))
//   (func (export "vector") (result v128) (v128.const i64x2 0 0))
//   (func (export "count") (param i32) (result i32) (local i32)
//     (loop (br_if 0 (i32.lt_u (local.tee 1 (i32.add (local.get 1) (i32.const 1))) (local.get 0)))) (local.get 1))
//   (func $forever (export "forever") (call $forever))
//   (func (export "trap") (unreachable)))
const numbers = bytes(
  "0061736d01000000011f0660027f7f017f60017e017e60027d7c027c7d60017f017f6000017b600000030a09000001020304030505074a090361646400000664",
  "6976696465000106646f75626c65000204737761700003056c616e6573000406766563746f72000505636f756e74000607666f72657665720007047472617000",
  "080a73090700200020016a0b0700200020016d0b070020004201860b0600200120000b1e002000fd11fd0c01000000020000000300000004000000fdb501fd1b",
  "030b1400fd0c000000000000000000000000000000000b1501017f0340200141016a22012000490d000b20010b040010070b0300000b",
);

// (module
//   (import "env" "base" (global i32))
//   (import "env" "one" (func $one (param i32) (result i32)))
//   (import "env" "two" (func $two (result i32 i64)))
//   (func (export "one") (param i32) (result i32) (i32.add (global.get 0) (call $one (local.get 0))))
//   (func (export "two") (result i32 i64) (call $two))
//   (export "imported" (func $one)))
const caller = bytes(
  "0061736d01000000010b0260017f017f6000027f7e02210303656e760462617365037f0003656e76036f6e65000003656e760374776f00010303020001071803",
  "036f6e6500020374776f000308696d706f7274656400000a100209002300200010006a0b040010010b",
);

// (module
//   (import "env" "grown" (func $grown))
//   (memory (export "memory") (export "again") 1 40)
//   (data (i32.const 0) "hi")
//   (func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0)))
//   (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)) (call $grown)))
const ownMemory = bytes(
  "0061736d0100000001090260000060017f017f020d0103656e760567726f776e00000303020101050401010128072004066d656d6f7279020005616761696e02",
  "00046c6f616400010467726f7700020a1202070020002d00000b08002000400010000b0b08010041000b026869",
);

// (module
//   (import "env" "memory" (memory 1))
//   (import "env" "table" (table 2 funcref))
//   (import "env" "counter" (global (mut i32)))
//   (export "memory" (memory 0))
//   (elem (i32.const 0) $next)
//   (func $next (export "next") (result i32)
//     (global.set 0 (i32.add (global.get 0) (i32.const 1))) (i32.store8 (i32.const 0) (global.get 0)) (global.get 0))
//   (func (export "call") (param i32) (result i32) (call_indirect (result i32) (local.get 0))))
const shared = bytes(
  "0061736d01000000010a026000017f60017f017f022c0303656e76066d656d6f727902000103656e76057461626c650170000203656e7607636f756e74657203",
  "7f010303020001071803066d656d6f72790200046e65787400000463616c6c00010907010041000b01000a1c021200230041016a2400410023003a000023000b",
  "070020001100000b",
);

// (module
//   (table (export "table") 1 externref)
//   (func (export "same") (param externref) (result externref) (local.get 0))
//   (func (export "keep") (param externref) (table.set (i32.const 0) (local.get 0))))
const references = bytes(
  "0061736d01000000010a0260016f016f60016f0003030200010404016f0001071703057461626c6501000473616d650000046b65657000010a0f02040020000b",
  "08004100200026000b",
);

// (module
//   (global (mut externref) (ref.null extern))
//   (func (export "same") (param externref) (result externref) (local.get 0))
//   (func (export "swap") (param externref) (result externref) (global.get 0) (global.set 0 (local.get 0))))
const hiddenReference = bytes(
  "0061736d0100000001060160016f016f03030200000606016f01d06f0b070f020473616d650000047377617000010a0f02040020000b08002300200024000b",
);

// (module (import "env" "start" (func $start)) (start $start))
const starter = bytes("0061736d01000000010401600000020d0103656e760573746172740000080100");

// (module (memory 1) (data (i32.const 65535) "ab"))
const overflowing = bytes("0061736d0100000005030100010b0a010041ffff030b026162");

const { Module, Instance, Memory, Table, Global, CompileError, LinkError, RuntimeError } = WebAssembly;
const start = (source, env) => new Instance(new Module(source), { env }).exports;
const callerWith = (env) => start(caller, { base: 0, one: () => 0, two: () => [0, 0n], ...env });
const sharedItems = () => ({
  memory: new Memory({ initial: 1 }),
  table: new Table({ element: "anyfunc", initial: 2 }),
  counter: new Global({ value: "i32", mutable: true }, 10),
});

export default {
  "numbers of each type, and several results"() {
    const { add, double, swap, lanes, vector } = start(numbers);
    assert.deepEqual([add(2 ** 31 - 1, 1), add("3", 4.9), add(), add({ valueOf: () => 2 ** 32 + 5 }, true)], [-(2 ** 31), 7, 0, 6]);
    assert.deepEqual([double(2n ** 62n), double("21"), double(2n ** 64n + 1n)], [-(2n ** 63n), 42n, 2n]);
    assert.throws(() => double(1), TypeError);
    assert.throws(() => add(1n, 1), TypeError);
    assert.deepEqual(swap(0.1, -0), [-0, Math.fround(0.1)]);
    assert.deepEqual(swap(), [NaN, NaN]);
    assert.equal(lanes(5), 20);
    assert.throws(vector, TypeError);
    assert.deepEqual([typeof add, add.name, add.length, add instanceof Function, add.call(null, 1, 2)], ["function", "0", 2, true, 3]);
    assert.throws(() => new add(), TypeError);
  },
  "traps, long loops and endless recursion"() {
    const { divide, trap, count, forever } = start(numbers);
    assert.throws(() => divide(1, 0), { name: "RuntimeError", message: "divide by zero" });
    assert.throws(trap, (error) => error instanceof RuntimeError && error.message === "unreachable");
    assert.equal(count(3_000_000), 3_000_000);
    assert.throws(forever, { name: "RangeError", message: "Maximum call stack size exceeded" });
    const { one } = callerWith({ one: (depth) => one(depth + 1) });
    assert.throws(() => one(0), RangeError);
    assert.equal(divide(6, 3), 2);
  },
  "a module describes itself in its own order"() {
    const section = (name, content) => Buffer.from([0, 1 + name.length + content.length, name.length, ...Buffer.from(name + content)]);
    const module = new Module(Buffer.concat([caller, section("note", "a"), section("other", "b"), section("note", "c")]));
    assert.deepEqual(Module.imports(module), [
      { module: "env", name: "base", kind: "global" },
      { module: "env", name: "one", kind: "function" },
      { module: "env", name: "two", kind: "function" },
    ]);
    assert.deepEqual(Module.exports(module), ["one", "two", "imported"].map((name) => ({ name, kind: "function" })));
    assert.deepEqual(Module.customSections(module, "note").map((content) => Buffer.from(content).toString()), ["a", "c"]);
    const exports = callerWith({});
    assert.deepEqual([Object.keys(exports), Object.isFrozen(exports), Object.getPrototypeOf(exports)], [["one", "two", "imported"], true, null]);
  },
  "imports are called, may call back, and may throw anything"() {
    const { one, two } = callerWith({ base: 1, one: (depth) => (depth === 0 ? "100" : one(depth - 1)), two: () => new Set([1, 2n]) });
    assert.equal(one(50), 151);
    assert.deepEqual(two(), [1, 2n]);
    assert.throws(callerWith({ two: () => [1] }).two, TypeError);
    assert.throws(callerWith({ two: () => 1 }).two, TypeError);
    for (const thrown of [new SyntaxError("mine"), 42, undefined]) {
      const raise = () => {
        throw thrown;
      };
      assert.throws(callerWith({ one: callerWith({ one: raise }).one }).one, (caught) => caught === thrown);
      assert.throws(() => start(starter, { start: raise }), (caught) => caught === thrown);
    }
  },
  "one instance imports another's exports"() {
    const { lanes, add } = start(numbers);
    const { one, imported } = callerWith({ base: new Global({ value: "i32" }, 1), one: lanes });
    assert.deepEqual([one(2), imported === lanes], [9, true]);
    assert.throws(() => callerWith({ one: add }), LinkError);
  },
  "growth detaches the old buffer, whoever asks for it"() {
    let seen;
    const { memory, again, load, grow } = start(ownMemory, { grown: () => (seen = [view.length, memory.buffer.byteLength]) });
    let view = new Uint8Array(memory.buffer);
    assert.deepEqual([memory === again, memory.buffer === view.buffer, view[0]], [true, true, 104]);
    view[5] = 7;
    assert.deepEqual([grow(20), seen, load(5)], [1, [0, 21 * 65536], 7]);
    view = new Uint8Array(memory.buffer);
    assert.deepEqual([grow(100), view.length], [-1, 21 * 65536]);
    assert.deepEqual([memory.grow(0), view.length, memory.grow(1), new Uint8Array(memory.buffer)[5]], [21, 0, 21, 7]);
    assert.throws(() => memory.grow(100), RangeError);
    assert.throws(() => load(22 * 65536), { name: "RuntimeError", message: "memory access out of bounds" });
    assert.throws(() => memory.buffer.transfer(), TypeError);
    assert.equal(new Memory({ initial: 0 }).buffer.byteLength, 0);
  },
  "instances share a memory, a table and a global"() {
    const env = sharedItems();
    const view = new Uint8Array(env.memory.buffer);
    const first = start(shared, env);
    assert.deepEqual([first.memory === env.memory, env.table.get(0) === first.next, env.table.get(1)], [true, true, null]);
    const second = start(shared, env);
    assert.deepEqual([first.next(), second.next(), first.call(0), env.counter.value, view[0]], [11, 12, 13, 13, 13]);
    env.counter.value = 20;
    assert.equal(start(shared, { ...env, memory: new Memory({ initial: 1 }) }).next(), 21);
    assert.equal(view[0], 13);
  },
  "a table keeps the identity of any instance's functions"() {
    const other = start(shared, sharedItems());
    const env = sharedItems();
    env.table.set(1, other.next);
    const { call } = start(shared, env);
    assert.deepEqual([call(1), env.table.get(1) === other.next], [11, true]);
    const { add } = start(numbers);
    assert.deepEqual([env.table.grow(2, add), env.table.length, env.table.get(3) === add], [2, 4, true]);
    assert.throws(() => call(3), RuntimeError);
    assert.throws(() => call(4), RuntimeError);
    assert.throws(() => env.table.set(0, () => 1), TypeError);
    assert.throws(() => env.table.get(4), RangeError);
    assert.throws(() => new Table({ element: "anyfunc", initial: 1, maximum: 1 }).grow(1), RangeError);
  },
  "globals"() {
    const values = ["i32", "i64", "f32", "f64", "externref", "anyfunc"].map((value) => new Global({ value }).value);
    assert.deepEqual(values, [0, 0n, 0, 0, undefined, null]);
    assert.equal(new Global({ value: "f32" }, 0.1) + 0, Math.fround(0.1));
    assert.throws(() => (new Global({ value: "i32" }).value = 1), TypeError);
    assert.throws(() => new Global({ value: "text" }), TypeError);
  },
  "an externref is any value, and lasts as long as it is kept"() {
    const { same, keep, table } = start(references);
    const hidden = start(hiddenReference);
    const kept = {};
    keep(kept);
    hidden.swap(kept);
    for (const value of [undefined, null, -0, "text", 1n, Symbol.iterator]) assert.equal(same(value), value);
    for (let index = 0; index < 2000; index++) assert.deepEqual([same(index), hidden.same(index)], [index, index]);
    assert.equal(table.get(0), kept);
    assert.equal(hidden.swap(null), kept);
    assert.equal(new Table({ element: "externref", initial: 1 }).get(0), undefined);
  },
  "instances that are let go are freed, and a buffer outlives its own"() {
    const module = new Module(ownMemory);
    const make = () => {
      const { exports } = new Instance(module, { env: { grown: () => exports } });
      exports.grow(39);
      return new Uint8Array(exports.memory.buffer);
    };
    const first = make();
    // Together they have more than 4 GiB.
    for (let count = 0; count < 1700; count++) make();
    assert.equal(first[1], 105);
  },
  "what is wrong with a module or its imports"() {
    assert.deepEqual([numbers, numbers.subarray(0, 30), new ArrayBuffer(0)].map(WebAssembly.validate), [true, false, false]);
    assert.throws(() => WebAssembly.validate("text"), TypeError);
    assert.throws(() => new Module(numbers.subarray(0, 30)), CompileError);
    assert.throws(() => new Instance(new Module(caller)), TypeError);
    assert.throws(() => new Instance(new Module(caller), {}), TypeError);
    assert.throws(() => callerWith({ one: 1 }), {
      name: "LinkError",
      message: 'WebAssembly.Instance(): Import #1 "env" "one": function import requires a callable',
    });
    assert.throws(() => callerWith({ base: "1" }), LinkError);
    assert.throws(() => start(shared, { ...sharedItems(), counter: 1 }), LinkError);
    assert.throws(() => start(shared, { ...sharedItems(), memory: new Memory({ initial: 0 }) }), LinkError);
    assert.throws(() => start(overflowing), RuntimeError);
    assert.throws(() => new Memory({ initial: 2, maximum: 1 }), RangeError);
    assert.throws(() => new Memory({ initial: -1 }), TypeError);
  },
  "the classes"() {
    const error = LinkError("text", { cause: 1 });
    assert.deepEqual([error instanceof LinkError, error instanceof Error, String(error), error.cause], [true, true, "LinkError: text", 1]);
    assert.deepEqual([String(WebAssembly), String(new Module(numbers))], ["[object WebAssembly]", "[object WebAssembly.Module]"]);
    assert.throws(() => Memory.prototype.buffer, TypeError);
    assert.throws(() => Module(numbers), TypeError);
    assert.throws(() => structuredClone(new Memory({ initial: 1 })), { name: "DataCloneError" });
  },
  async "promises and responses"() {
    const { module, instance } = await WebAssembly.instantiate(new Uint8Array(numbers).buffer);
    assert.deepEqual([module instanceof Module, instance instanceof Instance, instance.exports.add(1, 2)], [true, true, 3]);
    assert.ok((await WebAssembly.instantiate(await WebAssembly.compile(numbers))) instanceof Instance);
    await assert.rejects(WebAssembly.compile(Buffer.from("text")), CompileError);
    await assert.rejects(WebAssembly.instantiate(1), TypeError);
    const respond = (type) => new Response(numbers, { headers: { "content-type": type } });
    assert.ok((await WebAssembly.compileStreaming(respond("application/wasm"))) instanceof Module);
    assert.equal((await WebAssembly.instantiateStreaming(Promise.resolve(respond("application/wasm")))).instance.exports.add(2, 2), 4);
    await assert.rejects(WebAssembly.compileStreaming(respond("text/plain")), { code: "ERR_WEBASSEMBLY_RESPONSE" });
  },
};
