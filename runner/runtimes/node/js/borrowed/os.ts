// The native half of the borrowed `os`. None of it tells of the real machine.

import { HOME, host } from "../host.ts";

export const arch = (): string => "x64";
export const available_parallelism = (): number => 1;
export const endianness = (): string => "LE";
export const homedir = (): string => globalThis.process?.env.HOME || HOME;
export const hostname = (): string => "sandbox";
export const machine = (): string => "x86_64";
export const platform = (): string => "linux";
export const release = (): string => "6.0.0";
export const type_ = (): string => "Linux";
export const uptime = (): number => host.now() / 1000;
export const version = (): string => "runner";
