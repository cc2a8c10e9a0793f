// Makes the scripts that the engine preloads: js/, Node's own modules, and what is loaded only when it is used.

import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { deflateRawSync } from "node:zlib";
import { build } from "esbuild";

const js = fileURLToPath(new URL("../js", import.meta.url));

/** @type {import("esbuild").BuildOptions} */
const OPTIONS = {
  bundle: true,
  format: "iife",
  target: "esnext",
  charset: "utf8",
  logLevel: "error",
  absWorkingDir: js,
};

const LAZY = ["commonjs-lexer", "intl-core", "intl-dates", "intl-segmenter", "llhttp", "typescript", "websockets"];

/** Nothing here can use these of Node's modules. js/modules stands for those that are public. */
const UNUSED =
  /^(_tls_|internal\/(child_process|cluster|debugger|http2|inspector|main|quic|tls|watch_mode\/|modules\/esm\/(hooks|load|module_job|translators|worker)))/;

/** The packages that Node.js carries, by what its modules call them. Debian leaves them out. */
const CARRIED = {
  "acorn/acorn/dist/acorn": "acorn",
  "acorn/acorn-walk/dist/walk": "acorn-walk",
  "minimatch/index": "minimatch",
  "undici/undici": "undici/index-fetch.js",
};

/** @param {string} library Node's `lib`. @param {string} out */
export async function bundle(library, out) {
  rmSync(out, { recursive: true, force: true });
  mkdirSync(out, { recursive: true });
  await build({
    ...OPTIONS,
    entryPoints: ["main.ts"],
    outfile: join(out, "main.js"),
    banner: { js: "(function (ENGINE) {" },
    footer: { js: "})" },
  });
  await bundleLibrary(library, out);
  for (const name of LAZY) await bundleLazy({ entryPoints: [`lazy/${name}.ts`] }, out, name);
  await bundleLocales(out);
}

/** @param {string} library @param {string} out */
async function bundleLibrary(library, out) {
  for (const file of readdirSync(library, { recursive: true, encoding: "utf8" })) {
    const id = file.replaceAll(sep, "/").replace(/\.js$/, "");
    if (file.endsWith(".js") && !UNUSED.test(id)) writeModule(out, id, readFileSync(join(library, file), "utf8"));
  }
  for (const [id, entry] of Object.entries(CARRIED)) {
    const { outputFiles } = await build({
      ...OPTIONS,
      stdin: { contents: `module.exports = require("${entry}")`, resolveDir: js },
      format: "cjs",
      platform: "node",
      keepNames: true,
      // By this undici knows that it is Node's own copy.
      define: { esbuildDetection: '"bundled"' },
      write: false,
    });
    writeModule(out, `internal/deps/${id}`, outputFiles[0].text);
  }
}

/** @param {string} out */
async function bundleLocales(out) {
  /** @type {string[]} */
  const locales = JSON.parse(readFileSync(join(js, "lazy/locales.json"), "utf8"));
  for (const locale of locales) {
    const data = (/** @type {string} */ api, tag = locale) => `import "@formatjs/intl-${api}/locale-data/${tag}.js";`;
    const plurals = data("pluralrules", locale === "pt-PT" ? locale : locale.split("-")[0]);
    const core = plurals + ["numberformat", "listformat", "relativetimeformat"].map((api) => data(api)).join("");
    await bundleLazy({ stdin: { contents: core, resolveDir: js } }, out, `intl-core-${locale}`);
    await bundleLazy({ stdin: { contents: data("datetimeformat"), resolveDir: js } }, out, `intl-dates-${locale}`);
  }
}

/**
 * The script's value is its exports.
 * @param {import("esbuild").BuildOptions} input @param {string} out @param {string} name
 */
async function bundleLazy(input, out, name) {
  const options = { ...OPTIONS, ...input, globalName: "exported", minifyWhitespace: true };
  const { outputFiles } = await build({ ...options, platform: "node", mainFields: ["module", "main"], write: false });
  writeScript(out, name, `(function (require) { ${outputFiles[0].text}\nreturn exported; })`);
}

/**
 * The script's value is the module as a function. js/library.ts calls it.
 * @param {string} out @param {string} id @param {string} source
 */
function writeModule(out, id, source) {
  const parameters = id.startsWith("internal/per_context/")
    ? "exports, primordials, privateSymbols, perIsolateSymbols"
    : id === "internal/bootstrap/realm"
      ? "process, getLinkedBinding, getInternalBinding, primordials"
      : "exports, require, module, process, internalBinding, primordials";
  writeScript(out, `node+${id.replaceAll("/", "+")}`, `(function (${parameters}) {${source}\n})`);
}

/**
 * It is compressed, since all that the engine is handed leaves its mark on the snapshot.
 * @param {string} out @param {string} name @param {string} script
 */
function writeScript(out, name, script) {
  writeFileSync(join(out, `${name}.base64`), deflateRawSync(script).toString("base64"));
}
