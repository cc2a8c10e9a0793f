// `os` describes the sandbox, as it would a container: one processor, and the memory that the guest may use.

import { env } from "../environment.ts";
import { unsupported } from "../errors.ts";
import { HOME, host } from "../host.ts";
import { elapsed } from "../process.ts";

/** For each: the name, the address, the mask, the family, the MAC address, whether it is internal, and the scope. */
const LOOPBACK = [
  ["lo", "127.0.0.1", "255.0.0.0", "IPv4", "00:00:00:00:00:00", true, -1],
  ["lo", "::1", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff", "IPv6", "00:00:00:00:00:00", true, 0],
];

export default function os(): object {
  return {
    isBigEndian: false,
    getOSInformation: (): string[] => ["Linux", "runner", "6.0.0", "x86_64"],
    getHostname: (): string => "sandbox",
    getHomeDirectory: (): string => env.HOME || HOME,
    getUptime: (): number => elapsed() / 1000,
    getAvailableParallelism: (): number => 1,
    /** The model, the speed, and five kinds of time. */
    getCPUs: (): unknown[] => ["WebAssembly sandbox", 0, Math.round(elapsed()), 0, 0, 0, 0],
    getTotalMem: host.memoryLimit,
    getFreeMem: (): number => host.memoryLimit() - host.memorySize(),
    getInterfaceAddresses: (): unknown[] => LOOPBACK.flat(),
    getUserInfo,
    getPriority: (): number => 0,
    setPriority(): never {
      throw unsupported("to set a process's priority");
    },
    /** Libraries put it in their reports and could not bear a failure, so it stays zero and the call's result says why. */
    getLoadAvg: (): void => void unsupported("the machine's load"),
  };
}

function getUserInfo(options: { encoding?: string } | null): object {
  const spell = (text: string): string | Buffer => (options?.encoding === "buffer" ? Buffer.from(text) : text);
  const [uid, gid] = host.files.ownIds();
  return {
    __proto__: null,
    uid,
    gid,
    username: spell("guest"),
    homedir: spell(env.HOME || HOME),
    shell: spell("/bin/sh"),
  };
}
