// Packages that bring a native addon or a program.

import fs from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, relative } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { newFolder } from "../helpers.js";

export default {
  // Its program cannot start in the sandbox, but a server that only imports it must.
  ripgrep: async () => [basename(rgPath), (await import("@vscode/ripgrep")).rgPath === rgPath],

  // Packages look for their programs here as they load.
  "node_modules-bin"() {
    const modules = dirname(dirname(createRequire(import.meta.url).resolve("yaml/package.json")));
    const command = join(modules, ".bin/yaml");
    fs.accessSync(command, fs.constants.R_OK);
    return [
      fs.readdirSync(dirname(command)),
      [command, `${command}-none`].map((path) => fs.existsSync(path)),
      [fs.statSync(dirname(command)).isDirectory(), fs.statSync(command).isFile(), fs.lstatSync(command).isSymbolicLink()],
      [fs.readlinkSync(command), relative(modules, fs.realpathSync(command)), fs.readFileSync(command, "utf8")],
    ];
  },

  async "better-sqlite3"() {
    const { default: Database } = await import("better-sqlite3");
    const root = newFolder();
    const results = {};
    async function note(name, work) {
      try {
        results[name] = await work();
      } catch (error) {
        results[name] = [error.name, error.code, error.message, error instanceof Database.SqliteError];
      }
    }

    const logged = [];
    const db = new Database(join(root, "a.db"), { verbose: (sql) => logged.push(sql) });
    await note("wal", () => db.pragma("journal_mode = WAL"));
    db.exec("CREATE TABLE people(id INTEGER PRIMARY KEY, name TEXT UNIQUE, photo BLOB); ; CREATE TABLE pets(owner REFERENCES people, name)");
    const insert = db.prepare("INSERT INTO people VALUES (?, @name, ?)");
    await note("insert", () => [insert.run(1, { name: "é😀" }, Buffer.from("ab")), insert.run([2n, undefined], { name: "b\uD800" })]);
    await note("log", () => [...logged]);
    await note("shape", () => [Object.keys(insert).sort(), insert.reader, insert.readonly, insert.busy, db.open, db.memory, db.inTransaction]);
    const misuses = [[], [1], [3, { name: 1 }], [3, {}], [3, { name: true }, 1], [3, { name: 1 }, 1, 1], [new Date()], [2n ** 63n], [{ name: 1 }, { name: 1 }], [3, { name: "é😀" }, 1]];
    for (const [index, values] of misuses.entries()) await note(`misuse ${index}`, () => insert.run(...values));
    for (const sql of ["", "SELECT 1; SELECT 2", "SELECT 1; -- a\n/* b */", "SELEC", 'SELECT "text"', "SELECT ?1, ?1", "SELECT 1 AS a, 2 AS a", "SELECT 9007199254740993 AS n", "BEGIN"]) {
      await note(`prepare ${sql}`, () => db.prepare(sql).get());
    }
    await note("foreign key", () => db.prepare("INSERT INTO pets VALUES (9, 'x')").run());
    await note("no change", () => db.prepare("CREATE TABLE other(n)").run());

    const select = db.prepare("SELECT *, 1 + 1 AS two FROM people");
    await note("modes", () => [select.all(), select.pluck().all(), select.raw().get(), select.expand().all(), select.expand(false).safeIntegers().get(), select.columns()]);
    await note("bound", () => [db.prepare("SELECT ? AS n").bind(7).get(), Buffer.isBuffer(select.get().photo)]);
    await note("while iterating", () => {
      for (const _ of select.iterate()) insert.run(5, { name: "c" }, null);
    });
    await note("iterated", () => [[...select.pluck().iterate()], select.busy]);

    const add = db.transaction((id) => insert.run(id, { name: `n${id}` }, null));
    await note("transaction", () =>
      db.transaction(() => {
        add(10);
        try {
          add(10);
        } catch {}
        return db.inTransaction;
      }).immediate(),
    );
    await note("rolled back", () => db.transaction(() => [add(11), add(1)])());
    await note("count", () => db.prepare("SELECT count(*) FROM people").pluck().get());

    db.function("join", { varargs: true, safeIntegers: true }, (...values) => values.map((value) => typeof value).join());
    db.function("invalid", () => true);
    db.function("reenter", () => db.exec("SELECT 1"));
    db.aggregate("list", { start: () => [], step: (list, n) => void list.push(n), inverse: (list, _leaving) => void list.shift(), result: (list) => list.join() });
    db.table("numbers", { columns: ["n"], parameters: ["first", "last"], *rows(first, last = 3) { for (let n = first; n <= last; n++) yield { n }; } });
    db.table("words", function (...words) { return { columns: ["word"], *rows() { yield* words.map((word) => [word]); } }; });
    db.exec("CREATE VIRTUAL TABLE w USING words(x, y); CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('the quick fox')");
    const queries = [
      "SELECT \"join\"(1, 1.5, 'a', x'00', NULL)", "SELECT invalid()", "SELECT reenter()", "SELECT list(id) FROM people", "SELECT list(id) OVER (ROWS 1 PRECEDING) FROM people",
      "SELECT rowid, * FROM numbers(1)", "SELECT * FROM people, numbers(id, 2) LIMIT 2", "SELECT * FROM numbers(NULL)", "SELECT * FROM numbers WHERE first > 1", "SELECT * FROM w", "SELECT * FROM words",
      "SELECT snippet(notes, 0, '[', ']', '', 3) FROM notes('fox')", "SELECT datetime(0, 'unixepoch', 'localtime')", "PRAGMA integrity_check",
    ];
    for (const sql of queries) await note(sql, () => db.prepare(sql).raw().all());

    await note("locked", () => db.transaction(() => new Database(join(root, "a.db"), { timeout: 10 }).exec("DELETE FROM pets")).immediate());
    await note("backup", () => db.backup(join(root, "b.db")));
    await note("read-only", () => new Database(join(root, "b.db"), { readonly: true }).exec("DELETE FROM pets"));
    await note("missing", () => new Database(join(root, "c.db"), { fileMustExist: true }));
    await note("image", () => new Database(new Database().exec("CREATE TABLE t AS SELECT 5 AS n").serialize()).prepare("SELECT * FROM t").all());
    await note("explain", () => db.explain?.("QUERY PLAN SELECT * FROM people WHERE id = ?").map(({ detail }) => detail));
    await note("closed", () => db.close() && select.get());
    return results;
  },
};
