// Runs Node's own tests natively and in the sandbox, and holds the sandbox to the lists in `passing`.
//
// usage: compare.mjs --tests TESTS --work WORK [--filter PATTERN] -- RUNNER [FLAG...]
//
// TESTS is the folder `test` of Node's source. It prints the manual's table, and leaves each failure
// with its cause in WORK/failures.txt. It needs a network namespace of its own.

import { execFile, execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";

/** By the names of the files in `parallel`, `sequential` and `es-module`, without `test-`. The first that fits has it. */
const AREAS = {
  fs: /^fs-/,
  stream: /^(streams?\d?|readable)-/,
  buffer: /^buffer/,
  events: /^(events?|eventemitter|eventtarget)[-.]/,
  timers: /^timers/,
  path: /^path/,
  url: /^(url-|whatwg-url)/,
  util: /^util/,
  zlib: /^zlib/,
  readline: /^readline/,
  modules: /^(module|require|esm|cjs)-/,
  crypto: /^(crypto|webcrypto)/,
  "http client": /^http-(client|agent|request)/,
  "http otherwise": /^http-/,
  net: /^net-/,
  vm: /^vm-/,
  sqlite: /^sqlite/,
  others: /^(abort|assert|async-local|blob|console|diagnostics-channel|global|icu|intl|message|mime|next-tick|os|perf|process|promise|querystring|queue-micro|string-decoder|structuredClone|webstream|whatwg-)/,
};

/** A test that has any of these in its text is not counted. */
const NOT_COUNTED = {
  "a flag": /^\/\/ (Flags|Env):/m,
  "Node's internals": /require\(['"]internal\/|from ['"]internal\/|internalBinding|process\.binding/,
  "a child process": /child_process|spawnPromisified|inspector-helper|['"](node:)?cluster['"]/,
  "a worker": /\bWorker\b/,
};

/** A few tests search for a safe prime, which takes a time that is long and random. */
const TIMEOUT_S = 120;
const JOBS = 2;

const { values: options, positionals: [program, ...runnerFlags] } = parseArgs({
  allowPositionals: true,
  options: Object.fromEntries(["tests", "work", "filter"].map((name) => [name, { type: "string" }])),
});
const runner = resolve(program);
const tests = resolve(options.tests);
const work = resolve(options.work);
const nativeFolder = join(work, `native-${process.version}`);
const harness = join(import.meta.dirname, "harness.cjs");
const lists = join(import.meta.dirname, "passing");

if (!existsSync(join(tests, "common/index.js"))) fail(`${tests} is not the folder \`test\` of Node's source, with \`common\` in it`);
execFileSync("ip", ["link", "set", "lo", "up"]);
for (const folder of [work, nativeFolder, lists]) mkdirSync(folder, { recursive: true });

const outcomes = await inParallel(candidates(), compare);
const counted = outcomes.filter(Boolean).sort((one, other) => (one.test < other.test ? -1 : 1));
const failed = counted.filter(({ cause }) => cause !== undefined);
const report = join(work, "failures.txt");
writeFileSync(report, failed.map(({ test, cause }) => `== ${test}\n${cause}\n`).join(""));

const lost = Object.keys(AREAS).flatMap((area) => updateList(area, counted.filter((outcome) => outcome.area === area)));
console.log("| Tests of | Pass here | Pass natively | Share |\n|---|--:|--:|--:|");
for (const area of Object.keys(AREAS)) printRow(area, counted.filter((outcome) => outcome.area === area));
printRow("All", counted);
if (lost.length > 0) fail(`These tests no longer pass:\n${lost.join("\n")}\nThe causes are in ${report}.`);

function candidates() {
  const wanted = new RegExp(options.filter ?? "");
  return ["parallel", "sequential", "es-module"].flatMap((folder) =>
    readdirSync(join(tests, folder)).flatMap((file) => {
      const test = `${folder}/${file}`;
      const area = Object.keys(AREAS).find((name) => AREAS[name].test(file.replace(/^test-/, "")));
      if (!area || !/^test-.*\.m?js$/.test(file) || !wanted.test(test)) return [];
      const source = readFileSync(join(tests, test), "utf8");
      return Object.values(NOT_COUNTED).some((pattern) => pattern.test(source)) ? [] : [{ test, area }];
    }),
  );
}

/** Nothing if the test is not counted. */
async function compare({ test, area }, job) {
  const scratch = join(work, `scratch-${job}`);
  if (!(await passesNatively(test, emptied(scratch)))) return undefined;
  const grants = [`--dir=${resolve(tests, "..")}`, `--dir-rw=${emptied(scratch)}`, `--env=NODE_TEST_DIR=${scratch}`, "--env=TZ=UTC"];
  const limits = [`--timeout=${TIMEOUT_S}s`, "--memory=1GiB", "--log-level=info"];
  const { output } = await run(runner, ["list", `npm:${harness}`, `--arg=${join(tests, test)}`, ...grants, ...limits, ...runnerFlags], { cwd: resolve(tests, "..") });
  const hasPassed = /exited with status 0\b/.test(output) && !isSkipped(output);
  return { test, area, cause: hasPassed ? undefined : output.replace(/^(End of its log:| {2}).*\n/gm, "").slice(-3000) };
}

/** The answer is kept for as long as the test's text stays the same. */
async function passesNatively(test, scratch) {
  const kept = join(nativeFolder, `${test.replace("/", "-")}.json`);
  const source = readFileSync(join(tests, test), "utf8");
  const known = existsSync(kept) ? JSON.parse(readFileSync(kept, "utf8")) : undefined;
  if (known?.source === source) return known.hasPassed;
  const { error, output } = await run(process.execPath, [join(tests, test)], { cwd: resolve(tests, ".."), env: { ...process.env, NODE_TEST_DIR: scratch, TZ: "UTC" } });
  const hasPassed = !error && !isSkipped(output);
  writeFileSync(kept, JSON.stringify({ source, hasPassed }));
  return hasPassed;
}

function isSkipped(output) {
  return output.includes("1..0 # Skipped");
}

function run(program, args, settings) {
  return new Promise((resolve) => {
    const limits = { timeout: (TIMEOUT_S + 10) * 1000, killSignal: "SIGKILL", maxBuffer: 64 << 20 };
    execFile(program, args, { ...settings, ...limits }, (error, stdout, stderr) => resolve({ error, output: stdout + stderr })).stdin.end();
  });
}

function emptied(folder) {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  return folder;
}

async function inParallel(items, action) {
  const rest = items.values();
  const results = [];
  const job = async (_, number) => {
    for (const item of rest) results.push(await action(item, number));
  };
  await Promise.all(Array.from({ length: JOBS }, job));
  return results;
}

/** Adds the tests that now pass, and removes none. Returns those on the list that have failed. */
function updateList(area, outcomes) {
  const path = join(lists, `${area.replace(" ", "-")}.txt`);
  const listed = existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
  const passed = outcomes.filter(({ cause }) => cause === undefined).map(({ test }) => test);
  writeFileSync(path, [...new Set([...listed, ...passed])].sort().map((test) => `${test}\n`).join(""));
  return outcomes.filter(({ test, cause }) => cause !== undefined && listed.includes(test)).map(({ test }) => test);
}

function printRow(title, outcomes) {
  if (outcomes.length === 0) return;
  const passed = outcomes.filter(({ cause }) => cause === undefined).length;
  const share = (Math.floor((1000 * passed) / outcomes.length) / 10).toFixed(1);
  console.log(`| ${title} | ${passed.toLocaleString("en")} | ${outcomes.length.toLocaleString("en")} | ${share}% |`);
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
