// `worker_threads`. There is only the main thread, but channels work within it.

import { lacking } from "../errors.ts";
import { library } from "../library.ts";

export default function workerThreads(): object {
  const { BroadcastChannel, markAsUncloneable, MessageChannel, MessagePort, receiveMessageOnPort } =
    library("internal/worker/io");
  const { isMarkedAsUntransferable, markAsUntransferable } = library("internal/buffer");
  const environment = new Map<unknown, unknown>();
  return {
    isMainThread: true,
    isInternalThread: false,
    parentPort: null,
    workerData: null,
    threadId: 0,
    threadName: "",
    resourceLimits: {},
    SHARE_ENV: Symbol.for("nodejs.worker_threads.SHARE_ENV"),
    BroadcastChannel,
    MessageChannel,
    MessagePort,
    receiveMessageOnPort,
    markAsUncloneable,
    markAsUntransferable,
    isMarkedAsUntransferable,
    getEnvironmentData: (key: unknown): unknown => environment.get(key),
    setEnvironmentData: (key: unknown, value: unknown): void => void environment.set(key, value),
    Worker: lacking("a worker thread"),
  };
}
