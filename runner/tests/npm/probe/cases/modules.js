import assert from "node:assert/strict";
import { builtinModules, createRequire } from "node:module";

const require = createRequire(import.meta.url);

export default {
  async "CommonJS runs in its turn, and gives its names"() {
    assert.deepEqual({ ...(await import("../fixtures/ordered.mjs")) }, { one: 1, two: 2 });
    assert.deepEqual(globalThis.order, ["module", "commonjs"]);
  },
  "require of a cycle"() {
    assert.equal(require("../fixtures/cycle-a.cjs").seen, true);
  },
  "a hook for an extension"() {
    require.extensions[".txt"] = (module, file) => (module.exports = file.slice(-9));
    assert.equal(require("../fixtures/words.txt"), "words.txt");
  },
  "require of an ES module"() {
    const { default: main, named, __esModule } = require("../fixtures/first.mjs");
    assert.deepEqual([main, named, __esModule], ["default", "named", true]);
    assert.throws(() => require("../fixtures/waits.mjs"), { code: "ERR_REQUIRE_ASYNC_MODULE" });
  },
  // At a later start the importer comes from bytecode, which keeps no attributes.
  async "a static import of JSON"() {
    assert.deepEqual((await import("../fixtures/imports-json.mjs")).default, { é: 1 });
  },
  async "JSON with a byte order mark"() {
    assert.deepEqual(require("../fixtures/data"), { é: 1 });
    assert.deepEqual((await import("../fixtures/data.json", { with: { type: "json" } })).default, { é: 1 });
  },
  async "exports, imports, and a package that names itself"() {
    const { imported, url } = await import("../fixtures/library/lib/self.mjs");
    const within = createRequire(url);
    assert.deepEqual([imported, within("library"), within("library/parts/require.js")], ["import", "require", "require"]);
    assert.throws(() => within("library/parts/hidden.js"), { code: "ERR_PACKAGE_PATH_NOT_EXPORTED" });
    assert.equal((await import("#fixture")).one, 1);
  },
  async "a file is a module by its syntax"() {
    assert.equal((await import("../fixtures/untyped/index.js")).detected, true);
  },
  async "TypeScript and data URLs"() {
    assert.equal((await import("../fixtures/typed.ts")).four, 4);
    assert.equal((await import("data:text/javascript,export default 1%2B1")).default, 2);
  },
  async "what is missing"() {
    assert.throws(() => require("absent"), { code: "MODULE_NOT_FOUND" });
    await assert.rejects(import("absent"), { code: "ERR_MODULE_NOT_FOUND" });
  },
  "import.meta"() {
    assert.equal(new URL(import.meta.url).pathname, import.meta.filename);
    assert.equal(`${import.meta.dirname}/modules.js`, import.meta.filename);
    assert.equal(import.meta.resolve("./a.js"), new URL("a.js", import.meta.url).href);
  },
  async "every built-in module loads both ways"() {
    for (const name of builtinModules.filter((name) => !/^_|^(sys|punycode|wasi|repl|trace_events|node:)/.test(name))) {
      assert.equal((await import(`node:${name}`)).default, require(name), name);
    }
  },
  "the text of a function"() {
    class Shape { area() { return { a: "}" }; } static async *all(_unused = `${1}}`) {} get side() { return /[}]/; } }
    assert.equal(String(Shape), 'class Shape { area() { return { a: "}" }; } static async *all(_unused = `${1}}`) {} get side() { return /[}]/; } }');
    assert.equal(String(Shape.prototype.area), 'area() { return { a: "}" }; }');
    assert.equal(String((a, b) => a + b), "(a, b) => a + b");
    assert.equal(String(async function é(x) { return x; }), "async function é(x) { return x; }");
    assert.match(String(Math.max), /native code/);
  },
  async "a module that has waited for another is imported again"() {
    await import("data:text/javascript,import 'data:text/javascript,import %22data:text/javascript,await 0%22'");
    await import('data:text/javascript,import "data:text/javascript,await 0"');
  },
};
