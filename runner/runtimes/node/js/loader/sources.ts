// Where a module is, what kind it is and its code, each from the cache if it can be.

import { builtinName } from "../builtins.ts";
import { Unsupported } from "../errors.ts";
import { host } from "../host.ts";
import { useScript } from "../scripts.ts";
import { codeKey, isStable, recallCode, recallFact, rememberCode, rememberFact } from "./cache.ts";
import { noteModule } from "./libraries.ts";
import { REPLACEMENTS } from "./replacements.ts";
import { type Condition, declaredFormat, readText, resolve } from "./resolve.ts";

/** What a package that we stand in for resolves to, before its name. */
export const REPLACED = "runner:";

/** Returns a path, `node:NAME` or `runner:NAME`. */
export function locate(specifier: string, importer: string, condition: Condition): string {
  const folder = importer.slice(0, importer.lastIndexOf("/")) || "/";
  const key = `${condition} ${folder} ${specifier}`;
  const known = recallFact(key);
  if (known !== undefined) return known;
  if (REPLACEMENTS.has(specifier)) return REPLACED + specifier;
  // An addon's file is usually not there at all, since no install script has run.
  if (specifier.endsWith(".node")) throw nativeAddon(specifier);
  const found = resolve(specifier, folder, condition);
  if (isStable(found) && (isStable(folder) || builtinName(specifier))) rememberFact(key, found);
  if (isStable(found)) noteModule(found);
  return found;
}

/** It is not logged until it matters: many packages try an addon, and do without. */
export function nativeAddon(file: string): Unsupported {
  return new Unsupported(`a native addon (${file.slice(file.lastIndexOf("/") + 1)})`);
}

export function isEsModule(file: string): boolean {
  return fact("format", file, () => declaredFormat(file) ?? detectedFormat(file)) === "module";
}

export function sourceOf(file: string): string {
  const text = readText(file).replace(/^#!/, "//");
  if (!/\.[cm]?ts$/.test(file)) return text;
  const code = useScript<typeof import("../lazy/typescript.ts")>("typescript").stripTypes(text, file);
  const hasModuleSyntax = /^\s*(import[\s{*"']|export[\s{*])/m.test(code);
  return hasModuleSyntax && declaredFormat(file) !== "module" ? commonJsNames(code) + code : code;
}

/** Outside a package of ES modules, tsx turns `import` into `require`, so such a file may use the names of CommonJS too. */
function commonJsNames(code: string): string {
  const lacks = (name: string): boolean =>
    new RegExp(`\\b${name}\\b`).test(code) && !new RegExp(`\\b(const|let|var|function|import|as)\\s+(\\{[^}]*)?\\b${name}\\b`).test(code);
  const declarations: Record<string, string> = {
    __dirname: "import.meta.dirname",
    __filename: "import.meta.filename",
    module: "{ filename: import.meta.filename }",
    require: `globalThis.process.getBuiltinModule("module").createRequire(import.meta.filename)`,
  };
  const declared = Object.keys(declarations).filter(lacks);
  const main = declared.includes("module") && declared.includes("require") ? "if (import.meta.main) require.main = module;" : "";
  // All on the first line, so that the others keep their numbers.
  return declared.map((name) => `const ${name} = ${declarations[name]};`).join("") + main;
}

/** The function that Node wraps a CommonJS file in. */
export function commonJsFunction(file: string): Function {
  return host.runScript(commonJsBytecode(file)) as Function;
}

export function compileCommonJs(file: string, source: string, keepsSource: boolean): Uint8Array {
  return host.compileScript(file, `(function (exports, require, module, __filename, __dirname) {${source}\n})`, keepsSource);
}

/** The names that an ES module can import from a CommonJS file, found without running it. */
export function commonJsExports(file: string, seen: Set<string> = new Set()): string[] {
  if (file.endsWith(".json") || file.endsWith(".node") || !file.startsWith("/") || seen.has(file)) return [];
  seen.add(file);
  const { exports, reexports } = lex(file);
  const passedOn = reexports.flatMap((specifier) => {
    try {
      return commonJsExports(locate(specifier, file, "require"), seen);
    } catch {
      // If it matters, `require` will say so.
      return [];
    }
  });
  return [...exports, ...passedOn];
}

function lex(file: string): { exports: string[]; reexports: string[] } {
  try {
    return useScript<typeof import("../lazy/commonjs-lexer.ts")>("commonjs-lexer").parse(sourceOf(file));
  } catch {
    // As in Node, a file that the lexer cannot read has only its default export.
    return { exports: [], reexports: [] };
  }
}

function commonJsBytecode(file: string): Uint8Array {
  const key = codeKey("commonjs", file);
  const known = recallCode(key);
  if (known) return known;
  const bytecode = compileCommonJs(file, sourceOf(file), false);
  rememberCode(key, bytecode);
  return bytecode;
}

function detectedFormat(file: string): string {
  const key = codeKey("syntax", file);
  if (key === undefined) return detectFormat(file);
  const known = recallFact(key);
  if (known !== undefined) return known;
  const format = detectFormat(file);
  rememberFact(key, format);
  return format;
}

function detectFormat(file: string): string {
  try {
    commonJsBytecode(file);
    return "commonjs";
  } catch (error) {
    if (error instanceof SyntaxError && /\b(import|export|await)\b/.test(sourceOf(file))) return "module";
    throw error;
  }
}

export function fact(kind: string, file: string, find: () => string): string {
  const key = `${kind} ${file}`;
  const known = recallFact(key);
  if (known !== undefined) return known;
  const found = find();
  if (isStable(file)) rememberFact(key, found);
  return found;
}
