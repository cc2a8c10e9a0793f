// Web Crypto's functions on the Keccak sponge: cSHAKE and KMAC (NIST SP 800-185), TurboSHAKE and KangarooTwelve (RFC 9861).

import { type Bytes, toBytes } from "../../bytes.ts";
import { concat, fromBigInt, fromText, keepBits, NO_BYTES, toOptionalBytes, padTo } from "./bytes.ts";
import { fetchDigest, hashOf } from "./digests.ts";
import { failJob } from "./errors.ts";
import { macResult } from "./hashes.ts";
import { defineJob } from "./jobs.ts";
import { type KeyObjectHandle, secretOf } from "./keys/handle.ts";
import { native, type Output } from "./native.ts";
import type { SignMode } from "./signatures.ts";

type Strength = 128 | 256;

/** In bytes. */
const RATES = { 128: 168, 256: 136 };

/** Node.js holds to the limits of OpenSSL's KMAC, in bytes. */
const MAX_CUSTOMIZATION = 512;
const MAX_KEY = 512;
const MAX_MAC = 0x1fffff;

const CHUNK = 8192;

enum Domain {
  SingleNode = 0x07,
  Leaf = 0x0b,
  FinalNode = 0x06,
}

export const CShakeJob = defineJob(
  (_mode, algorithm: string, data: Bytes, name: Bytes | undefined, customization: Bytes | undefined, bits: number) =>
    () =>
      cShake(strengthOf(algorithm), toOptionalBytes(name), toOptionalBytes(customization), toBytes(data), bits).buffer,
);

export const KmacJob = defineJob(
  (
    _mode,
    signMode: SignMode,
    key: KeyObjectHandle,
    algorithm: string,
    customization: Bytes | undefined,
    keyBits: number,
    bits: number,
    data: Bytes,
    signature?: Bytes,
  ) =>
    () => {
      const strength = strengthOf(algorithm);
      const secret = secretOf(key);
      if (secret.length > MAX_KEY || bits > MAX_MAC * 8) failJob();
      const message = concat([padToRate(strength, [leftEncode(keyBits), secret]), toBytes(data), rightEncode(bits)]);
      return macResult(
        signMode,
        cShake(strength, fromText("KMAC", "ascii"), toOptionalBytes(customization), message, bits),
        signature,
      );
    },
);

export const TurboShakeJob = defineJob(
  (_mode, algorithm: string, domain: number, length: number, data: Bytes) => () =>
    turboShake(strengthOf(algorithm), domain, toBytes(data), length).buffer,
);

export const KangarooTwelveJob = defineJob(
  (_mode, algorithm: string, customization: Bytes | undefined, length: number, data: Bytes) => () => {
    const strength = strengthOf(algorithm);
    const custom = toOptionalBytes(customization) ?? NO_BYTES;
    const message = concat([toBytes(data), custom, lengthEncode(custom.length)]);
    if (message.length <= CHUNK) return turboShake(strength, Domain.SingleNode, message, length).buffer;

    const leaves = [];
    for (let start = CHUNK; start < message.length; start += CHUNK) {
      leaves.push(turboShake(strength, Domain.Leaf, message.subarray(start, start + CHUNK), strength / 4));
    }
    const node = concat([
      message.subarray(0, CHUNK),
      [3, 0, 0, 0, 0, 0, 0, 0],
      concat(leaves),
      lengthEncode(leaves.length),
      [0xff, 0xff],
    ]);
    return turboShake(strength, Domain.FinalNode, node, length).buffer;
  },
);

function strengthOf(algorithm: string): Strength {
  return algorithm.endsWith("128") ? 128 : 256;
}

function cShake(
  strength: Strength,
  name: Uint8Array = NO_BYTES,
  customization: Uint8Array = NO_BYTES,
  data: Uint8Array,
  bits: number,
): Output {
  if (customization.length > MAX_CUSTOMIZATION) failJob();
  // This is the sponge with cSHAKE's padding, and nothing more.
  const sponge = fetchDigest(`KECCAK-KMAC-${strength}`) ?? failJob();
  const prefix = padToRate(strength, [
    leftEncode(name.length * 8),
    name,
    leftEncode(customization.length * 8),
    customization,
  ]);
  return keepBits(hashOf(sponge, concat([prefix, data]), Math.ceil(bits / 8)), bits);
}

function turboShake(strength: Strength, domain: number, data: Uint8Array, length: number): Output {
  return native().turboShake(RATES[strength], domain, data, length) ?? failJob();
}

function padToRate(strength: Strength, parts: Uint8Array[]): Output {
  const rate = RATES[strength];
  const start = concat([leftEncode(rate), concat(parts)]);
  return concat([start, new Uint8Array((rate - (start.length % rate)) % rate)]);
}

function leftEncode(number: number): Output {
  const digits = padTo(1, fromBigInt(BigInt(number)));
  return concat([[digits.length], digits]);
}

function rightEncode(number: number): Output {
  const digits = padTo(1, fromBigInt(BigInt(number)));
  return concat([digits, [digits.length]]);
}

/** Unlike `rightEncode`, it gives zero no digit. */
function lengthEncode(number: number): Output {
  const digits = fromBigInt(BigInt(number));
  return concat([digits, [digits.length]]);
}
