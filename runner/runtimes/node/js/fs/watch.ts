// Watching files. The runner gives no word of changes, so they are looked for at intervals.

import { EventEmitter } from "node:events";
import { basename, join } from "node:path";
import { FileType, host, type RawStats } from "../host.ts";
import type { Callback } from "../tasks.ts";
import { setInterval } from "../timers.ts";
import { type Options, type PathLike, toOptions, toPath } from "./arguments.ts";
import { attempt } from "./errors.ts";
import { readdir, stat, typeOf } from "./paths.ts";
import { Stats, statsOfNothing } from "./stats.ts";

const WATCH_MS = 1000;
const WATCH_FILE_MS = 5007;
const ABSENT: RawStats = statsOfNothing(0);

class Watcher extends EventEmitter {
  readonly #timer: ReturnType<typeof setInterval>;

  constructor(look: () => void, interval: number, { persistent = true, signal }: Options) {
    super();
    this.#timer = setInterval(look, interval);
    if (!persistent) this.unref();
    signal?.addEventListener("abort", () => this.close());
  }

  close(): void {
    this.#timer.close();
    this.emit("close");
  }

  ref(): this {
    this.#timer.ref();
    return this;
  }

  unref(): this {
    this.#timer.unref();
    return this;
  }
}

const fileWatchers = new Map<string, Watcher>();

export function watch(path: PathLike, given?: Options | string | Callback, listener?: Callback): Watcher {
  if (typeof given === "function") return watch(path, {}, given as Callback);
  const [name, options] = [toPath(path), toOptions(given)];
  stat(name);
  let before = versions(name, options.recursive);
  const look = (): void => {
    const [old, now] = [before, versions(name, options.recursive)];
    before = now;
    for (const entry of new Set([...old.keys(), ...now.keys()])) {
      if (old.get(entry) !== now.get(entry)) watcher.emit("change", old.has(entry) && now.has(entry) ? "change" : "rename", entry);
    }
  };
  const watcher = new Watcher(look, WATCH_MS, options);
  return listener ? watcher.on("change", listener) : watcher;
}

export function watchFile(path: PathLike, options: Options | Callback, listener?: Callback): Watcher {
  if (typeof options === "function") return watchFile(path, {}, options as Callback);
  const name = toPath(path);
  let before = rawStats(name);
  const look = (): void => {
    const [old, now] = [before, rawStats(name)];
    before = now;
    if (version(old) !== version(now)) watcher.emit("change", new Stats(now), new Stats(old));
  };
  const watcher = fileWatchers.get(name) ?? new Watcher(look, options.interval ?? WATCH_FILE_MS, options);
  fileWatchers.set(name, watcher);
  return watcher.on("change", listener!);
}

export function unwatchFile(path: PathLike, listener?: Callback): void {
  const name = toPath(path);
  const watcher = fileWatchers.get(name);
  if (listener) watcher?.off("change", listener);
  if (listener && watcher?.listenerCount("change")) return;
  watcher?.close();
  fileWatchers.delete(name);
}

function versions(path: string, recursive: boolean): Map<string, string> {
  const type = typeOf(path);
  if (type !== FileType.Directory) return new Map(type ? [[basename(path), version(rawStats(path))]] : []);
  return new Map(readdir(path, { recursive }).map((entry) => [String(entry), version(rawStats(join(path, String(entry))))]));
}

function rawStats(path: string): RawStats {
  return attempt(() => host.files.stat(path, true)) ?? ABSENT;
}

function version([mode, , size, , modified]: RawStats): string {
  return `${mode} ${size} ${modified}`;
}
