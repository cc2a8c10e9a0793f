// The native half of the borrowed console. It writes here only if `process` has no streams.

import { host } from "../host.ts";

const writer = (fd: number) => (line: string): boolean => host.writeOutput(fd, `${line}\n`.toWellFormed());

export const [println, debug, info] = [writer(1), writer(1), writer(1)];
export const [trace, warn, error] = [writer(2), writer(2), writer(2)];
export const is_logging_enabled = (): boolean => false;
export const timestamp = (): number => host.now();
