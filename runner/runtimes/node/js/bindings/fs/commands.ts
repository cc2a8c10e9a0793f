// `node_modules/.bin`. npm makes no links for the runner, and packages look there for their programs as they load.
//
// So in the fetched package that folder seems to be there, with a link for each executable. It can only be read.

import { type Files, FileType, host, PACKAGE, type RawStats } from "../../host.ts";
import { library } from "../../library.ts";
import { attempt } from "../../system_errors.ts";
import CONSTANTS from "../constants.json";
import { statsOfNothing } from "./stats.ts";

/** The folder, or one link in it. */
interface Entry {
  /** The path of what it stands for. For the folder, that is `node_modules`. */
  target: string;
  /** The text of the link. */
  link?: string;
}

const IN_BIN = /^(.*\/node_modules)\/\.bin(?:\/([^/]+))?\/?$/;

const real = host.files;

/** The engine's operations, of which those that read a path also find the commands. */
export const filesAndCommands: Files = {
  ...real,
  access: orCommand(real.access, ({ target }, mode) => real.access(target, mode)),
  open: orCommand(real.open, ({ target }, flags) => {
    if (flags & (CONSTANTS.fs.O_WRONLY | CONSTANTS.fs.O_RDWR)) throw "EROFS";
    return real.open(target, flags, 0);
  }),
  realpath: orCommand(real.realpath, ({ target, link }) => real.realpath(target) + (link ? "" : "/.bin")),
  stat: orCommand(real.stat, ({ target, link }, follow): RawStats =>
    link && !follow ? statsOfNothing(FileType.SymbolicLink | 0o777) : real.stat(target, true),
  ),
  readlink: orCommand(real.readlink, ({ link }) => {
    if (!link) throw "EINVAL";
    return link;
  }),
  readdir: orCommand(real.readdir, ({ target, link }) => {
    if (link) throw "ENOTDIR";
    return [...commandsOf(target).keys()].sort().map((name): [string, FileType] => [name, FileType.SymbolicLink]);
  }),
};

function orCommand<Rest extends unknown[], Result>(
  usual: (path: string, ...rest: Rest) => Result,
  onEntry: (entry: Entry, ...rest: Rest) => Result,
): (path: string, ...rest: Rest) => Result {
  return (path, ...rest) => {
    try {
      return usual(path, ...rest);
    } catch (code) {
      const entry = code === "ENOENT" && path.includes(".bin") ? findEntry(path) : undefined;
      if (!entry) throw code;
      return onEntry(entry, ...rest);
    }
  };
}

function findEntry(path: string): Entry | undefined {
  const { resolve } = library("path");
  const [, modules, name] = IN_BIN.exec(resolve(path)) ?? [];
  if (!modules?.startsWith(`${PACKAGE}/`)) return undefined;
  const commands = commandsOf(modules);
  if (name === undefined) return commands.size > 0 ? { target: modules } : undefined;
  const file = commands.get(name);
  return file === undefined ? undefined : { target: `${modules}/${file}`, link: `../${file}` };
}

const known = new Map<string, Map<string, string>>();

/** The file of each command, from that `node_modules`. */
function commandsOf(modules: string): Map<string, string> {
  if (!known.has(modules))
    known.set(modules, new Map(packagesIn(modules).flatMap((name) => declaredBy(modules, name))));
  return known.get(modules)!;
}

function packagesIn(modules: string): string[] {
  const namesIn = (folder: string): string[] => (attempt(() => real.readdir(folder)) ?? []).map(([name]) => name);
  return namesIn(modules).flatMap((name) =>
    name.startsWith("@") ? namesIn(`${modules}/${name}`).map((inner) => `${name}/${inner}`) : [name],
  );
}

function declaredBy(modules: string, name: string): [command: string, file: string][] {
  const { basename, join } = library("path");
  try {
    const { bin = {} } = JSON.parse(library("fs").readFileSync(`${modules}/${name}/package.json`, "utf8"));
    const declared: [string, string][] = typeof bin === "string" ? [[name, bin]] : Object.entries(bin);
    return declared.map(([command, file]) => [basename(command), join(name, join("/", file))]);
  } catch {
    // It is no package.
    return [];
  }
}
