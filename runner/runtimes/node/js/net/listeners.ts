// The Unix sockets that the server listens on, and the ports that it is not granted. They are only in its memory, so only it can connect.
//
// A server that waits on one for the outside would wait for ever, so it is told that it has been refused.

import { timersKeepRunning, timeUntilDue } from "../bindings/timers.ts";
import { report, Unsupported } from "../errors.ts";
import { host } from "../host.ts";
import { library } from "../library.ts";
import { watchesNetwork, whenIdle } from "../loop.ts";
import { beforeNextMessage, traffic } from "../stdio.ts";
import { systemError } from "../system_errors.ts";

export interface Listener {
  /** Whether the server has ever connected to it. */
  isVisited: boolean;
  hasRef(): boolean;
  readonly isClosed: boolean;
  /** Gives the error to whoever listens, and closes. */
  fail(error: Error): void;
}

/** How often to look whether it holds the server up. */
const LOOK_MS = 2000;

/** How long short timers are taken for work. After that, the server is taken to be polling for a visitor. */
const PATIENCE_MS = 20_000;

/** `port` is the one that it asked for, and is zero if any would do. A Unix socket has none. */
export function watchForVisitors(listener: Listener, port: number | undefined): void {
  const { reads, writes } = traffic;
  const isForCall = reads > 0;
  // No user is ever sent to a Unix socket. Playwright opens one with each browser, for tools that may never come.
  if (isForCall && port === undefined) return;
  const deadline = host.now() + PATIENCE_MS;
  const isWaiting = (): boolean => !listener.isVisited && !listener.isClosed;
  let isNoticed = false;
  /** Only as it starts may a server be listening for its client, which no grant would mend. */
  let lack: Unsupported | undefined;

  // One that is opened only to find a free port has been closed by then.
  function notice(): void {
    if (isNoticed || !isWaiting()) return;
    isNoticed = true;
    if (isForCall) host.requirePort(port!);
    else lack = new Unsupported("a port to listen on", adviceAtStart(port));
    lookLater();
  }

  function lookLater(): void {
    library("timers")
      .setTimeout(() => whenIdle(look), LOOK_MS)
      .unref();
  }

  function look(): void {
    if (!isWaiting()) return;
    const isSilent = isForCall ? traffic.writes === writes : !traffic.isListening;
    const hasTimerSoon = timersKeepRunning() && host.now() + timeUntilDue()! < deadline;
    if (!isSilent || !listener.hasRef()) return void (lack && report(lack));
    if (watchesNetwork() || hasTimerSoon) return lookLater();
    listener.fail(lack ? report(lack.markUsed()) : systemError("EACCES", "listen"));
  }

  whenIdle(notice);
  if (isForCall) beforeNextMessage.add(notice);
}

function adviceAtStart(port: number | undefined): string {
  const forStdio = "if it can speak on stdio, give it its flag for that, often with --arg=--stdio";
  return port === undefined ? forStdio : `${forStdio}; if it is signing in, grant it --allow-listen ${port || "any"}`;
}
