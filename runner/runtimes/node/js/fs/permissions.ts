// WASI has no permissions. That is harmless in the guest's own folders, which nobody else can enter.

import { resolve } from "node:path";
import { unsupported } from "../errors.ts";
import { HOME, host, PACKAGE } from "../host.ts";

const READ_BY_OTHERS = 0o004;

export function isPrivate(path: string): boolean {
  const absolute = `${resolve(path)}/`;
  const mount = host.files.mounts().find((mount) => absolute.startsWith(`${mount}/`));
  return mount === HOME || mount === "/tmp" || mount?.startsWith(PACKAGE) === true;
}

export function toMode(mode: number | string): number {
  return typeof mode === "string" ? parseInt(mode, 8) : mode;
}

/** For something that is being created. It is made all the same, so the log alone tells of it. */
export function reportIgnoredMode(path: string, mode: unknown): void {
  const isGiven = typeof mode === "number" || typeof mode === "string";
  if (isGiven && !(toMode(mode) & READ_BY_OTHERS) && !isPrivate(path)) {
    unsupported("a way to keep other users from a file that it creates in a granted folder");
  }
}
