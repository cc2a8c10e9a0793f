import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { DatabaseSync, StatementSync, backup, constants } from "node:sqlite";
import { pathToFileURL } from "node:url";

const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "cases-")));
const at = (name) => path.join(root, name);
const row = (values) => ({ __proto__: null, ...values });
const one = (db, sql, ...values) => db.prepare(sql, { returnArrays: true }).get(...values)[0];

function open(sql = "", file = ":memory:") {
  const db = new DatabaseSync(file);
  db.exec(sql);
  return db;
}

export default {
  "values of each type"() {
    const db = open();
    for (const value of [null, 1.5, -0, "", "é😀\0z", new Uint8Array([0, 255]), new Uint8Array()]) assert.deepEqual(one(db, "SELECT ?", value), value);
    assert.deepEqual([1, 1n, "1"].map((value) => one(db, "SELECT typeof(?)", value)), ["real", "integer", "text"]);
    assert.equal(one(db, "SELECT hex(?)", "a\uD800"), "61EFBFBD");
    assert.equal(one(db, "SELECT CAST(x'61ff' AS TEXT)"), "a\uFFFD");
    assert.equal(one(db, "SELECT hex(?)", new Uint16Array([1, 2, 3]).subarray(1)), "02000300");
    assert.equal(db.prepare("SELECT ? AS n", { readBigInts: true }).get(2n ** 63n - 1n).n, 2n ** 63n - 1n);
    assert.throws(() => one(db, "SELECT ?", 2n ** 53n), { code: "ERR_OUT_OF_RANGE" });
    assert.throws(() => one(db, "SELECT ?", 2n ** 63n), { code: "ERR_INVALID_ARG_VALUE" });
    assert.throws(() => one(db, "SELECT ?", undefined), { code: "ERR_INVALID_ARG_TYPE" });
  },
  "statements and their parameters"() {
    const db = open("CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT UNIQUE)");
    const insert = db.prepare("INSERT INTO t VALUES (:id, ?)");
    assert.deepEqual({ ...insert.run({ id: 4 }, "a") }, { changes: 1, lastInsertRowid: 4 });
    insert.run({ ":id": 5 }, "b");
    assert.equal(insert.expandedSQL, "INSERT INTO t VALUES (5.0, 'b')");
    assert.throws(() => insert.run({ other: 1 }), { code: "ERR_INVALID_STATE" });
    assert.throws(() => insert.run({ id: 6 }, "a"), { code: "ERR_SQLITE_ERROR", errcode: 2067, message: "UNIQUE constraint failed: t.name" });
    const select = db.prepare("SELECT * FROM t");
    assert.deepEqual(select.all(), [row({ id: 4, name: "a" }), row({ id: 5, name: "b" })]);
    assert.deepEqual(select.columns()[1], row({ column: "name", database: "main", name: "name", table: "t", type: "TEXT" }));
    db.exec("ALTER TABLE t ADD more");
    assert.deepEqual(select.iterate().map(Object.keys).toArray()[1], ["id", "name", "more"]);
    assert.ok(select instanceof StatementSync);
    assert.deepEqual(db.createTagStore().get`SELECT name FROM t WHERE id = ${5}`, row({ name: "b" }));
    db.close();
    assert.throws(() => select.all(), { message: "statement has been finalized" });
  },
  "functions and aggregates, and what they throw"() {
    const db = open("CREATE TABLE t(k, n); INSERT INTO t VALUES ('a', 1), ('a', 2), ('b', 4)");
    db.function("nested", (n) => one(db, "SELECT ? + 1", n));
    db.aggregate("total2", { start: 0, step: (sum, n) => sum + n, inverse: (sum, n) => sum - n, result: (sum) => sum * 2 });
    assert.equal(one(db, "SELECT group_concat(s) FROM (SELECT total2(nested(n)) AS s FROM t GROUP BY k)"), "10.0,10.0");
    assert.equal(one(db, "SELECT group_concat(s) FROM (SELECT total2(n) OVER (ROWS 1 PRECEDING) AS s FROM t)"), "2.0,6.0,12.0");
    const thrown = new SyntaxError("mine");
    db.function("fail", () => {
      throw thrown;
    });
    assert.throws(() => db.exec("UPDATE t SET n = fail()"), (caught) => caught === thrown);
    db.function("object", () => ({}));
    assert.throws(() => one(db, "SELECT object()"), { code: "ERR_SQLITE_ERROR" });
    db.setAuthorizer((action) => (action === constants.SQLITE_DELETE ? constants.SQLITE_DENY : constants.SQLITE_OK));
    assert.throws(() => db.exec("DELETE FROM t"), { message: "not authorized" });
    assert.equal(one(db, "SELECT sum(n) FROM t"), 7);
  },
  "two connections to a file lock each other out"() {
    const writer = open("CREATE TABLE t(n); BEGIN EXCLUSIVE; INSERT INTO t VALUES (1)", at("locks.db"));
    const reader = new DatabaseSync(pathToFileURL(at("locks.db")), { readOnly: true, timeout: 20 });
    assert.throws(() => one(reader, "SELECT count(*) FROM t"), { errcode: 5, message: "database is locked" });
    writer.exec("COMMIT");
    assert.deepEqual([one(reader, "SELECT count(*) FROM t"), reader.location()], [1, at("locks.db")]);
    assert.throws(() => reader.exec("DELETE FROM t"), { message: "attempt to write a readonly database" });
    assert.throws(() => new DatabaseSync(at("none/a.db")), { message: "unable to open database file" });
  },
  "a write-ahead log"() {
    const writer = open("PRAGMA journal_mode = WAL; CREATE TABLE t(n); BEGIN; INSERT INTO t VALUES (1)", at("wal.db"));
    const reader = open("", at("wal.db"));
    assert.deepEqual([one(reader, "PRAGMA journal_mode"), one(reader, "SELECT count(*) FROM t"), writer.isTransaction], ["wal", 0, true]);
    writer.exec("COMMIT");
    assert.deepEqual([one(reader, "SELECT count(*) FROM t"), fs.existsSync(at("wal.db-wal"))], [1, true]);
    reader.close();
    writer.close();
    assert.equal(fs.existsSync(at("wal.db-wal")), false);
  },
  "full-text search, JSON, mathematics and temporary files"() {
    const db = open("CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('the quick fox'), ('a slow dog')");
    assert.equal(one(db, "SELECT highlight(notes, 0, '[', ']') FROM notes WHERE notes MATCH 'qui*' ORDER BY rank"), "the [quick] fox");
    assert.equal(one(db, `SELECT pow('{"a":[3]}' ->> '$.a[0]', 2)`), 9);
    db.exec("CREATE TEMP TABLE large AS SELECT zeroblob(5000000) AS data");
    assert.equal(one(db, "SELECT length(data) FROM large"), 5000000);
  },
  "local time is that of Date"() {
    const before = process.env.TZ;
    process.env.TZ = "America/New_York";
    try {
      const times = [0, 1720000000].map((time) => one(open(), "SELECT datetime(?, 'unixepoch', 'localtime')", time));
      assert.deepEqual(times, ["1969-12-31 19:00:00", "2024-07-03 05:46:40"]);
    } finally {
      if (before === undefined) delete process.env.TZ;
      else process.env.TZ = before;
    }
    assert.ok(Math.abs(one(open(), "SELECT unixepoch()") - Date.now() / 1000) < 60);
  },
  async "changesets, images and backups"() {
    const schema = "CREATE TABLE t(id INTEGER PRIMARY KEY, data)";
    const source = open(schema);
    const session = source.createSession();
    source.exec("INSERT INTO t VALUES (1, zeroblob(20000))");
    const target = open(schema);
    assert.deepEqual([target.applyChangeset(session.changeset()), target.applyChangeset(session.changeset())], [true, false]);
    const copy = open();
    copy.deserialize(target.serialize());
    const left = [];
    assert.equal(await backup(copy, at("backup.db"), { rate: 2, progress: ({ remainingPages }) => left.push(remainingPages) }), 6);
    assert.deepEqual([left, one(open("", at("backup.db")), "SELECT length(data) FROM t")], [[4, 2], 20000]);
  },
};
