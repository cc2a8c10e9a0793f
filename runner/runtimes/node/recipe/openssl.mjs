// Builds OpenSSL's libcrypto for WASI. Its own scripts, which take Perl, choose the sources and write those that are generated.

import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

/** All that libcrypto is made of. libssl, which speaks TLS, is not built. */
const PARTS = ["libcrypto", "providers/libcommon.a", "providers/libdefault.a"];

const TARGET = `my %targets = (wasi => { inherit_from => ["BASE_unix"], CC => "cc", bn_ops => "BN_LLONG" });`;

const LEFT_OUT = [
  // WASI lacks what these need.
  "afalgeng asm async atexit dgram dso module posix-io secure-memory shared sock stdio threads ui-console",
  // Node.js has no way to reach these.
  "apps autoload-config cmp cms comp ct docs dtls engine filenames gost http makedepend multiblock ocsp psk quic rfc3779",
  "siphash siv srp srtp tests tls ts",
  // These are in the legacy provider, which Node.js does not load.
  "legacy bf cast idea mdc2 rc2 rc4 seed whirlpool",
  // Too rare to be worth compiling on every machine.
  "aria camellia ec2m",
].flatMap((line) => line.split(" "));

const FLAGS = [
  "-target",
  "wasm32-wasi",
  "-mcpu=generic-bulk_memory-bulk_memory_opt",
  "-g0",
  "-w",
  "-DNDEBUG",
  "-DOPENSSL_BUILDING_OPENSSL",
  "-DNO_SYSLOG",
  "-DNO_CHMOD",
  '-DOPENSSLDIR=""',
  '-DMODULESDIR=""',
  '-DENGINESDIR=""',
  // WebAssembly multiplies 128-bit numbers by a call, so the code for 32-bit machines is quicker.
  "-U__SIZEOF_INT128__",
  // WASI has no processes. See crypto/src/random.rs.
  "-Dgetpid=openssl_process_id",
];

/** Sources that the linker would leave out, and that no option of `Configure` does. One too many here is an error at the link. */
const UNUSED = [
  /^crypto\/(http|thread|txt_db)\//,
  /^crypto\/pkcs7\/(bio_|pk7_)/,
  /^crypto\/pkcs12\/p12_(add|asn|attr|crt|init|kiss|mutl|npas|sbag)/,
  /^crypto\/store\/store_(init|lib|register|result|strings)/,
  /^crypto\/bio\/(bf_(buff|lbuf|nbio|null)|bio_(addr|cb|sock)|bss_(acpt|bio|conn|dgram|fd|log|null|sock))/,
  /^crypto\/asn1\/(asn_mime|asn1_item_list|bio_|nsseq|t_bitst|t_spki|tasn_scn|x_info|x_long|x_pkey)/,
  /^crypto\/evp\/(bio_|e_(aria|bf|cast|idea|null|old|rc)|p_(dec|enc|open|seal|sign|verify))/,
  /^crypto\/x509\/(by_|pcy_(lib|map|node|tree)|t_(acert|crl|req)|x509(_(d2|lu|meth|r2x|trust|txt|vfy|vpm)|[acr]set|type))/,
];

/** The inner loops, which are compiled for speed. The rest is compiled for size. */
const HOT = /^crypto\/(aes|chacha|md5|modes|poly1305|sha)\/|\/(bn_asm|bn_mont|argon2|scrypt|blake2b_prov)\.c$/;

/**
 * OpenSSL's description of its build: the sources, generators and flags of each product.
 * @typedef {Record<"sources" | "generate" | "includes" | "defines" | "depends", Record<string, string[]>>} Plan
 */

/**
 * Leaves `folder`/lib/libcrypto.a and `folder`/include, unless they were made from the same source by this same script.
 * @param {string} source The folder that has OpenSSL's `Configure`.
 * @param {string} folder
 * @param {Record<string, string>} variables An environment in which `zig` is found.
 */
export async function buildOpenssl(source, folder, variables) {
  const receipt = join(folder, ".built");
  const wanted =
    readFileSync(join(source, "VERSION.dat"), "utf8") + readFileSync(fileURLToPath(import.meta.url), "utf8");
  if (existsSync(receipt) && readFileSync(receipt, "utf8") === wanted) return;

  console.log("compiling OpenSSL");
  const root = join(folder, "source");
  rmSync(folder, { recursive: true, force: true });
  cpSync(source, root, { recursive: true });
  const plan = await configure(root);
  await generate(root, plan);
  // A cache of its own, which goes with the sources: it would only hold a second copy of each object.
  await compile(root, plan, {
    ...variables,
    ZIG_LOCAL_CACHE_DIR: join(root, "cache"),
    ZIG_GLOBAL_CACHE_DIR: join(root, "cache"),
  });

  cpSync(join(root, "include/openssl"), join(folder, "include/openssl"), { recursive: true });
  cpSync(join(root, "libcrypto.a"), join(folder, "lib/libcrypto.a"));
  rmSync(root, { recursive: true });
  writeFileSync(receipt, wanted);
}

