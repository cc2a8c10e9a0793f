// The ports and Unix sockets that the server listens on. They are only in its memory, so only it can connect.
//
// A server that waits on one for the outside would wait for ever, so it is told what it lacks.

import { timersKeepRunning, timeUntilDue } from "../bindings/timers.ts";
import { report, Unsupported } from "../errors.ts";
import { host } from "../host.ts";
import { library } from "../library.ts";
import { watchesNetwork, whenIdle } from "../loop.ts";
import { beforeNextMessage, traffic } from "../stdio.ts";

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

const SIGN_IN = "sign in outside the sandbox, and grant the file with the token";
const ADVICE_IN_CALL = `if that is for a browser, ${SIGN_IN}`;
const ADVICE_AT_START = `if it can speak on stdio, give it its flag for that, often with --arg=--stdio; if it is signing in, ${SIGN_IN}`;

export function watchForVisitors(listener: Listener, isPort: boolean): void {
  const { reads, writes } = traffic;
  const isForCall = reads > 0;
  // No user is ever sent to a Unix socket. Playwright opens one with each browser, for tools that may never come.
  if (isForCall && !isPort) return;
  const deadline = host.now() + PATIENCE_MS;
  const isWaiting = (): boolean => !listener.isVisited && !listener.isClosed;
  let lack: Unsupported | undefined;

  // One that is opened only to find a free port has been closed by then.
  function notice(): void {
    if (lack || !isWaiting()) return;
    lack = new Unsupported("a port to listen on", isForCall ? ADVICE_IN_CALL : ADVICE_AT_START);
    if (isForCall) report(lack.markUsed());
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
    if (!isSilent || !listener.hasRef()) report(lack!);
    else if (watchesNetwork() || hasTimerSoon) lookLater();
    else listener.fail(report(lack!.markUsed()));
  }

  whenIdle(notice);
  if (isForCall) beforeNextMessage.add(notice);
}
