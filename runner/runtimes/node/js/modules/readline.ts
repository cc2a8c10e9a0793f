// `readline`, for a stream that is not a terminal.

import { EventEmitter } from "node:events";
import { Readable, type Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import type { Callback } from "../tasks.ts";

interface Options {
  input: Readable;
  output?: Writable;
  prompt?: string;
  signal?: AbortSignal;
}

class Interface extends EventEmitter {
  readonly input: Readable;
  readonly output: Writable | undefined;
  readonly terminal = false;
  closed = false;
  readonly #decoder = new StringDecoder("utf8");
  #prompt: string;
  #unfinished = "";
  /** Whether the last character was a carriage return, which a line feed may yet belong to. */
  #followsReturn = false;
  #answer: ((line: string) => void) | undefined;

  constructor(options: Options | Readable, output?: Writable) {
    super();
    const given: Options = "input" in options ? options : { input: options, output };
    this.input = given.input;
    this.output = given.output;
    this.#prompt = given.prompt ?? "> ";
    this.input.on("data", this.#onData).on("end", this.#onEnd).on("error", this.#onError).resume();
    given.signal?.addEventListener("abort", () => this.close());
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.input.off("data", this.#onData).off("end", this.#onEnd).off("error", this.#onError);
    this.pause().emit("close");
  }

  pause(): this {
    this.input.pause();
    this.emit("pause");
    return this;
  }

  resume(): this {
    this.input.resume();
    this.emit("resume");
    return this;
  }

  question(query: string, ...rest: unknown[]): void {
    this.#answer = rest.at(-1) as Callback;
    this.output?.write(query);
  }

  setPrompt(prompt: string): void { this.#prompt = prompt; }
  getPrompt(): string { return this.#prompt; }
  prompt(): void { this.output?.write(this.#prompt); }
  write(text: string): void { this.#onData(text); }
  [Symbol.dispose](): void { this.close(); }

  [Symbol.asyncIterator](): AsyncIterator<string> {
    const lines = new Readable({ objectMode: true, read: () => this.closed || this.input.resume() });
    this.on("line", (line) => lines.push(line) || this.input.pause());
    this.on("close", () => lines.push(null)).on("error", (error) => lines.destroy(error));
    if (this.closed) lines.push(null);
    return lines[Symbol.asyncIterator]();
  }

  readonly #onData = (chunk: Uint8Array | string): void => {
    let text = typeof chunk === "string" ? chunk : this.#decoder.write(chunk);
    if (this.#followsReturn && text.startsWith("\n")) text = text.slice(1);
    this.#followsReturn = text.endsWith("\r");
    const lines = text.includes("\r") ? text.split(/\r\n?|\n/) : text.split("\n");
    lines[0] = this.#unfinished + lines[0];
    this.#unfinished = lines.pop()!;
    for (const line of lines) this.#deliver(line);
  };

  readonly #onEnd = (): void => {
    const last = this.#unfinished + this.#decoder.end();
    if (last) this.#deliver(last);
    this.close();
  };

  readonly #onError = (error: Error): void => {
    this.emit("error", error);
  };

  #deliver(line: string): void {
    const answer = this.#answer;
    this.#answer = undefined;
    if (answer) answer(line);
    else this.emit("line", line);
  }
}

class PromisesInterface extends Interface {
  override question(query: string): Promise<string> {
    return new Promise((resolve) => super.question(query, resolve));
  }
}

export function createInterface(options: Options | Readable, output?: Writable): Interface {
  return new Interface(options, output);
}

export const readlinePromises: object = {
  Interface: PromisesInterface,
  createInterface: (options: Options): Interface => new PromisesInterface(options),
};

export const readline: object = { Interface, createInterface, promises: readlinePromises };
