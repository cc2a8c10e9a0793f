// The DevTools protocol, to and from the browser that the runner has started. A NUL ends each message.

import type { Readable, Writable } from "node:stream";
import { asBuffer, concatenate } from "../bytes.ts";
import { host } from "../host.ts";
import { library } from "../library.ts";
import { newSource, unwatch, watch } from "../loop.ts";
import { Downloads, upload, UPLOAD_ID } from "./files.ts";

const DOWNLOADED = '{"method":"Runner.downloaded"';
const UPLOAD_REFUSED = `{"id":${UPLOAD_ID},`;

export class BrowserPipe {
  /** What the browser has as its descriptors 3 and 4. Each chunk of `messages` is one message. */
  readonly commands: Writable;
  readonly messages: Readable;

  readonly #id = newSource();
  readonly #onEnd: () => void;
  readonly #downloads = new Downloads();
  /** The beginnings of the next command and the next message. */
  readonly #unsent: Uint8Array[] = [];
  readonly #unread: Uint8Array[] = [];
  #isOpen = true;

  /** It waits until the browser has started, and throws if it does not. */
  constructor(flags: string[], onEnd: () => void) {
    const failure = host.startBrowser(
      this.#id,
      flags.map((flag) => String(flag).toWellFormed()),
    );
    if (failure !== undefined) throw Object.assign(new Error(failure), { stack: failure });
    this.#onEnd = onEnd;
    const { Readable, Writable } = library("stream");
    this.commands = new Writable({
      write: (chunk: Buffer, _encoding: string, done: () => void) => this.#send(this.#framesIn(chunk), done),
    });
    this.messages = new Readable({ read: () => this.#isOpen && watch(this.#id, () => this.#receive()) });
    watch(this.#id, () => this.#receive());
  }

  close(): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    unwatch(this.#id);
    unwatch(-this.#id);
    host.closeBrowser(this.#id);
    this.messages.push(null);
    this.#onEnd();
  }

  /** Writes as far as there is room, and goes on when there is more. */
  #send(frames: Iterator<Uint8Array>, done: () => void, rest: Uint8Array | undefined = frames.next().value): void {
    unwatch(-this.#id);
    while (rest) {
      const written: number = host.writeBrowser(this.#id, rest) ?? rest.length;
      if (written === 0) return watch(-this.#id, () => this.#send(frames, done, rest));
      rest = written < rest.length ? rest.subarray(written) : frames.next().value;
    }
    done();
  }

  *#framesIn(chunk: Buffer): Generator<Uint8Array> {
    for (const command of split(this.#unsent, chunk)) {
      const isAboutFiles = command.includes('"DOM.setFileInputFiles"') || command.includes('.setDownloadBehavior"');
      if (isAboutFiles) yield* this.#withFiles(command);
      else yield command;
    }
  }

  *#withFiles(bytes: Buffer): Generator<Uint8Array> {
    const command = parse(bytes);
    const { id, sessionId, method, params } = command;
    if (method === "Browser.setDownloadBehavior") this.#downloads.configure(params);
    if (method !== "DOM.setFileInputFiles") return yield bytes;
    try {
      const files: number[] = [];
      for (const path of params.files) {
        const pieces = upload(path);
        let step = pieces.next();
        for (; !step.done; step = pieces.next()) yield frame(step.value);
        files.push(step.value);
      }
      yield frame({ ...command, params: { ...params, files } });
    } catch (error) {
      this.messages.push(frame({ id, sessionId, error: { code: -32000, message: (error as Error).message } }));
    }
  }

  #receive(): void {
    const bytes = host.readBrowser(this.#id);
    if (bytes === null) return this.close();
    for (const message of split(this.#unread, asBuffer(bytes))) {
      const start = message.toString("latin1", 0, DOWNLOADED.length);
      if (start === DOWNLOADED) this.#downloads.receive(parse(message).params);
      else if (this.#isOpen && !start.startsWith(UPLOAD_REFUSED)) this.messages.push(this.#truthful(message));
    }
    if (this.messages.readableLength >= this.messages.readableHighWaterMark) unwatch(this.#id);
  }

  /** The browser has finished a download that we have then failed to save. */
  #truthful(message: Buffer): Buffer {
    const { failed } = this.#downloads;
    if (failed.size === 0 || !message.includes('.downloadProgress"')) return message;
    const event = parse(message);
    return failed.has(event.params?.guid)
      ? frame({ ...event, params: { ...event.params, state: "canceled" } })
      : message;
  }
}

/** The whole messages that `chunk` completes, each with its NUL. What is left over stays in `partial`. */
function split(partial: Uint8Array[], chunk: Buffer): Buffer[] {
  const whole: Buffer[] = [];
  let start = 0;
  for (let end = chunk.indexOf(0) + 1; end > 0; start = end, end = chunk.indexOf(0, start) + 1) {
    const last = chunk.subarray(start, end);
    whole.push(partial.length > 0 ? asBuffer(concatenate([...partial.splice(0), last])) : last);
  }
  if (start < chunk.length) partial.push(chunk.subarray(start));
  return whole;
}

function parse(message: Buffer): any {
  return JSON.parse(message.toString("utf8", 0, message.length - 1));
}

function frame(message: object): Buffer {
  return Buffer.from(`${JSON.stringify(message)}\0`);
}
