// Bundles js/ and the modules that it borrows into the scripts that the engine preloads.

import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { deflateRawSync } from "node:zlib";
import { build } from "esbuild";

const js = join(dirname(fileURLToPath(import.meta.url)), "js");

/** @type {import("esbuild").BuildOptions} */
const OPTIONS = { bundle: true, format: "iife", target: "esnext", charset: "utf8", logLevel: "error", absWorkingDir: js };

/** The files of wasm-rquickjs that go by another name than their own. */
const BORROWED = new Map([
  ["crypto", "web-crypto"],
  ["http_blob", "fetch-blob-4.0.0"],
  ["http_form_data", "formdata-polyfill-4.0.10"],
  ["stream/consumers", "stream_consumers"],
  ["stream/promises", "stream_promises"],
  ["stream/web", "webstreams"],
  ["streams", "web-streams-polyfill-4.1.0"],
]);

/** What those files import that we supply. */
const OURS = new Map([
  ["base64-js", "borrowed/base64.ts"],
  ["console_native", "borrowed/console.ts"],
  ["fs", "fs/index.ts"],
  ["os_native", "borrowed/os.ts"],
  ["process", "process.ts"],
]);

/** @param {string} borrowed The folder of wasm-rquickjs's modules. @param {string} out */
export async function bundle(borrowed, out) {
  rmSync(out, { recursive: true, force: true });
  mkdirSync(out, { recursive: true });
  await build({
    ...OPTIONS,
    entryPoints: ["main.ts"],
    outfile: join(out, "main.js"),
    banner: { js: "(function (ENGINE) {" },
    footer: { js: "})" },
    plugins: [nodeModules(borrowed)],
  });
  for (const name of ["commonjs-lexer", "intl-core", "intl-dates", "intl-segmenter", "typescript"]) {
    await bundleLazy({ entryPoints: [`lazy/${name}.ts`] }, join(out, name));
  }
  /** @type {string[]} */
  const locales = JSON.parse(readFileSync(join(js, "lazy/locales.json"), "utf8"));
  for (const locale of locales) {
    const data = (/** @type {string} */ api, tag = locale) => `import "@formatjs/intl-${api}/locale-data/${tag}.js";`;
    const core = [data("pluralrules", locale.split("-")[0]), data("numberformat"), data("listformat"), data("relativetimeformat")];
    for (const [name, contents] of [["intl-core", core.join("")], ["intl-dates", data("datetimeformat")]]) {
      await bundleLazy({ stdin: { contents, resolveDir: js } }, join(out, `${name}-${locale}`));
    }
  }
}

/**
 * The script's value is its exports. It is compressed, since all that the engine is handed leaves
 * its mark on the snapshot.
 * @param {import("esbuild").BuildOptions} input @param {string} file
 */
async function bundleLazy(input, file) {
  const { outputFiles } = await build({ ...OPTIONS, ...input, globalName: "exported", minifyWhitespace: true, write: false });
  const script = `(function () { ${outputFiles[0].text}\nreturn exported; })()`;
  writeFileSync(`${file}.base64`, deflateRawSync(script).toString("base64"));
}

/** @param {string} borrowed @returns {import("esbuild").Plugin} */
function nodeModules(borrowed) {
  return {
    name: "node-modules",
    setup(build) {
      build.onResolve({ filter: /^[a-z_]/ }, ({ path, kind }) => {
        if (kind === "entry-point") return undefined;
        const name = path.replace(/^(node:|borrowed:|__wasm_rquickjs_builtin\/)/, "");
        const ours = OURS.get(name);
        if (ours) return { path: join(js, ours) };
        if (name.endsWith("_native")) return { path: name.slice(0, -"_native".length).replaceAll("/", "_"), namespace: "native" };
        return { path: join(borrowed, `${BORROWED.get(name) ?? name}.js`) };
      });
      build.onLoad({ filter: /./, namespace: "native" }, ({ path }) => ({ contents: `module.exports = ENGINE.borrowed.${path};` }));
    },
  };
}
