// Reading `package.json`, for Node's resolvers.

import { withCode } from "../errors.ts";
import { FileType } from "../host.ts";
import { library } from "../library.ts";
import { readText } from "../loader/sources.ts";
import { typeOf } from "./fs/paths.ts";

/** The two maps are in JSON, unless they are plain strings. */
type Manifest = [name?: string, main?: string, type?: string, imports?: string, exports?: string, path?: string];

const ALREADY_ENABLED = 2;

const manifests = new Map<string, Manifest>();

export default function modules(): object {
  const scopeOf = (url: string): Manifest | string =>
    nearest(url.startsWith("file:") ? library("url").fileURLToPath(url) : url);
  const unlessMissing = (found: Manifest | string): Manifest | undefined =>
    typeof found === "string" ? undefined : found;
  const typeIn = (found: Manifest | string): string | undefined =>
    unlessMissing(found)?.[2]?.replace(/^none$/, "") || undefined;
  return {
    readPackageJSON: read,
    getPackageScopeConfig: scopeOf,
    getPackageType: (url: string): string | undefined => typeIn(scopeOf(url)),
    getNearestParentPackageJSON: (path: string): Manifest | undefined => unlessMissing(nearest(path)),
    getNearestParentPackageJSONType: (path: string): string | undefined => typeIn(nearest(path)),
    // Code is always cached here.
    compileCacheStatus: ["FAILED", "ENABLED", "ALREADY_ENABLED", "DISABLED"],
    enableCompileCache: (): unknown[] => [ALREADY_ENABLED],
    getCompileCacheDir: (): undefined => undefined,
    flushCompileCache(): void {},
  };
}

/** If there is none, it returns the last place that it looked in. */
function nearest(path: string): Manifest | string {
  for (let end = path.lastIndexOf("/"); ; end = path.lastIndexOf("/", end - 1)) {
    const file = `${path.slice(0, end)}/package.json`;
    if (file.endsWith("/node_modules/package.json")) return file;
    const found = read(file);
    if (found || end <= 0) return found ?? file;
  }
}

function read(file: string, isImport?: boolean, importer?: string, specifier?: string): Manifest | undefined {
  const known = manifests.get(file);
  if (known || typeOf(file.toWellFormed()) !== FileType.File) return known;
  let manifest: Manifest;
  try {
    const { name, main, type, imports, exports } = Object.setPrototypeOf(JSON.parse(readText(file)), null);
    const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
    const map = (value: unknown): string | undefined =>
      typeof value === "object" && value !== null ? JSON.stringify(value) : text(value);
    manifest = [
      text(name),
      text(main),
      type === "module" || type === "commonjs" ? type : "none",
      map(imports),
      map(exports),
      file,
    ];
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof TypeError)) throw error;
    const cause =
      isImport && importer ? ` while importing "${specifier}" from ${library("url").fileURLToPath(importer)}` : "";
    throw withCode(new Error(`Invalid package config ${file}${cause}.`), "ERR_INVALID_PACKAGE_CONFIG");
  }
  manifests.set(file, manifest);
  return manifest;
}
