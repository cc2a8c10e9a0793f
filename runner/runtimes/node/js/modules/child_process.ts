// `child_process`. Nothing starts but a browser. Otherwise each function fails by the route that it takes for a missing
// program, so that a server which only tries one can go on.

import { isForChromium, spawnBrowser } from "../browser/child.ts";
import { Unsupported, unsupported } from "../errors.ts";
import { library } from "../library.ts";
import { process } from "../process.ts";
import { isOnlyLookedFor } from "../special_cases.ts";

type Callback = (error: Error, stdout: string, stderr: string) => void;

/** What a child that never started has for its status. */
const NOT_FOUND = -2;

const BROWSER = /chrom|firefox|webkit|edge|headless_shell|xdg-open|browser/i;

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
    readonly exitCode = NOT_FOUND;
    readonly killed = false;

    kill(): boolean {
      return false;
    }
    ref(): void {}
    unref(): void {}
  }

  function spawn(command: string, ...rest: any[]): ChildProcess {
    if (isForChromium(command, rest[0])) return spawnBrowser(command, rest[0]) as ChildProcess;
    const child = new ChildProcess();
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
    return spawn(command).on("error", (error: Error) => done?.(error, "", ""));
  }

  function execFileSync(command: string): never {
    throw failure(command);
  }

  return {
    ChildProcess,
    spawn,
    fork: (...args: unknown[]): ChildProcess => spawn("node", ...args),
    exec: (line: string, ...rest: unknown[]): ChildProcess => execFile(firstWord(line), ...rest),
    execFile,
    execSync: (line: string): never => execFileSync(firstWord(line)),
    execFileSync,
    spawnSync: (command: string): object => ({
      error: failure(command),
      status: null,
      signal: null,
      output: null,
      pid: 0,
      stdout: null,
      stderr: null,
    }),
  };
}
