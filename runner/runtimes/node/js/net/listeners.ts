// The ports and Unix sockets that the server listens on. They are only in its memory, so only it can connect.
//
// A server that waits on one for the outside would wait for ever, so it is told what it lacks.

import { report, Unsupported } from "../errors.ts";
import { library } from "../library.ts";
import { whenIdle } from "../loop.ts";
import { traffic } from "../stdio.ts";

export interface Listener {
  /** Whether the server has ever connected to it. */
  isVisited: boolean;
  readonly isClosed: boolean;
  /** Gives the error to whoever listens, and closes. */
  fail(error: Error): void;
}

/** How long a server that answers no message meanwhile may wait for a first connection. */
const PATIENCE_MS = 2000;

const ADVICE = "if it can speak on stdio, give it its flag for that, often with --arg=--stdio";

export function watchForVisitors(listener: Listener): void {
  const { reads, writes } = traffic;
  const isWaiting = (): boolean => !listener.isVisited && !listener.isClosed;
  // One that is opened only to find a free port has been closed by then.
  whenIdle(() => {
    if (!isWaiting()) return;
    const lack = new Unsupported("a port to listen on", ADVICE);
    const isForCall = reads > 0;
    if (isForCall) report(lack.markUsed());
    library("timers")
      .setTimeout(() => {
        const isHeldUp = isForCall ? traffic.writes === writes : !traffic.isListening;
        if (isWaiting() && isHeldUp) listener.fail(report(lack.markUsed()));
        else if (isWaiting()) report(lack);
      }, PATIENCE_MS)
      .unref();
  });
}
