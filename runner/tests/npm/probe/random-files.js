// Does seeded operations on files, and tells of each outcome and of the tree that is left.
// The same seed must give the same text here and on Node.js: `node random-files.js FOLDER SEED STEPS`.

import { createHash } from "node:crypto";
import fs from "node:fs";
import fsp from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";

const NAMES = ["a", "b", "c", "d", "é"];
const LATIN_1 = Buffer.from("caf\xe9", "latin1");
const MODES = [0o600, 0o640, 0o644, 0o700, 0o755, 0o777];
const LENGTHS = [0, 1, 7, 100, 5000, 70_000, 200_000];
const FLAGS = ["r", "r+", "w", "w+", "a", "a+", "wx", "ax+"];

const digest = (data) => `${data.length} ${createHash("sha256").update(data).digest("hex").slice(0, 8)}`;
const describe = (stats) => `${stats.mode.toString(8)} ${stats.isFile() ? [stats.size, stats.nlink] : ""}`;

export async function run(root, seed, steps) {
  let state = BigInt(seed);
  const below = (limit) => {
    state = (state * 1103515245n + 12345n) % 2n ** 31n;
    return Number(state >> 8n) % limit;
  };
  const pick = (choices) => choices[below(choices.length)];
  const plain = () => Array.from({ length: pick([1, 1, 1, 1, 2, 2, 3]) }, () => pick(NAMES)).join("/");
  const text = () => pick(["", "", "./", `${root}/`]) + plain() + pick([...Array(16).fill(""), "/", "/.", "/../a", "//b"]);
  const path = () => (below(12) === 0 ? LATIN_1 : text());
  const data = () => Buffer.alloc(pick(LENGTHS), `${below(1e6)}\n`);
  const position = () => pick([null, null, below(99)]);
  const open = [];
  const fd = () => (open.length > 0 ? pick(open) : 999);

  const operations = {
    open() {
      open.push(fs.openSync(path(), pick(FLAGS), pick(MODES)));
      if (open.length > 4) fs.closeSync(open.shift());
    },
    writeFile: () => fs.writeFileSync(path(), data(), { mode: pick(MODES), flag: pick(["w", "w", "wx", "r+"]) }),
    appendFile: () => fsp.appendFile(path(), data(), { mode: "600" }),
    readFile: () => digest(fs.readFileSync(path())),
    stream: () => pipeline([data(), data()], fs.createWriteStream(path(), { mode: pick(MODES) })),
    write: () => fs.writeSync(fd(), Buffer.from("written"), 0, 7, position()),
    writeAll: () => fs.writeFileSync(fd(), Buffer.concat([Buffer.from("."), data()])),
    read() {
      const buffer = Buffer.alloc(1 + pick(LENGTHS));
      return digest(buffer.subarray(0, fs.readSync(fd(), buffer, 0, buffer.length, position())));
    },
    readRest: () => digest(fs.readFileSync(fd())),
    ftruncate: () => fs.ftruncateSync(fd(), pick([0, 3, 900, NaN])),
    fstat: () => describe(fs.fstatSync(fd())),
    fchmod: () => fs.fchmodSync(fd(), pick([0o700, 0o755])),
    truncate: () => fs.truncateSync(path(), pick([...LENGTHS, NaN, 1.5, "3"])),
    mkdir: () => fs.mkdirSync(path(), pick([0o700, 0o755, undefined])),
    mkdirs: () => typeof fs.mkdirSync(plain(), { recursive: true, mode: pick([0o700, 0o777]) }),
    rmdir: () => fs.rmdirSync(path()),
    unlink: () => fs.unlinkSync(path()),
    rm: () => fsp.rm(pick([plain(), plain(), `${plain()}/missing/..`]), { recursive: below(3) > 0, force: below(2) > 0 }),
    rename: () => fs.renameSync(path(), path()),
    link: () => fs.linkSync(path(), path()),
    symlink: () => fs.symlinkSync(pick([...NAMES, "a/b", `${root}/c`]), path()),
    readlink: () => fs.readlinkSync(path()),
    realpath: () => fsp.realpath(text()),
    stat: () => describe(fs.statSync(path())),
    lstat: () => describe(fs.lstatSync(path())),
    access: () => fs.accessSync(path(), pick([0, 1, 2])),
    chmod: () => fs.chmodSync(path(), pick([0o700, "750", 0o755])),
    umask: () => process.umask(pick([0, 0o022, 0o077])),
    utimes() {
      const name = path();
      fs.utimesSync(name, 1, below(1e6) + 0.25);
      return fs.statSync(name).mtimeMs;
    },
    readdir: () => fs.readdirSync(pick([".", path()]), pick(["utf8", "latin1", "hex"])),
    // libuv deletes the target if the source is a folder, which is not worth copying.
    copyFile(source = path()) {
      if (fs.statSync(source).isFile()) fs.copyFileSync(source, path(), below(2));
    },
    // A tree is copied in the order of the disk, so after a failure what is left may differ.
    async cp(source = plain(), target = plain()) {
      if (fs.lstatSync(source).isDirectory() && fs.existsSync(target)) return;
      await fsp.cp(source, target, { recursive: true, verbatimSymlinks: true });
    },
  };

  process.chdir(root);
  process.umask(0o022);
  const lines = [];
  for (let step = 0; step < steps; step++) {
    const name = pick(Object.keys(operations));
    const outcome = await (async () => operations[name]())().catch((error) => error.code ?? error);
    lines.push(`${step} ${name}: ${outcome}`);
  }
  open.forEach((each) => fs.closeSync(each));
  return [...lines, ...tree(Buffer.from(root))].join("\n").replaceAll(root, "");
}

function* tree(folder) {
  for (const name of fs.readdirSync(folder, "buffer")) {
    const path = Buffer.concat([folder, Buffer.from("/"), name]);
    const stats = fs.lstatSync(path);
    yield `${path.toString("latin1")} ${describe(stats)}`;
    if (stats.isDirectory()) yield* tree(path);
    else yield stats.isFile() ? digest(fs.readFileSync(path)) : fs.readlinkSync(path);
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(await run(...process.argv.slice(2)));