/** What the `openssl-sys` and `crypto` crates need to find it. @param {string} folder */
export function opensslVariables(folder) {
  // No libraries, or `openssl-sys` would ask for libssl. The `crypto` crate links libcrypto.
  return { WASM32_WASIP2_OPENSSL_DIR: folder, WASM32_WASIP2_OPENSSL_LIBS: "", WASM32_WASIP2_OPENSSL_STATIC: "1" };
}

/** @param {string} root @returns {Promise<Plan>} */
async function configure(root) {
  writeFileSync(join(root, "wasi.conf"), TARGET);
  // With no seed, OpenSSL's own generators cannot start, so no snapshot can hold their state. See crypto/src/random.rs.
  await perl(root, [
    "Configure",
    "--config=wasi.conf",
    "wasi",
    "--with-rand-seed=none",
    ...LEFT_OUT.map((name) => `no-${name}`),
  ]);
  return JSON.parse(await perl(root, ["-Mconfigdata", "-MJSON::PP", "-e", "print encode_json(\\%unified_info)"]));
}

/** @param {string} root @param {Plan} plan */
async function generate(root, plan) {
  const missing = Object.keys(plan.generate).filter(
    (name) => /\.(c|h|inc)$/.test(name) && !existsSync(join(root, name)),
  );
  await inParallel(missing, async (name) => {
    const text = await perl(root, generator(name, plan));
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  });
}

/** The arguments with which Perl prints that file. @param {string} name @param {Plan} plan */
function generator(name, plan) {
  const [script, ...rest] = plan.generate[name];
  if (name === "crypto/buildinf.h") return [script, "zig cc", "wasi"];
  const options = [...(plan.includes[name] ?? []), ...(plan.includes[script] ?? [])].map((folder) => `-I${folder}`);
  if (!script.endsWith(".in"))
    return [...options, script, ...rest.map((text) => text.replaceAll(/\$\((SRC|BLD)DIR\)/g, "."))];

  // A template. A module that it needs is given as a path, or as FOLDER|PATH.
  for (const needed of (plan.depends[name] ?? []).filter((path) => path.endsWith(".pm"))) {
    const split = needed.lastIndexOf(needed.includes("|") ? "|" : "/");
    const module = needed.slice(split + 1, -".pm".length).replaceAll("/", "::");
    options.push(`-I${split < 0 ? "." : needed.slice(0, split)}`, `-M${module}`);
  }
  return ["-Mconfigdata", ...options, "util/dofile.pl", "-oMakefile", script];
}

/** @param {string} root @param {Plan} plan @param {Record<string, string>} variables */
async function compile(root, plan, variables) {
  /** @param {string} name */
  const isNeeded = (name) => name.endsWith(".o") && !UNUSED.some((pattern) => pattern.test(plan.sources[name][0]));
  const units = PARTS.flatMap((part) => plan.sources[part].filter(isNeeded).map((object) => ({ part, object })));
  await inParallel(units, async ({ part, object }) => {
    const [source] = plan.sources[object];
    const includes = [...(plan.includes[object] ?? []), ...plan.includes[part]].map((folder) => `-I${folder}`);
    const defines = (plan.defines[part] ?? []).map((macro) => `-D${macro}`);
    const level = HOT.test(source) ? "-O2" : "-Os";
    await run("zig", ["cc", ...FLAGS, level, ...includes, ...defines, "-c", source, "-o", object], root, variables);
  });
  // In a file, since Windows allows no command so long.
  writeFileSync(join(root, "objects.txt"), units.map(({ object }) => object).join("\n"));
  await run("zig", ["ar", "qcs", "libcrypto.a", "@objects.txt"], root, variables);
}

/** @template Item @param {Item[]} items @param {(item: Item) => Promise<void>} action */
async function inParallel(items, action) {
  const waiting = [...items];
  async function work() {
    try {
      for (let item = waiting.shift(); item !== undefined; item = waiting.shift()) await action(item);
    } finally {
      waiting.length = 0;
    }
  }
  await Promise.all(Array.from({ length: availableParallelism() }, work));
}

/** @param {string} root @param {string[]} args */
async function perl(root, args) {
  try {
    // Configure would refuse a Perl for Windows, whose paths do not suit the Makefile. The date of the build is in the library.
    return await run("perl", ["-I.", ...args], root, { CONFIGURE_CHECKER_WARN: "1", SOURCE_DATE_EPOCH: "0" });
  } catch (error) {
    const reason = error instanceof Error ? error.message : error;
    throw new Error(
      `${reason}\nPerl could not configure OpenSSL; check that it is installed, with its standard modules`,
    );
  }
}

/** @param {string} program @param {string[]} args @param {string} cwd @param {Record<string, string>} variables */
async function run(program, args, cwd, variables) {
  const { stdout } = await promisify(execFile)(program, args, {
    cwd,
    env: { ...process.env, ...variables },
    maxBuffer: 64 << 20,
  });
  return stdout;
}
