// How the runner has laid out the server's own files.

import { typeOf } from "../bindings/fs/paths.ts";
import { LAYER, PACKAGE } from "../host.ts";

/** An update takes files with these endings out of the layer. */
const CODE = /\.[cm]?[jt]s$/;

/** `package` and `file` are under `/opt/package`. Otherwise it is the user's folder, where the server runs in place. */
let layout: string = "package";

export function setLayout(given: string): void {
  layout = given;
}

export function isInPlace(): boolean {
  return layout.startsWith("/");
}

/** Whether the server was given one file, without the rest of its folder. */
export function isSingleFile(): boolean {
  return layout === "file";
}

/** What is in the layer under any other name is data, which outlasts its version and so is never run. */
export function mayBeLoaded(file: string): boolean {
  return CODE.test(file) || file.endsWith(".json") || !isInLayer(file);
}

export function isInLayer(file: string): boolean {
  return file.startsWith(`${PACKAGE}/`) && typeOf(LAYER + file.slice(PACKAGE.length), false) !== undefined;
}
