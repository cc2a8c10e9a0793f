// What kind of module a file is, and its code, each from the cache if it can be.

import { FunctionText, host } from "../host.ts";
import { binding, library } from "../library.ts";
import { later } from "../loop.ts";
import { useScript } from "../scripts.ts";
import { codeKey, isStable, recallCode, recallFact, rememberCode, rememberFact } from "./cache.ts";
import { resolveAsRequire } from "./resolve.ts";

/** The function that Node wraps a CommonJS file in. */
const WRAPPER = "(function (exports, require, module, __filename, __dirname) {";

/** A server that loads a file again has probably changed it, so it does not get it from the cache. */
const loaded = new Set<string>();

/** The source that was last read for a function's text. It is kept for one turn of the event loop. */
let quoted: { file: string; source: Uint8Array } | undefined;

export function isEsModule(file: string): boolean {
  return fact("format", file, () => declaredFormat(file) ?? detectedFormat(file)) === "module";
}

export function readText(file: string): string {
  return library("internal/modules/helpers").stripBOM(binding("fs").readFileUtf8(file, 0));
}

export function sourceOf(file: string): string {
  const text = readText(file).replace(/^#!/, "//");
  if (!/\.[cm]?ts$/.test(file)) return text;
  const code = useScript<typeof import("../lazy/typescript.ts")>("typescript").stripTypes(text, file);
  const hasModuleSyntax = /^\s*(import[\s{*"']|export[\s{*])/m.test(code);
  return hasModuleSyntax && declaredFormat(file) !== "module" ? commonJsNames(code) + code : code;
}

/** Whether this is the first time that it is asked about the file. */
export function isFirstLoad(file: string): boolean {
  return !loaded.has(file) && Boolean(loaded.add(file));
}

/** A file of the user's may change while the server runs, so its functions keep their text. */
export function keptText(file: string): FunctionText {
  return isStable(file) ? FunctionText.Place : FunctionText.All;
}

/** `place` is an offset and a length in what was compiled. */
export function functionText(file: string, place: string): string {
  return fact(`text at ${place}`, file, () => {
    if (quoted?.file !== file) {
      quoted = { file, source: host.encodeUtf8((isEsModule(file) ? "" : WRAPPER) + sourceOf(file)) };
      later(() => (quoted = undefined));
    }
    const [start, length] = place.split(",").map(Number);
    return host.decodeUtf8(quoted.source, start, start + length);
  });
}

export function commonJsBytecode(file: string): Uint8Array {
  const key = codeKey("commonjs", file);
  const known = recallCode(key);
  if (known) return known;
  const bytecode = compileCommonJs(file, sourceOf(file), keptText(file));
  rememberCode(key, bytecode);
  return bytecode;
}

export function compileCommonJs(file: string, source: string, kept: FunctionText): Uint8Array {
  return host.compileScript(file, `${WRAPPER}${source.replace(/^#!/, "//")}\n})`, kept);
}

/** The names that an ES module can import from a CommonJS file, found without running it. */
export function commonJsExports(file: string, seen: Set<string> = new Set()): string[] {
  if (file.endsWith(".json") || file.endsWith(".node") || !file.startsWith("/") || seen.has(file)) return [];
  seen.add(file);
  const { exports, reexports } = lex(file);
  const passedOn = reexports.flatMap((specifier) => {
    try {
      return commonJsExports(resolveAsRequire(specifier, file), seen);
    } catch {
      // If it matters, `require` will say so.
      return [];
    }
  });
  return [...exports, ...passedOn];
}

/** Whether it is no CommonJS, and might be an ES module. */
export function hasModuleSyntax(source: string, file: string): boolean {
  return failsAsCommonJs(
    () => compileCommonJs(file, source, FunctionText.Nothing),
    () => source,
  );
}

/** What its name and its package say that a file is. Otherwise only its syntax can tell. */
function declaredFormat(file: string): "module" | "commonjs" | undefined {
  if (/\.m[jt]s$/.test(file)) return "module";
  if (/\.(c[jt]s|json|node)$/.test(file)) return "commonjs";
  const { type } = library("internal/modules/package_json_reader").getNearestParentPackageJSON(file).data;
  // TypeScript is written with `import` whatever it is compiled to.
  if (file.endsWith(".ts") && type !== "module") return undefined;
  return type === "module" || type === "commonjs" ? type : undefined;
}

/** Outside a package of ES modules, tsx turns `import` into `require`, so such a file may use the names of CommonJS too. */
function commonJsNames(code: string): string {
  const lacks = (name: string): boolean =>
    new RegExp(`\\b${name}\\b`).test(code) &&
    !new RegExp(`\\b(const|let|var|function|import|as)\\s+(\\{[^}]*)?\\b${name}\\b`).test(code);
  const declarations: Record<string, string> = {
    __dirname: "import.meta.dirname",
    __filename: "import.meta.filename",
    module: "{ filename: import.meta.filename }",
    require: `globalThis.process.getBuiltinModule("module").createRequire(import.meta.filename)`,
  };
  const declared = Object.keys(declarations).filter(lacks);
  const main =
    declared.includes("module") && declared.includes("require") ? "if (import.meta.main) require.main = module;" : "";
  // All on the first line, so that the others keep their numbers.
  return declared.map((name) => `const ${name} = ${declarations[name]};`).join("") + main;
}

function lex(file: string): { exports: string[]; reexports: string[] } {
  try {
    return useScript<typeof import("../lazy/commonjs-lexer.ts")>("commonjs-lexer").parse(sourceOf(file));
  } catch {
    // As in Node, a file that the lexer cannot read has only its default export.
    return { exports: [], reexports: [] };
  }
}

function detectedFormat(file: string): string {
  const key = codeKey("syntax", file);
  const known = key === undefined ? undefined : recallFact(key);
  if (known !== undefined) return known;
  const format = failsAsCommonJs(
    () => commonJsBytecode(file),
    () => sourceOf(file),
  )
    ? "module"
    : "commonjs";
  if (key !== undefined) rememberFact(key, format);
  return format;
}

function failsAsCommonJs(compile: () => void, source: () => string): boolean {
  try {
    compile();
    return false;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return /\b(import|export|await)\b|\b(const|let|class)\s+(require|module|exports|__filename|__dirname)\b/.test(
      source(),
    );
  }
}

function fact(kind: string, file: string, find: () => string): string {
  const key = `${kind} ${file}`;
  const known = recallFact(key);
  if (known !== undefined) return known;
  const found = find();
  if (isStable(file)) rememberFact(key, found);
  return found;
}
