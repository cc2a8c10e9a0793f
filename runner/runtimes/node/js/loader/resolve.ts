// Finds the file that a specifier names, by Node's rules.

import { dirname, extname, join, resolve as resolvePath } from "node:path";
import { fileURLToPath } from "node:url";
import { builtinName } from "../builtins.ts";
import { withCode } from "../errors.ts";
import { attempt } from "../fs/errors.ts";
import { readFile, typeOf } from "../fs/paths.ts";
import { FileType, host, LAYER, PACKAGE } from "../host.ts";
import { isInPlace, isSingleFile } from "./layout.ts";

export type Condition = "import" | "require";

interface Manifest {
  name?: string;
  type?: string;
  main?: string;
  exports?: Target;
  imports?: Record<string, Target>;
}

type Target = string | null | Target[] | { [key: string]: Target };

const EXTENSIONS = ["", ".js", ".json", ".node"];

/** An update takes files with these endings out of the layer. */
const CODE = /\.[cm]?[jt]s$/;

/** Where a single file is. */
const LOCAL = `${PACKAGE}/local`;

const manifests = new Map<string, Manifest | undefined>();

/** Returns a real path, or `node:NAME`. `folder` is the importer's. */
export function resolve(specifier: string, folder: string, condition: Condition): string {
  const name = builtinName(specifier);
  if (name !== undefined) return `node:${name}`;
  const found = find(specifier, folder, condition);
  if (found?.startsWith("node:")) return found;
  const real = found && mayBeLoaded(found) && attempt(() => host.files.realpath(found));
  if (real) return real;
  const code = condition === "import" ? "ERR_MODULE_NOT_FOUND" : "MODULE_NOT_FOUND";
  const isSibling = isSingleFile() && folder === LOCAL && /^(\.|#|file:|\/opt\/package\/)/.test(specifier);
  const advice = isSibling ? ". This server was given one file, and nothing beside it. Name its folder instead, as in npm:./FOLDER --bin FILE" : "";
  throw withCode(new Error(`Cannot find module '${specifier}' from ${folder}${advice}`), code);
}

/** What its name and its package say that a file is. Otherwise only its syntax can tell. */
export function declaredFormat(file: string): "module" | "commonjs" | undefined {
  const extension = extname(file);
  if (extension === ".mjs" || extension === ".mts") return "module";
  if ([".cjs", ".cts", ".json", ".node"].includes(extension)) return "commonjs";
  const type = manifest(enclosingPackage(dirname(file)) ?? "/")?.type;
  // TypeScript is written with `import` whatever it is compiled to.
  if (extension === ".ts" && type !== "module") return undefined;
  return type === "module" || type === "commonjs" ? type : undefined;
}

export function readText(file: string): string {
  return String(readFile(file, "utf8")).replace(/^\uFEFF/, "");
}

/** Where packages are looked for from `folder`, the nearest first. */
export function packageFolders(folder: string): string[] {
  const own = ancestors(folder).filter((each) => !each.endsWith("/node_modules")).map((each) => join(each, "node_modules"));
  // What the runner has fetched for a server that runs in place is in none of its parent folders.
  return isInPlace() && !folder.startsWith(PACKAGE) ? [...own, `${PACKAGE}/node_modules`] : own;
}

function find(specifier: string, folder: string, condition: Condition): string | undefined {
  if (specifier.startsWith("file:")) return findPath(fileURLToPath(specifier));
  if (/^(\.\.?(\/|$)|\/)/.test(specifier)) {
    const path = resolvePath(folder, condition === "import" ? decodeURIComponent(specifier.replace(/[?#].*/, "")) : specifier);
    return /(^|\/)\.{0,2}$/.test(specifier) ? findInFolder(path) : findPath(path);
  }
  const own = enclosingPackage(folder);
  if (specifier.startsWith("#")) {
    const target = own && match(manifest(own)!.imports ?? {}, specifier, condition);
    return target ? resolve(target, own, condition) : undefined;
  }
  const [, name, subpath] = /^((?:@[^/]*\/)?[^/]*)(.*)$/s.exec(specifier)!;
  if (own && manifest(own)!.name === name && manifest(own)!.exports) return findExport(own, subpath, condition);
  for (const packages of packageFolders(folder)) {
    const root = join(packages, name);
    const found = manifest(root)?.exports ? findExport(root, subpath, condition) : findPath(root + subpath);
    if (found) return found;
  }
  return undefined;
}

function findPath(path: string): string | undefined {
  const file = findFile(path);
  // Data that the server has saved must not hide a module of a later version.
  const isSavedData = file === `${path}.json` && isInLayer(file);
  return isSavedData ? (findInFolder(path) ?? file) : (file ?? findInFolder(path));
}

function findFile(path: string): string | undefined {
  // TypeScript's sources name each other by what they would be compiled to.
  const candidates = [...EXTENSIONS.map((extension) => path + extension), path.replace(/\.([cm]?)js$/, ".$1ts")];
  if (!path.includes("/node_modules/")) candidates.push(`${path}.ts`);
  return candidates.find((candidate) => typeOf(candidate) === FileType.File && mayBeLoaded(candidate));
}

/** What is in the layer under any other name is data, which outlasts its version and so is never run. */
function mayBeLoaded(file: string): boolean {
  return CODE.test(file) || file.endsWith(".json") || !isInLayer(file);
}

function isInLayer(file: string): boolean {
  return file.startsWith(`${PACKAGE}/`) && typeOf(LAYER + file.slice(PACKAGE.length), false) !== undefined;
}

function findInFolder(folder: string): string | undefined {
  const main = manifest(folder)?.main;
  const named = typeof main === "string" ? (findFile(resolvePath(folder, main)) ?? findFile(join(folder, main, "index"))) : undefined;
  return named ?? findFile(join(folder, "index"));
}

function findExport(root: string, subpath: string, condition: Condition): string {
  const exports = manifest(root)!.exports!;
  const hasSubpaths = typeof exports === "object" && Object.keys(exports)[0]?.startsWith(".");
  const target = match(hasSubpaths ? (exports as Record<string, Target>) : { ".": exports }, `.${subpath}`, condition);
  if (target) return join(root, target);
  throw withCode(new Error(`Package subpath '.${subpath}' is not defined by "exports" in ${root}/package.json`), "ERR_PACKAGE_PATH_NOT_EXPORTED");
}

/** Of the patterns that fit, the one with the most before its star wins, and then the longest. */
function match(targets: Record<string, Target>, key: string, condition: Condition): string | null | undefined {
  if (Object.hasOwn(targets, key)) return choose(targets[key], condition);
  const patterns = Object.keys(targets).filter((pattern) => pattern.includes("*"));
  patterns.sort((a, b) => b.indexOf("*") - a.indexOf("*") || b.length - a.length);
  for (const pattern of patterns) {
    const [before, after] = pattern.split("*");
    if (key.length >= pattern.length && key.startsWith(before) && key.endsWith(after)) {
      return choose(targets[pattern], condition)?.replaceAll("*", () => key.slice(before.length, key.length - after.length));
    }
  }
  return undefined;
}

/** `null` is a refusal, and `undefined` is no match. */
function choose(target: Target, condition: Condition): string | null | undefined {
  if (typeof target === "string" || target === null) return target;
  for (const [key, inner] of Object.entries(target)) {
    const applies = Array.isArray(target) || [condition, "node", "module-sync", "default"].includes(key);
    const chosen = applies ? choose(inner, condition) : undefined;
    if (chosen !== undefined) return chosen;
  }
  return undefined;
}

function enclosingPackage(folder: string): string | undefined {
  return ancestors(folder).find(manifest);
}

function manifest(folder: string): Manifest | undefined {
  if (!manifests.has(folder)) {
    const file = join(folder, "package.json");
    manifests.set(folder, typeOf(file) === FileType.File ? parseJson(file) : undefined);
  }
  return manifests.get(folder);
}

export function parseJson(file: string): any {
  const text = readText(file);
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new SyntaxError(`${file}: ${(error as Error).message}`);
  }
}

function ancestors(folder: string): string[] {
  return folder === "/" || folder === "." ? ["/"] : [folder, ...ancestors(dirname(folder))];
}
