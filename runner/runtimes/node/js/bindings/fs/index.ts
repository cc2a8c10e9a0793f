// The binding under `node:fs`.

import { withCode } from "../../errors.ts";
import { FileType, Stat } from "../../host.ts";
import { library } from "../../library.ts";
import { mayBeLoaded } from "../../loader/layout.ts";
import { errno } from "../../system_errors.ts";
import { FSReqCallback, spell, USE_PROMISES } from "./calls.ts";
import { copying } from "./copying.ts";
import { FileHandle, onDescriptors } from "./descriptors.ts";
import { onPaths, typeOf } from "./paths.ts";
import { StatWatcher } from "./watching.ts";

/** What Node tries for a package with no `exports`, in its order. The last three do not follow `main`. */
const MAIN_ENDINGS = ["", ".js", ".json", ".node", "/index.js", "/index.json", "/index.node"];
const INDEXES = ["index.js", "index.json", "index.node"];

export default function fs(): object {
  return {
    ...onPaths,
    ...onDescriptors,
    ...copying,
    FSReqCallback,
    FileHandle,
    StatWatcher,
    kUsePromises: USE_PROMISES,
    kFsStatsFieldsNumber: Stat.Fields,
    internalModuleStat,
    legacyMainResolve,
  };
}

/** 0 for a file, and 1 for a folder. */
function internalModuleStat(path: string): number {
  const name = spell(path);
  const type = typeOf(name);
  if (type === FileType.Directory) return 1;
  return type !== undefined && mayBeLoaded(name) ? 0 : errno("ENOENT");
}

/** Returns which of Node's tries found the file. */
function legacyMainResolve(folder: string, main: string | undefined, importer: string | undefined): number {
  const { resolve } = library("path");
  const tries = [
    ...MAIN_ENDINGS.map((ending) => (main === undefined ? undefined : resolve(folder, main) + ending)),
    ...INDEXES.map((name) => resolve(folder, name)),
  ];
  const found = tries.findIndex((path) => path !== undefined && internalModuleStat(path) === 0);
  if (found >= 0) return found;
  const from = importer ? library("url").fileURLToPath(importer) : "<base unknown>";
  throw withCode(
    new Error(`Cannot find package '${resolve(folder, main ?? "index.js")}' imported from ${from}`),
    "ERR_MODULE_NOT_FOUND",
  );
}
