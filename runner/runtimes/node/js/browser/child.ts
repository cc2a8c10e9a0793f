// What a server is given when it spawns a browser: the runner's, in the shape of a child process.

import type { Writable } from "node:stream";
import { library } from "../library.ts";
import { holders, later } from "../loop.ts";
import { useScript } from "../scripts.ts";
import { BrowserPipe } from "./pipe.ts";

/** No process of the machine's has such an id. */
let lastPid = 2 ** 23;
const running = new Map<number, BrowserPipe>();

/** Whether these are the arguments with which a library starts a Chromium that it is to drive. */
export function isForChromium(command: string, args: unknown): args is string[] {
  if (!Array.isArray(args) || /firefox/i.test(command)) return false;
  return args.some((flag) => /^--remote-debugging-(pipe$|port=)/.test(flag));
}

/** As `kill`, for a process or its group. Returns whether that is a browser. */
export function killBrowser(pid: number, signal: number): boolean {
  const pipe = running.get(Math.abs(pid));
  if (signal !== 0) pipe?.close();
  return pipe !== undefined;
}

export function spawnBrowser(spawnfile: string, args: string[]): object {
  const { PassThrough } = library("stream");
  const [stdin, stdout, stderr] = [new PassThrough().resume(), new PassThrough(), new PassThrough()];
  const child = new (library("events"))();
  const pid = ++lastPid;
  const pipe = new BrowserPipe(args, () => {
    running.delete(pid);
    holders.delete(pipe);
    stdout.end();
    stderr.end();
    later(() => {
      Object.assign(child, child.killed ? { signalCode: "SIGKILL" } : { exitCode: 0 });
      for (const event of ["exit", "close"]) child.emit(event, child.exitCode, child.signalCode);
    });
  });
  running.set(pid, pipe);
  holders.add(pipe);
  later(() => child.emit("spawn"));

  const port = args.map((flag) => /^--remote-debugging-port=(\d+)$/.exec(flag)?.[1]).find(Boolean);
  if (port) serveOnPort(pipe, Number(port), stderr);
  return Object.assign(child, {
    pid,
    spawnfile,
    spawnargs: [spawnfile, ...args],
    stdin,
    stdout,
    stderr,
    stdio: [stdin, stdout, stderr, ...(port ? [] : [pipe.commands, pipe.messages])],
    exitCode: null,
    signalCode: null,
    killed: false,
    kill: (): boolean => (child.killed = running.has(pid)) && killBrowser(pid, 9),
    ref: (): void => void (running.has(pid) && holders.add(pipe)),
    unref: (): void => void holders.delete(pipe),
  });
}

/** Puppeteer asks for a WebSocket unless it is told otherwise. It gets one on a port that is only in our memory. */
function serveOnPort({ commands, messages }: BrowserPipe, port: number, log: Writable): void {
  const { WebSocketServer } = useScript<typeof import("../lazy/websockets.ts")>("websockets");
  const server = new WebSocketServer({ host: "127.0.0.1", port }, () => {
    log.write(`\nDevTools listening on ws://127.0.0.1:${server.address().port}/devtools/browser/runner\n`);
  });
  server.once("connection", (socket: any) => {
    // The pipe is one conversation, so there is no room for a second.
    server.close();
    socket.on("message", (command: Buffer) => commands.write(Buffer.concat([command, Buffer.of(0)])));
    messages.on("data", (message: Buffer) => socket.send(message.subarray(0, -1), { binary: false }));
    messages.on("end", () => socket.close());
  });
}
