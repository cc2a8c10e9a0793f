// Promise jobs, ticks, and word of rejections.

import { noteRejection } from "../blame.ts";
import { internals } from "../internals.ts";
import { setTickCallback, tickInfo } from "../scope.ts";

const promiseRejectEvents = {
  kPromiseRejectWithNoHandler: 0,
  kPromiseHandlerAddedAfterReject: 1,
  kPromiseRejectAfterResolved: 2,
  kPromiseResolveAfterResolved: 3,
};

let tellNode: (event: number, promise: Promise<unknown>, reason: unknown) => void;

export default function taskQueue(): object {
  return {
    tickInfo,
    promiseRejectEvents,
    setTickCallback,
    enqueueMicrotask: internals.queueJob,
    runMicrotasks: internals.runJobs,
    setPromiseRejectCallback(callback: typeof tellNode): void {
      tellNode = callback;
    },
  };
}

export function onRejection(promise: Promise<unknown>, reason: unknown, isHandled: boolean): void {
  noteRejection(promise, reason, isHandled);
  const { kPromiseHandlerAddedAfterReject, kPromiseRejectWithNoHandler } = promiseRejectEvents;
  tellNode(isHandled ? kPromiseHandlerAddedAfterReject : kPromiseRejectWithNoHandler, promise, reason);
}
