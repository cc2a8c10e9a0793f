// The parts of Node's `process` that WASI can give.

import { getArguments, getEnvironment } from "wasi:cli/environment@0.2.0";
import { exit as leave } from "wasi:cli/exit@0.2.0";
import { getStderr } from "wasi:cli/stderr@0.2.0";
import { getStdout } from "wasi:cli/stdout@0.2.0";
import type { OutputStream } from "wasi:io/streams@0.2.0";

/** The most that WASI takes in one blocking write. */
const CHUNK = 4096;

export const env: Record<string, string | undefined> = {};
export const argv: string[] = ["wasi"];
export const stdout = writer(getStdout);
export const stderr = writer(getStderr);

export function exit(code = 0): void {
  leave({ tag: code === 0 ? "ok" : "err", val: undefined });
}

/** There are no signals, and no event comes. */
const on = (): unknown => process;
const process = { env, argv, stdout, stderr, exit, on, once: on, platform: "wasi", cwd: (): string => "/" };
export default process;

export function start(): void {
  Object.assign(env, Object.fromEntries(getEnvironment()));
  argv.push(...getArguments());
  Object.assign(globalThis, { process });
  // stdout is for messages alone.
  console.log = console.info = console.debug = console.error;
}

function writer(open: () => OutputStream): { write(text: string): boolean } {
  let stream: OutputStream | undefined;
  return {
    write(text) {
      const bytes = new TextEncoder().encode(text);
      stream ??= open();
      for (let at = 0; at < bytes.length; at += CHUNK) stream.blockingWriteAndFlush(bytes.slice(at, at + CHUNK));
      return true;
    },
  };
}
