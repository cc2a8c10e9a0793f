// What `process` asks of the system: its clocks, its memory, its folder, its owner and its signals.

import { killBrowser } from "../browser/child.ts";
import { env, parseEnv } from "../environment.ts";
import { lacking } from "../errors.ts";
import { Handle } from "../handle.ts";
import { host } from "../host.ts";
import { binding, library } from "../library.ts";
import { loadAddon } from "../loader/addons.ts";
import { holders, later } from "../loop.ts";
import { elapsed, exit, process } from "../process.ts";
import { errno } from "../system_errors.ts";
import { shown, spell, systemCall } from "./fs/calls.ts";
import { symbols } from "./symbols.ts";

/** The status of a process that a signal has ended is this and the signal's number. */
const SIGNALLED = 128;
const SIGABRT = 6;

const signalHandles = new Map<number, Signal>();

export function processMethods(): object {
  /** The seconds in two halves and the nanoseconds, or all the nanoseconds as one number. */
  const hrtimeBuffer = new Uint32Array(4);
  const asBigInt = new BigUint64Array(hrtimeBuffer.buffer);
  const cpuUsage = (times: Float64Array): void => times.set([Math.round(elapsed() * 1000), 0]);
  return {
    hrtimeBuffer,
    hrtime(): void {
      const now = host.now();
      hrtimeBuffer.set([0, now / 1000, (now % 1000) * 1e6]);
    },
    hrtimeBigInt(): void {
      asBigInt[0] = BigInt(Math.round(host.now() * 1e6));
    },
    uptime: (): number => elapsed() / 1000,
    cpuUsage,
    threadCpuUsage: cpuUsage,
    resourceUsage: (usage: Float64Array): void =>
      usage.set([Math.round(elapsed() * 1000), 0, host.memorySize() / 1024]),
    rss: host.memorySize,
    memoryUsage: (usage: Float64Array): void => usage.set([host.memorySize(), host.memorySize(), host.heapSize()]),
    constrainedMemory: host.memoryLimit,
    availableMemory: (): number => host.memoryLimit() - host.memorySize(),

    cwd: (): string => shown(host.files.cwd()),
    chdir: (folder: string): void =>
      systemCall("chdir", host.files.cwd(), () => host.files.chdir(spell(folder)), spell(folder)),
    umask(next?: number): number {
      const previous = host.files.umask(next ?? 0o077);
      if (next === undefined) host.files.umask(previous);
      return previous;
    },
    loadEnvFile(path: string = ".env"): void {
      for (const [name, value] of Object.entries(parseEnv(library("fs").readFileSync(path, "utf8"))))
        env[name] ??= value;
    },

    reallyExit: exit,
    abort: (): never => host.exit(SIGNALLED + SIGABRT),
    _kill: (pid: number, signal: number): number => (killBrowser(pid, signal) ? 0 : kill(pid, signal)),
    _rawDebug: (line: string): boolean => host.writeOutput(2, `${line}\n`),
    _getActiveRequests: (): object[] => [],
    _getActiveHandles: (): object[] => [...holders].map((holder: any) => holder[symbols.owner_symbol] ?? holder),
    getActiveResourcesInfo,
    dlopen: loadAddon,
    execve: lacking("a child process"),
    patchProcessObject(): void {},
    setEmitWarningSync(): void {},
  };
}

export function credentials(): object {
  const user = (): number => host.files.ownIds()[0];
  const group = (): number => host.files.ownIds()[1];
  const setters = ["initgroups", "setgroups", "setegid", "seteuid", "setgid", "setuid"];
  return {
    ...Object.fromEntries(setters.map((name) => [name, lacking("to become another user")])),
    implementsPosixCredentials: true,
    getuid: user,
    geteuid: user,
    getgid: group,
    getegid: group,
    getgroups: (): number[] => [group()],
    safeGetenv: (name: string): string | undefined => env[name],
    getTempDir: (): string | undefined => (env.TMPDIR || env.TMP || env.TEMP)?.replace(/(.)\/$/, "$1"),
  };
}

/** The loaders of addons read it, to learn which C library there is. */
export function report(): object {
  const header = {
    nodejsVersion: process.version,
    arch: process.arch,
    platform: process.platform,
    glibcVersionRuntime: "2.36",
  };
  return {
    getReport: (): string => JSON.stringify({ header, sharedObjects: [] }),
    writeReport: lacking("a diagnostic report"),
    getExcludeNetwork: (): boolean => true,
    setExcludeNetwork(): void {},
    shouldReportOnUncaughtException: (): boolean => false,
    setReportOnUncaughtException(): void {},
  };
}

/** Only the server can send itself a signal. */
class Signal extends Handle {
  declare onsignal: (number: number) => void;
  #number = 0;

  constructor() {
    super("SIGNALWRAP");
  }

  start(number: number): void {
    this.#number = number;
    signalHandles.set(number, this);
  }

  protected override release(): void {
    signalHandles.delete(this.#number);
  }
}

export function signalWrap(): object {
  return { Signal };
}

function kill(pid: number, signal: number): number {
  if (Number(pid) !== process.pid) return errno("ESRCH");
  const handle = signalHandles.get(signal);
  if (handle) later(() => handle.onsignal(signal));
  else if (signal !== 0) host.exit(SIGNALLED + signal);
  return 0;
}

function getActiveResourcesInfo(): string[] {
  const { timeoutInfo, immediateInfo } = binding("timers");
  const handles = [...holders].map((holder) => (holder instanceof Handle ? holder.getProviderType() : "PipeWrap"));
  return [...handles, ...Array(timeoutInfo[0]).fill("Timeout"), ...Array(immediateInfo[1]).fill("Immediate")];
}
