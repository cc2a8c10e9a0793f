// What is known of a file.

import { type FileType, type RawStats, Stat } from "../../host.ts";
import CONSTANTS from "../constants.json";

export function typeIn(stats: RawStats): FileType {
  return stats[Stat.Mode] & CONSTANTS.fs.S_IFMT;
}

export function isSameFile(one: RawStats, other: RawStats): boolean {
  return one[Stat.Device] === other[Stat.Device] && one[Stat.Inode] === other[Stat.Inode];
}

/** For what is no file at all. */
export function statsOfNothing(mode: number): RawStats {
  return Array<number>(Stat.Fields).fill(0).with(Stat.Mode, mode);
}

/** As Node's modules take them. */
export function forNode(stats: RawStats, isBig: boolean): ArrayLike<number | bigint> {
  return isBig ? BigInt64Array.from(stats, BigInt) : stats;
}
