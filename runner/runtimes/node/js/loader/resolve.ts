// Finds the file that a specifier names. Node's own resolvers do that, and here is what we add:
// a cache, TypeScript as tsx has it, the runner's layout, and what the runner does not fetch.

import { typeOf } from "../bindings/fs/paths.ts";
import { FileType, PACKAGE } from "../host.ts";
import { library } from "../library.ts";
import { isReplaced } from "../special_cases.ts";
import { isStable, recallFact, rememberFact } from "./cache.ts";
import { isInLayer, isInPlace, isSingleFile } from "./layout.ts";
import { noteModule } from "./libraries.ts";

export type Condition = "import" | "require";

/** Node's resolver, for a specifier and the file that has it. */
export type Resolver = (specifier: string, importer: string) => string;

/** What a package that we stand in for resolves to, before its name. */
export const REPLACED = "runner:";

/** Where the files of a platform's package seem to be. There is no such folder. */
export const UNFETCHED = `${PACKAGE}/unfetched/`;

/** Where a single file is. */
const LOCAL = `${PACKAGE}/local`;

const NOT_FOUND = ["MODULE_NOT_FOUND", "ERR_MODULE_NOT_FOUND", "ERR_UNSUPPORTED_DIR_IMPORT"];
const TYPESCRIPT = /\.[cm]?ts$/;

/** Returns a path, a URL or `runner:NAME`. The name of one of Node's modules is returned as it is. */
export function locate(specifier: string, importer: string, condition: Condition, resolver: Resolver): string {
  const folder = importer.slice(0, importer.lastIndexOf("/")) || "/";
  const key = `${condition} ${folder} ${specifier}`;
  const known = recallFact(key);
  if (known !== undefined) return known;
  if (isReplaced(specifier)) return REPLACED + specifier;
  const found = resolve(specifier, importer, resolver);
  if (isStable(found) && (isStable(folder) || found.startsWith("node:"))) rememberFact(key, found);
  if (isStable(found)) noteModule(found, specifier, importer);
  return found;
}

/** As `require` would find it from that file. */
export function resolveAsRequire(specifier: string, importer: string): string {
  const Module = library("module");
  const parent = Object.assign(new Module(importer), { filename: importer });
  parent.paths = Module._nodeModulePaths(parent.path);
  return Module._resolveFilename(specifier, parent);
}

function resolve(specifier: string, importer: string, resolver: Resolver): string {
  try {
    const found = resolver(specifier, importer);
    // Data that the server has saved must not hide a module of a later version.
    const mayHide = found.endsWith(".json") && !specifier.endsWith(".json") && isInLayer(found);
    return (mayHide && unlessMissing(() => resolver(`${specifier}/`, importer))) || found;
  } catch (error: any) {
    if (!NOT_FOUND.includes(error?.code)) throw error;
    const found = findOtherwise(specifier, importer, resolver);
    if (found) return found;
    if (isSingleFile() && importer.startsWith(`${LOCAL}/`) && /^(\.|#|file:|\/opt\/package\/)/.test(specifier)) {
      error.message = `${error.message.split("\n")[0]}. This server was given one file, and nothing beside it. Name its folder instead, as in npm:./FOLDER --bin FILE`;
    }
    throw error;
  }
}

function findOtherwise(specifier: string, importer: string, resolver: Resolver): string | undefined {
  const isPath = /^(\.\.?(\/|$)|\/)/.test(specifier);
  // An addon's file is usually not there at all, since no install script has run.
  if (isPath && specifier.endsWith(".node")) return library("path").resolve(importer, "..", specifier);
  if (isPath) return findTypeScript(library("path").resolve(importer, "..", specifier), importer);
  // What the runner has fetched for a server that runs in place is in none of its parent folders.
  const isOutside = isInPlace() && !importer.startsWith(PACKAGE);
  const fetched = isOutside ? unlessMissing(() => resolver(specifier, `${PACKAGE}/index.js`)) : undefined;
  const lenient = (): string | undefined =>
    TYPESCRIPT.test(importer) && resolver !== resolveAsRequire
      ? unlessMissing(() => resolveAsRequire(specifier, importer))
      : undefined;
  return fetched ?? findPlatformPackage(specifier, importer) ?? lenient();
}

/** TypeScript's sources may leave out an ending, and name each other by what they would be compiled to. */
function findTypeScript(path: string, importer: string): string | undefined {
  const sources = [path.replace(/\.([cm]?)js$/, ".$1ts"), `${path}.ts`, `${path}/index.ts`];
  const compiled = TYPESCRIPT.test(importer) ? [`${path}.js`, `${path}.json`, `${path}/index.js`] : [];
  return [...sources, ...compiled].find(
    (candidate) => typeOf(candidate.toWellFormed()) === FileType.File && candidate !== path,
  );
}

/** Such a package has a program or an addon for Linux, so the runner has left it out. */
function findPlatformPackage(specifier: string, importer: string): string | undefined {
  const [name] = /^(@[^/]*\/)?[^/]*/.exec(specifier)!;
  if (!/\blinux/.test(name)) return undefined;
  const manifest = library("internal/modules/package_json_reader").getNearestParentPackageJSON(importer);
  const optional = manifest.exists
    ? JSON.parse(library("fs").readFileSync(manifest.path, "utf8")).optionalDependencies
    : undefined;
  return optional?.[name] === undefined ? undefined : UNFETCHED + specifier;
}

function unlessMissing(find: () => string): string | undefined {
  try {
    return find();
  } catch (error: any) {
    if (!NOT_FOUND.includes(error?.code)) throw error;
    return undefined;
  }
}
