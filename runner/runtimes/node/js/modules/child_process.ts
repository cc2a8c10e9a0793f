// `child_process`. Nothing starts but a browser, and a program that would open a page for the user. Otherwise each function fails by the route that it takes for a missing
// program, so that a server which only tries one can go on.

import { isForChromium, spawnBrowser } from "../browser/child.ts";
import { Unsupported, unsupported } from "../errors.ts";
import { host } from "../host.ts";
import { library } from "../library.ts";
import { later } from "../loop.ts";
import { process } from "../process.ts";
import { isOnlyLookedFor } from "../special_cases.ts";

type Callback = (error: Error | null, stdout: string, stderr: string) => void;

/** What a child that never started has for its status. */
const NOT_FOUND = -2;

const BROWSER = /chrom|firefox|webkit|edge|headless_shell|xdg-open|browser/i;

const OPENERS = ["gnome-open", "kde-open", "open", "sensible-browser", "www-browser", "x-www-browser", "xdg-open"];

/** Has the runner do it, if this would open a web page. Returns whether it would. */
function opensPage(command: string, args: unknown): boolean {
  if (!OPENERS.includes(library("path").basename(String(command))) || !Array.isArray(args)) return false;
  return args.some((word) => host.showPage(String(word).toWellFormed()));
}

/** The words of a shell's command, as far as quotes go. */
function wordsOf(line: string): string[] {
  return Array.from(
    line.matchAll(/"([^"]*)"|'([^']*)'|(\S+)/g),
    ([, double, single, bare]) => double ?? single ?? bare,
  );
}

function failure(command: string): Unsupported {
  const program = library("path").basename(String(command));
  if (isOnlyLookedFor(program)) return new Unsupported(`a child process (${program})`);
  return unsupported(
    BROWSER.test(program)
      ? `a browser other than a Chromium that it drives (${program})`
      : `a child process (${program})`,
  );
}

/** The program that a shell would start. Variables may be set before it, and their values are not to be shown. */
function firstWord(line: string): string {
  const [, quoted, bare] = /^\s*(?:\w+=(?:"[^"]*"|'[^']*'|[^\s"'])*\s+)*(?:"([^"]*)"|(\S*))/.exec(line)!;
  return quoted ?? bare;
}

export default function childProcess(): object {
  const { EventEmitter } = library("events");
  const { PassThrough } = library("stream");

  class ChildProcess extends EventEmitter {
    readonly stdin = new PassThrough().resume();
    readonly stdout = new PassThrough().end();
    readonly stderr = new PassThrough().end();
    readonly stdio = [this.stdin, this.stdout, this.stderr];
    exitCode: number | null = NOT_FOUND;
    readonly killed = false;

    kill(): boolean {
      return false;
    }
    ref(): void {}
    unref(): void {}
  }

  function spawn(command: string, ...rest: any[]): ChildProcess {
    if (isForChromium(command, rest[0])) return spawnBrowser(command, rest[0]) as ChildProcess;
    return start(command, rest[0], rest);
  }

  /** `rest` has its options, wherever among them those are. */
  function start(command: string, args: unknown, rest: any[]): ChildProcess {
    const child = new ChildProcess();
    if (opensPage(command, args)) {
      child.exitCode = null;
      process.nextTick(() => child.emit("spawn"));
      later(() => {
        child.exitCode = 0;
        for (const event of ["exit", "close"]) child.emit(event, 0, null);
      });
      return child;
    }
    const error = failure(command);
    // Whoever asks for more pipes uses them at once, as Puppeteer does, and would fail in its own words.
    if (rest.some((options) => Array.isArray(options?.stdio) && options.stdio.slice(3).includes("pipe"))) throw error;
    // Nothing waits for a detached child, such as a check for updates, so the log alone tells of it.
    if (rest.some((options) => options?.detached)) child.on("error", () => {});
    process.nextTick(() => {
      child.emit("error", error);
      child.emit("close", child.exitCode, null);
    });
    return child;
  }

  function execFile(command: string, ...rest: unknown[]): ChildProcess {
    const done = rest.findLast((arg) => typeof arg === "function") as Callback | undefined;
    const child = start(command, rest[0], []).on("exit", () => done?.(null, "", ""));
    return child.on("error", (error: Error) => done?.(error, "", ""));
  }

  function execFileSync(command: string, args?: unknown): Buffer {
    if (!opensPage(command, args)) throw failure(command);
    return Buffer.alloc(0);
  }

  function spawnSync(command: string, args?: unknown): object {
    const nothing = Buffer.alloc(0);
    if (opensPage(command, args))
      return { status: 0, signal: null, output: [null, nothing, nothing], pid: 0, stdout: nothing, stderr: nothing };
    return { error: failure(command), status: null, signal: null, output: null, pid: 0, stdout: null, stderr: null };
  }

  return {
    ChildProcess,
    spawn,
    fork: (...args: unknown[]): ChildProcess => spawn("node", ...args),
    exec: (line: string, ...rest: unknown[]): ChildProcess => execFile(firstWord(line), wordsOf(line), ...rest),
    execFile,
    execSync: (line: string): Buffer => execFileSync(firstWord(line), wordsOf(line)),
    execFileSync,
    spawnSync,
  };
}
