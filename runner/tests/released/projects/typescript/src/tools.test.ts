import assert from "node:assert/strict";
import { test } from "node:test";
import { repeat } from "./tools.ts";

test("it repeats within its limit", () => {
  assert.equal(repeat("ab", 2), "abab");
  assert.throws(() => repeat("ab", 6_000_000));
});
