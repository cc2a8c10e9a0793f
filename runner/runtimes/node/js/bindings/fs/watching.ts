// Watching files. The runner gives no word of changes, so they are looked for at intervals.

import { Handle } from "../../handle.ts";
import { FileType, host, type RawStats, Stat } from "../../host.ts";
import { library } from "../../library.ts";
import { later } from "../../loop.ts";
import { attempt, errno } from "../../system_errors.ts";
import { encodeName, type Path, spell } from "./calls.ts";
import { forNode, statsOfNothing, typeIn } from "./stats.ts";

/** A folder is looked at this often at most, and less often if looking would take over a tenth of the time. */
const WATCH_MS = 100;

abstract class Watcher extends Handle {
  #timer: NodeJS.Timeout | undefined;

  protected repeat(look: () => void, intervalMs: number, delayMs: number = intervalMs): void {
    this.setActive(true);
    this.#timer = library("timers")
      .setTimeout(() => {
        const start = host.now();
        try {
          this.notify(look);
        } finally {
          if (!this.isClosed) this.repeat(look, intervalMs, Math.max(intervalMs, 10 * (host.now() - start)));
        }
      }, delayMs)
      .unref();
  }

  protected override release(): void {
    this.#timer?.close();
  }
}

/** For `fs.watch`. Node's modules do what is recursive. */
class FSEvent extends Watcher {
  declare onchange: (status: number, event: string, name: string | Buffer) => void;
  initialized = false;

  constructor() {
    super("FSEVENTWRAP");
  }

  start(path: Path, isPersistent: boolean, _isRecursive: boolean, encoding: string): number {
    const name = spell(path);
    try {
      host.files.stat(name, true);
    } catch (code) {
      return errno(String(code));
    }
    this.initialized = true;
    if (!isPersistent) this.unref();
    let before = entriesOf(name);
    this.repeat(() => {
      const old = before;
      before = entriesOf(name);
      for (const entry of new Set([...old.keys(), ...before.keys()])) {
        for (const event of eventsBetween(old.get(entry), before.get(entry))) {
          if (!this.isClosed) this.onchange(0, event, encodeName(entry, encoding));
        }
      }
    }, WATCH_MS);
    return 0;
  }

  protected override release(): void {
    this.initialized = false;
    super.release();
  }
}

/** For `fs.watchFile`. */
export class StatWatcher extends Watcher {
  /** It is given the new status and then the old, in one array. */
  declare onchange: (status: number, stats: ArrayLike<number | bigint>) => void;
  readonly #isBig: boolean;

  constructor(isBig: boolean) {
    super("STATWATCHER");
    this.#isBig = isBig;
  }

  start(path: Path, intervalMs: number): number {
    const name = spell(path);
    let before = statsOf(name);
    let lastSeen = before ?? statsOfNothing(0);
    const tell = (now: RawStats | undefined): void => {
      if (!this.isClosed)
        this.onchange(now ? 0 : errno("ENOENT"), forNode([...(now ?? statsOfNothing(0)), ...lastSeen], this.#isBig));
      lastSeen = now ?? lastSeen;
    };
    if (!before) later(() => tell(undefined));
    this.repeat(() => {
      const old = before;
      before = statsOf(name);
      if (version(old) !== version(before)) tell(before);
    }, intervalMs);
    return 0;
  }
}

export function fsEventWrap(): object {
  return { FSEvent };
}

function entriesOf(path: string): Map<string, RawStats | undefined> {
  const stats = statsOf(path);
  if (!stats || typeIn(stats) !== FileType.Directory) return new Map([[library("path").basename(path), stats]]);
  const entries = attempt(() => host.files.readdir(path)) ?? [];
  return new Map(entries.map(([name]) => [name, attempt(() => host.files.stat(`${path}/${name}`, false))]));
}

/** As Linux would tell of them. */
function eventsBetween(old: RawStats | undefined, now: RawStats | undefined): string[] {
  if (version(old) === version(now)) return [];
  if (!now) return ["rename"];
  const isFolder = typeIn(now) === FileType.Directory;
  if (old?.[Stat.Inode] === now[Stat.Inode]) return isFolder ? [] : ["change"];
  return !old && !isFolder && now[Stat.Size] > 0 ? ["rename", "change"] : ["rename"];
}

function statsOf(path: string): RawStats | undefined {
  return attempt(() => host.files.stat(path, true));
}

/** All of it but the time of the last reading. */
function version(stats: RawStats | undefined): string | undefined {
  return stats?.toSpliced(Stat.Accessed, 2).join();
}
