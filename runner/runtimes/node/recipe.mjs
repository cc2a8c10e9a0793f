// Builds the Node.js runtime from pinned registry packages: `node recipe.mjs WORK [--lint | --tests]`.
//
// It leaves WORK/engine.wasm and WORK/scripts, of which the runner makes one snapshot. With `--tests`
// it only unpacks Node's own tests, and prints where they are.
// Each line on stdout is progress for a person. If it fails, the end of stderr says why.

import { spawn, spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { buildOpenssl, opensslVariables } from "./recipe/openssl.mjs";
import { adaptQuickJs } from "./recipe/quickjs.mjs";

const TARGET = "wasm32-wasip2";

/** QuickJS throws a RangeError a little short of this; see `STACK_LIMIT` in the engine. */
const STACK_SIZE = 4 << 20;

const here = dirname(fileURLToPath(import.meta.url));
const work = resolve(process.argv[2]);
const quickJs = join(work, "rquickjs-sys");
const openssl = join(work, "openssl");
const lints = process.argv[3] === "--lint";

/** Cargo takes our copy of that crate for the one that the lock names. */
const CARGO_OPTIONS = ["--locked", "--release", "--target", TARGET, "--config", `paths=${JSON.stringify([quickJs])}`];

try {
  mkdirSync(work, { recursive: true });
  checkRust();
  installCompiler();
  installPackages();
  console.log("fetching Rust libraries");
  adaptQuickJs(findCrate("rquickjs-sys"), join(here, "quickjs"), quickJs);
  await buildOpenssl(join(findCrate("openssl-src"), "openssl"), openssl, cargoEnvironment());
  if (lints) lint();
  else if (process.argv[3] === "--tests") console.log(await unpack("test"));
  else await build();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}

async function build() {
  const library = await unpack("lib");
  await compile();
  copyFileSync(join(work, "target", TARGET, "release/engine.wasm"), join(work, "engine.wasm"));
  console.log("bundling Node's modules");
  const { bundle } = await import("./recipe/bundle.mjs");
  await bundle(library, join(work, "scripts"));
}

/** @param {string} part Of Node's source. */
async function unpack(part) {
  // It needs the packages that have just been installed, as the bundler does.
  const { unpackSource } = await import("./recipe/library.mjs");
  return unpackSource(join(work, "downloads"), part);
}

function lint() {
  run("cargo", ["fmt", "--all", "--check"]);
  run("cargo", ["clippy", ...CARGO_OPTIONS, "--", "-D", "warnings"], cargoEnvironment());
  run("npm", ["exec", "--no", "--", "tsc"]);
  run("npm", ["exec", "--no", "--", "prettier", "--check", "--log-level=warn", "js", "recipe", "recipe.mjs"]);
}

function checkRust() {
  if (!isInstalled("cargo")) throw new Error("cargo was not found; install Rust with rustup");
  if (!existsSync(read("rustc", ["--print", "target-libdir", "--target", TARGET]).trim())) {
    throw new Error(`Rust lacks its WebAssembly target; run \`rustup target add ${TARGET}\``);
  }
}

function installCompiler() {
  const folder = join(work, "compiler");
  unlessDone("requirements.txt", folder, "", () => {
    console.log("fetching the C compiler");
    rmSync(folder, { recursive: true, force: true });
    const options = [
      "install",
      "--quiet",
      "--require-hashes",
      "--only-binary=:all:",
      "--target",
      folder,
      "-r",
      "requirements.txt",
    ];
    const python = ["python3", "python", "py"].find((python) => isInstalled(python, "-m", "pip"));
    if (python) run(python, ["-m", "pip", ...options]);
    else if (isInstalled("uv")) run("uv", ["pip", ...options]);
    else throw new Error("neither pip nor uv was found, to fetch the C compiler with; install one of them");
  });
}

function installPackages() {
  const hasLinted = existsSync(join(here, "node_modules/typescript"));
  const development = lints || hasLinted ? "--include=dev" : "--omit=dev";
  unlessDone("package-lock.json", join(here, "node_modules"), development, () => {
    console.log("fetching JavaScript libraries");
    run("npm", [
      "ci",
      "--ignore-scripts",
      "--no-audit",
      "--no-fund",
      "--loglevel=error",
      "--include=optional",
      development,
    ]);
  });
}

/**
 * Runs `install`, unless it has filled `folder` before from the same `manifest` in the same `manner`.
 * @param {string} manifest @param {string} folder @param {string} manner @param {() => void} install
 */
function unlessDone(manifest, folder, manner, install) {
  const [receipt, wanted] = [join(folder, ".installed"), manner + readFileSync(join(here, manifest), "utf8")];
  if (existsSync(receipt) && readFileSync(receipt, "utf8") === wanted) return;
  install();
  writeFileSync(receipt, wanted);
}

/** @param {string} wanted */
function findCrate(wanted) {
  /** @type {{ packages: { name: string, manifest_path: string }[] }} */
  const { packages } = JSON.parse(read("cargo", ["metadata", "--quiet", "--locked", "--format-version=1"]));
  const manifest = packages.find(({ name }) => name === wanted)?.manifest_path;
  if (!manifest) throw new Error(`cargo did not fetch ${wanted}`);
  return dirname(manifest);
}

async function compile() {
  const crates = new Set(
    read("cargo", ["tree", "--locked", "--target", TARGET, "--prefix=none", "--no-dedupe"]).split("\n"),
  ).size;
  const cargo = spawn("cargo", ["build", ...CARGO_OPTIONS, "--message-format=json-render-diagnostics"], {
    cwd: here,
    env: { ...process.env, ...cargoEnvironment() },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const status = new Promise((resolve) => cargo.on("close", resolve));
  const built = new Set();
  let shown = -1;
  for await (const line of createInterface({ input: cargo.stdout })) {
    built.add(JSON.parse(line).package_id);
    const percent = Math.min(90, 10 * Math.floor((10 * built.size) / crates));
    if (percent > shown) console.log(`compiling, ${percent}%`);
    shown = percent;
  }
  if ((await status) !== 0) throw new Error("cargo could not build the engine");
}

/** @returns {Record<string, string>} */
function cargoEnvironment() {
  return {
    CARGO_TARGET_DIR: join(work, "target"),
    CARGO_ENCODED_RUSTFLAGS: `-Clink-arg=-zstack-size=${STACK_SIZE}`,
    // By the PATH, since a compiler's command is split at spaces.
    PATH: join(work, "compiler/ziglang") + delimiter + process.env.PATH,
    ZIG_GLOBAL_CACHE_DIR: join(work, "compiler-cache"),
    ZIG_LOCAL_CACHE_DIR: join(work, "compiler-cache"),
    ...opensslVariables(openssl),
    RQUICKJS_SYS_NO_WASI_SDK: "1",
    SQLITE_SOURCES: join(findCrate("libsqlite3-sys"), "sqlite3"),
    // rquickjs's macros have QuickJS compiled for this machine too, and never run it.
    HOST_CFLAGS: "-O0",
    CC_wasm32_wasip2: "zig cc",
    AR_wasm32_wasip2: "zig ar",
    // With bulk memory, every small copy would be a call to the host.
    CFLAGS_wasm32_wasip2: "-target wasm32-wasi -mcpu=generic-bulk_memory-bulk_memory_opt -g0",
  };
}

/** @param {string[]} command */
function isInstalled(...[program, ...args]) {
  return spawnSync(program, [...args, "--version"], { stdio: "ignore" }).status === 0;
}

/** @param {string} program @param {string[]} args @param {Record<string, string>} [variables] */
function run(program, args, variables) {
  execute(program, args, { env: { ...process.env, ...variables }, stdio: ["ignore", 2, 2] });
}

/** @param {string} program @param {string[]} args */
function read(program, args) {
  return execute(program, args, { maxBuffer: 64 << 20, stdio: ["ignore", "pipe", 2] });
}

/** @param {string} program @param {string[]} args @param {import("node:child_process").SpawnSyncOptions} options */
function execute(program, args, options) {
  // On Windows npm is a batch file. Its arguments here are all fixed words.
  const shell = program === "npm" && process.platform === "win32";
  const { status, stdout, error } = spawnSync(program, args, { cwd: here, shell, ...options });
  if (status !== 0) throw new Error(`\`${program} ${args[0]}\` failed${error ? `: ${error.message}` : ""}`);
  return String(stdout);
}
