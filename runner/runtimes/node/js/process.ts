// `process`, apart from its streams, and how the server ends.

import { EventEmitter } from "node:events";
import { inspect } from "node:util";
import { blame, blameHandled, whileHandling } from "./blame.ts";
import { report, Unsupported, unsupported, withCode } from "./errors.ts";
import { shown, toMode, toPath } from "./fs/arguments.ts";
import { systemCall } from "./fs/errors.ts";
import { host } from "./host.ts";
import { doChore } from "./loop.ts";
import { failures, nextTick } from "./tasks.ts";

export { nextTick };

/** The release of Node.js that we stand for. */
const VERSION = "24.0.0";
const EXECUTABLE = "/usr/bin/node";
const ADDRESSABLE_MEMORY = 2 ** 32;

let startedAt = 0;
let isExiting = false;

export let timeZone = "UTC";

const envHandler: ProxyHandler<Record<string | symbol, string>> = {
  set(variables: Record<string | symbol, string>, name: string | symbol, value: unknown): boolean {
    variables[name] = String(value);
    if (name === "TZ") setTimeZone(variables[name]);
    return true;
  },
};

export const env: Record<string, string | undefined> = new Proxy({}, envHandler);

const process = Object.assign(new (class process extends EventEmitter {})(), {
  title: "node",
  version: `v${VERSION}`,
  versions: { node: VERSION, modules: "137", v8: "13.6.0.0", uv: "1.50.0", openssl: "3.0.0" },
  release: { name: "node" },
  config: { variables: {} },
  features: { inspector: false, tls: true, typescript: "transform", require_module: true },
  // Packages take any other name for a browser, or refuse to run.
  platform: "linux",
  arch: "x64",
  pid: 2,
  ppid: 1,
  env,
  argv: [EXECUTABLE],
  argv0: "node",
  execArgv: [] as string[],
  execPath: EXECUTABLE,
  exitCode: undefined as number | string | undefined,
  allowedNodeEnvironmentFlags: new Set<string>(),
  nextTick,
  exit,
  abort: (): never => host.exit(134),
  kill,
  emitWarning,
  cwd: (): string => shown(host.files.cwd()),
  chdir: (path: string): void => systemCall("chdir", path, () => host.files.chdir(toPath(path, "directory"))),
  umask(next?: unknown): number {
    const previous = host.files.umask(toMode(next, 0o077));
    if (next === undefined) host.files.umask(previous);
    return previous;
  },
  getuid: (): number => host.files.ownIds()[0],
  geteuid: (): number => host.files.ownIds()[0],
  getgid: (): number => host.files.ownIds()[1],
  getegid: (): number => host.files.ownIds()[1],
  getgroups: (): number[] => [host.files.ownIds()[1]],
  uptime: (): number => elapsed() / 1000,
  hrtime: Object.assign(hrtime, { bigint: (): bigint => BigInt(Math.round(host.now() * 1e6)) }),
  cpuUsage: (since?: { user: number }) => ({ user: Math.round(elapsed() * 1000) - (since?.user ?? 0), system: 0 }),
  memoryUsage: Object.assign(memoryUsage, { rss: (): number => host.memorySize() }),
  constrainedMemory: (): number => 0,
  availableMemory: (): number => ADDRESSABLE_MEMORY - host.memorySize(),
  setSourceMapsEnabled(): void {},
});
Object.defineProperty(process, Symbol.toStringTag, { value: "process" });

export default process;

/** Gives it what differs between instances. */
export function startProcess(variables: [string, string][], args: string[]): void {
  startedAt = host.now();
  for (const [name, value] of variables) env[name] = value;
  process.argv.push(...args);
}

/** Adds each name that is looked for to `asked`. What it returns ends that, and says whether any code went through them all. */
export function watchVariables(asked: Set<string>): () => boolean {
  let wasListed = false;
  const lookups = ["get", "has", "getOwnPropertyDescriptor"] as const;
  for (const lookup of lookups) {
    envHandler[lookup] = (variables: object, name: string | symbol): any => {
      if (typeof name === "string") asked.add(name);
      return Reflect[lookup](variables, name);
    };
  }
  envHandler.ownKeys = (variables) => {
    wasListed = true;
    return Reflect.ownKeys(variables);
  };
  return () => {
    for (const trap of [...lookups, "ownKeys"] as const) delete envHandler[trap];
    return wasListed;
  };
}

/** Milliseconds since the server started. */
export function elapsed(): number {
  return host.now() - startedAt;
}

export function exit(status: number | string | undefined = process.exitCode): never {
  process.exitCode = status;
  if (!isExiting) {
    isExiting = true;
    process.emit("exit", Number(status ?? 0));
  }
  doChore();
  const code = Number(process.exitCode ?? 0);
  if (code !== 0) blameHandled();
  return host.exit(code);
}

failures.uncaught = (error: unknown, origin: string = "uncaughtException"): void => {
  try {
    process.emit("uncaughtExceptionMonitor", error, origin);
    if (whileHandling(error, () => process.emit("uncaughtException", error, origin))) return;
  } catch (another) {
    error = another;
  }
  blame(error);
  if (error instanceof Unsupported) report(error);
  else host.writeOutput(2, `${inspect(error).toWellFormed()}\n`);
  exit(1);
};

failures.unhandled = (reason: unknown, promise: Promise<unknown>): void => {
  if (reason instanceof Unsupported && reason.isHarmless) return;
  if (!whileHandling(reason, () => process.emit("unhandledRejection", reason, promise))) throw reason;
};

function setTimeZone(name: string): void {
  const found = host.setTimeZone(name.replace(/^:/, "") || "UTC");
  if (found) timeZone = found;
  else emitWarning(`TZ is ${name}, which is not a name such as Europe/Paris; the time zone stays ${timeZone}`);
}

function kill(pid: number, signal: string | number = "SIGTERM"): true {
  if (pid !== process.pid) throw withCode(new Error("kill ESRCH"), "ESRCH");
  if (signal === 0) return true;
  if (typeof signal !== "string") throw unsupported("signals");
  if (process.listenerCount(signal) === 0) host.exit(1);
  nextTick(() => process.emit(signal, signal));
  return true;
}

function emitWarning(warning: string | Error, type?: string | { type?: string; code?: string }, code?: string): void {
  const options = typeof type === "object" ? type : { type, code };
  const name = typeof options.type === "string" ? options.type : "Warning";
  const error = typeof warning === "string" ? Object.assign(new Error(warning), { name, code: options.code }) : warning;
  nextTick(() => {
    if (!("NODE_NO_WARNINGS" in env)) host.writeOutput(2, `(node) ${error.name}: ${error.message}\n`.toWellFormed());
    process.emit("warning", error);
  });
}

function hrtime([seconds, nanoseconds]: [number, number] = [0, 0]): [number, number] {
  const passed = Math.round(host.now() * 1e6) - seconds * 1e9 - nanoseconds;
  return [Math.floor(passed / 1e9), passed % 1e9];
}

function memoryUsage(): NodeJS.MemoryUsage {
  const [total, used] = [host.memorySize(), host.heapSize()];
  return { rss: total, heapTotal: total, heapUsed: used, external: 0, arrayBuffers: 0 };
}
