import assert from "node:assert/strict";
import fs from "node:fs";
import fsp from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { pipeline } from "node:stream/promises";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

const root = fs.mkdtempSync(path.join(os.tmpdir(), "cases-"));
const at = (...names) => path.join(root, ...names);

export default {
  async "text and bytes, in all three forms"() {
    fs.writeFileSync(at("a"), "é😀\uD800");
    await fsp.appendFile(at("a"), "4142", "hex");
    await promisify(fs.appendFile)(pathToFileURL(at("a")), new Uint16Array([0x4443]));
    assert.equal(await fsp.readFile(Buffer.from(at("a")), "utf8"), "é😀\uFFFDABCD");
    assert.equal(fs.readFileSync(at("a")).toString("hex"), "c3a9f09f9880efbfbd41424344");
    assert.equal(fs.existsSync(pathToFileURL(at("a"))), true);
  },
  async "errors have Node's codes and words"() {
    const missing = { code: "ENOENT", syscall: "open", path: at("none"), message: `ENOENT: no such file or directory, open '${at("none")}'` };
    assert.throws(() => fs.readFileSync(at("none")), missing);
    await assert.rejects(fsp.readFile(root), { code: "EISDIR" });
    await assert.rejects(fsp.writeFile(at("a"), "", { flag: "wx" }), { code: "EEXIST" });
    await assert.rejects(fsp.mkdir(at("a")), { code: "EEXIST" });
    await assert.rejects(fsp.readdir(at("a")), { code: "ENOTDIR" });
    await assert.rejects(fsp.rmdir(root), { code: "ENOTEMPTY" });
    await assert.rejects(fsp.access(at("none")), { code: "ENOENT" });
    assert.throws(() => fs.readFileSync({}), { code: "ERR_INVALID_ARG_TYPE" });
    assert.equal(fs.statSync(at("none"), { throwIfNoEntry: false }), undefined);
  },
  async "folders"() {
    assert.equal(await fsp.mkdir(at("x/y/z"), { recursive: true }), at("x"));
    await fsp.writeFile(at("x/y/file"), "12345");
    await fsp.cp(at("x"), at("copy"), { recursive: true });
    assert.deepEqual(fs.readdirSync(at("copy"), { recursive: true }).sort(), ["y", "y/file", "y/z"]);
    const entries = await fsp.readdir(at("copy/y"), { withFileTypes: true });
    assert.deepEqual(entries.map((entry) => [entry.name, entry.isFile(), entry.parentPath]), [["file", true, at("copy/y")], ["z", false, at("copy/y")]]);
    assert.deepEqual((await Array.fromAsync(await fsp.opendir(at("copy")))).map((entry) => entry.name), ["y"]);
    await fsp.rename(at("copy"), at("moved"));
    await fsp.rm(at("moved"), { recursive: true });
    assert.equal(fs.existsSync(at("moved")), false);
  },
  async "details, times and links"() {
    fs.utimesSync(at("x/y/file"), new Date(1e12), 1.5e9);
    fs.symlinkSync("x/y", at("link"));
    const stats = await fsp.stat(at("link/file"));
    assert.deepEqual([stats.size, stats.mtime.getTime(), stats.isFile(), fs.lstatSync(at("link")).isSymbolicLink()], [5, 1.5e12, true, true]);
    assert.equal(stats.ino, fs.statSync(at("x/y/file")).ino);
    assert.notEqual(stats.ino, fs.statSync(at("a")).ino);
    assert.equal(await fsp.realpath(at("link/z")), path.join(fs.realpathSync(root), "x/y/z"));
  },
  async "an open file"() {
    const file = await fsp.open(at("open"), "w+");
    await file.write("hello world");
    await file.write(Buffer.from("J"), 0, 1, 0);
    const { bytesRead, buffer } = await file.read(Buffer.alloc(20), 0, 20, 6);
    assert.equal(buffer.toString("utf8", 0, bytesRead), "world");
    await file.truncate(5);
    await file.close();
    assert.equal(fs.readFileSync(at("open"), "latin1"), "Jello");
  },
  async "streams and lines"() {
    fs.writeFileSync(at("long"), "line é\r\n".repeat(40_000) + "last");
    await pipeline(fs.createReadStream(at("long")), fs.createWriteStream(at("longer")));
    const lines = await Array.fromAsync(readline.createInterface({ input: fs.createReadStream(at("longer")), crlfDelay: Infinity }));
    assert.deepEqual([lines.length, [...new Set(lines)]], [40_001, ["line é", "last"]]);
    assert.equal((await fs.createReadStream(at("long"), { start: 1, end: 3, encoding: "utf8" }).toArray()).join(""), "ine");
  },
  "a mistake loses no file"() {
    fs.mkdirSync(at("kept"));
    fs.writeFileSync(at("kept/a"), "a");
    fs.writeFileSync(at("kept/b"), "b");
    assert.throws(() => fs.renameSync(at("kept/a"), at("archive/")), { code: "ENOTDIR" });
    assert.throws(() => fs.truncateSync(at("kept/a"), NaN), { code: "ERR_OUT_OF_RANGE" });
    assert.throws(() => fs.rmSync(at("kept"), { recursive: "false" }), { code: "ERR_INVALID_ARG_TYPE" });
    fs.rmSync(`${at("kept")}/missing/..`, { recursive: true, force: true });
    fs.symlinkSync("a", at("kept/link"));
    fs.cpSync(at("kept/b"), at("kept/link"));
    assert.deepEqual(["a", "b", "link"].map((name) => fs.readFileSync(at("kept", name), "utf8")), ["a", "b", "b"]);
  },
  async "handles that are never closed"() {
    process.removeAllListeners("warning");
    for (let count = 0; count < 900; count++) await fs.promises.open(at("kept/a"));
  },
  async "a module that is imported again under a query, after an edit"() {
    for (const version of [1, 2]) {
      fs.writeFileSync(at("edited.mjs"), `export default ${version};`);
      assert.equal((await import(`${at("edited.mjs")}?t=${version}`)).default, version);
    }
  },
  "the working folder"() {
    const before = process.cwd();
    process.chdir(at("x"));
    assert.equal(fs.readFileSync("y/../y/file", "utf8"), "12345");
    process.chdir(before);
    fs.rmSync(root, { recursive: true });
  },
};
