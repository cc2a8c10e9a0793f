// Random bytes and primes.

import { type Bytes, toBytes } from "../../bytes.ts";
import { bitLength, toOptionalBytes, toBigInt, withoutZeros } from "./bytes.ts";
import { fail, failInOpenssl, failJob, REPORTS } from "./errors.ts";
import { defineJob } from "./jobs.ts";
import { native, type Output } from "./native.ts";

/** OpenSSL's limit, in bytes. */
const MAX_NUMBER_LENGTH = 2 ** 26 - 8;

export function randomBytes(length: number): Output {
  const bytes = new Uint8Array(length);
  native().fillRandom(bytes);
  return bytes;
}

export const RandomBytesJob = defineJob((_mode, target: Bytes, offset: number, size: number) => () => {
  const bytes = toBytes(target);
  native().fillRandom(size === bytes.length ? bytes : bytes.subarray(offset, offset + size));
});

export const RandomPrimeJob = defineJob((_mode, bits: number, isSafe: boolean, add?: Bytes, rem?: Bytes) => {
  const modulus = toOptionalBytes(add);
  const remainder = toOptionalBytes(rem);
  // With either of these, OpenSSL would search for ever.
  if (modulus && bitLength(modulus) > bits) fail("ERR_OUT_OF_RANGE", "invalid options.add");
  if (modulus && remainder && toBigInt(modulus) <= toBigInt(remainder)) fail("ERR_OUT_OF_RANGE", "invalid options.rem");
  return () => (native().generatePrime(bits, isSafe, modulus, remainder) ?? failJob()).buffer;
});

export const CheckPrimeJob = defineJob((_mode, source: Bytes) => {
  const candidate = withoutZeros(toBytes(source));
  if (candidate.length > MAX_NUMBER_LENGTH) failInOpenssl("", [REPORTS.numberTooLong]);
  return () => native().isPrime(candidate) ?? failJob();
});
