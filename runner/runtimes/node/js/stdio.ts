// `process.stdin`, `stdout` and `stderr`.
//
// Node's own would be sockets. Every message passes through these, so they take a shorter way.

import type { Readable, Writable } from "node:stream";
import { asBuffer } from "./bytes.ts";
import { host } from "./host.ts";
import { library } from "./library.ts";
import { holders, unwatch, watch } from "./loop.ts";
import { process } from "./process.ts";
import { errno } from "./system_errors.ts";

type Done = (error?: Error | null) => void;

const STDIN = 0;

/** What the server has done with its client so far. */
export const traffic = { isListening: false, reads: 0, writes: 0 };

/** Each is called once, while what it reports can still go with the answer to a call. */
export const beforeNextMessage = new Set<() => void>();

export function installStdio(): void {
  const streams = { stdin: createInput(), stdout: createOutput(1), stderr: createOutput(2) };
  for (const [name, stream] of Object.entries(streams)) {
    Object.defineProperty(process, name, { get: () => stream, enumerable: true, configurable: true });
  }
}

function createInput(): Readable {
  let isWanted = false;
  let isPaused = false;
  let hasRef = true;

  function update(): void {
    const isWatched = isWanted && !isPaused && !input.destroyed;
    if (isWatched) watch(STDIN, receive);
    else unwatch(STDIN);
    if (isWatched && hasRef) holders.add(input);
    else holders.delete(input);
  }

  function receive(): void {
    const bytes = host.readStdin();
    if (bytes?.length === 0) return;
    traffic.reads++;
    isWanted = false;
    update();
    input.push(bytes && asBuffer(bytes));
  }

  const input: Readable = new (library("stream").Readable)({
    read(): void {
      isWanted = traffic.isListening = true;
      isPaused = false;
      update();
    },
    destroy(error: Error | null, done: Done): void {
      update();
      done(error);
    },
  });
  const setPaused = (paused: boolean) => (): void => {
    isPaused = paused;
    update();
  };
  const setRef = (ref: boolean) => (): Readable => {
    hasRef = ref;
    update();
    return input;
  };
  // As in Node, a paused stdin does not keep the server running.
  input.on("pause", setPaused(true)).on("resume", setPaused(false));
  return Object.assign(input, { fd: STDIN, ref: setRef(true), unref: setRef(false) });
}

function noteMessage(): void {
  traffic.writes++;
  if (beforeNextMessage.size === 0) return;
  for (const callback of beforeNextMessage) callback();
  beforeNextMessage.clear();
}

function createOutput(fd: number): Writable {
  function send(data: Uint8Array | string): Error | null {
    if (fd === 1) noteMessage();
    return host.writeOutput(fd, data) ? null : new (library("internal/errors").ErrnoException)(errno("EPIPE"), "write");
  }

  const output = new (library("stream").Writable)({
    write: (chunk: Buffer, _encoding: string, done: Done): void => done(send(chunk)),
    // As in Node, it can be written to again afterwards.
    destroy(error: Error | null, done: Done): void {
      done(error);
      output._undestroy();
    },
  });
  const { write } = output;
  return Object.assign(output, {
    fd,
    _isStdio: true,
    ref: (): Writable => output,
    unref: (): Writable => output,
    destroySoon: output.destroy,

    /** Text goes straight out, since nothing is ever left waiting here. */
    write(chunk: unknown, encoding?: string | Done, done?: Done): boolean {
      if (typeof chunk !== "string" || typeof encoding === "string" || output.writableCorked > 0) {
        return write.call(output, chunk, encoding, done);
      }
      const error = send(chunk);
      const callback = encoding ?? done;
      if (typeof callback === "function") process.nextTick(callback, error);
      if (error) output.destroy(error);
      return true;
    },
  });
}
