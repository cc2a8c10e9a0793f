// PBKDF2, scrypt, HKDF and Argon2.

import { type Bytes, toBytes } from "../../bytes.ts";
import { hmacOf, requireDigest, requireDigestName } from "./digests.ts";
import { fail, failJob } from "./errors.ts";
import { defineJob } from "./jobs.ts";
import { type KeyObjectHandle, secretOf } from "./keys/handle.ts";
import { native, type Parameters } from "./native.ts";

export const ARGON2_TYPES = { kTypeArgon2d: "ARGON2D", kTypeArgon2i: "ARGON2I", kTypeArgon2id: "ARGON2ID" };

const MAX_HKDF_BLOCKS = 255;

type Secret = KeyObjectHandle | Bytes;

export const PBKDF2Job = defineJob(
  (_mode, password: Secret, salt: Bytes, iterations: number, length: number, algorithm: string) => {
    const digest = requireDigestName(algorithm);
    // `pkcs5` lifts NIST's lower limits on the salt, the iterations and the length.
    return () =>
      derive("PBKDF2", { pass: secretOf(password), salt: toBytes(salt), iter: iterations, digest, pkcs5: 1 }, length);
  },
);

export const ScryptJob = defineJob(
  (_mode, password: Bytes, salt: Bytes, n: number, r: number, p: number, maxMemory: number, length: number) => {
    if (!native().checkScrypt(n, r, p, maxMemory)) {
      const reason = native().takeErrors().at(-1)?.[0];
      fail("ERR_CRYPTO_INVALID_SCRYPT_PARAMS", reason && `Invalid scrypt params: ${reason}`);
    }
    if (length === 0) return () => new ArrayBuffer(0);
    return () =>
      derive("SCRYPT", { pass: toBytes(password), salt: toBytes(salt), n, r, p, maxmem_bytes: maxMemory }, length);
  },
);

export const HKDFJob = defineJob(
  (_mode, algorithm: string, secret: Secret, salt: Bytes, info: Bytes, length: number) => {
    const digest = requireDigest(algorithm);
    if (length > MAX_HKDF_BLOCKS * (digest.isExtendable ? 0 : digest.size)) fail("ERR_CRYPTO_INVALID_KEYLEN");
    return () => {
      // OpenSSL's own first step refuses an empty secret.
      const key = hmacOf(digest.name, toBytes(salt), secretOf(secret)) ?? failJob();
      return derive("HKDF", { mode: "EXPAND_ONLY", digest: digest.name, key, info: toBytes(info) }, length);
    };
  },
);

export const Argon2Job = defineJob(
  (
    _mode,
    password: Secret,
    salt: Bytes,
    lanes: number,
    length: number,
    memory: number,
    passes: number,
    secret: Bytes,
    associated: Bytes,
    type: string,
  ) =>
    () => {
      const unlessEmpty = (source: Bytes) => (source.byteLength > 0 ? toBytes(source) : undefined);
      const inputs = {
        pass: secretOf(password),
        salt: toBytes(salt),
        secret: unlessEmpty(secret),
        ad: unlessEmpty(associated),
      };
      // The lanes decide the result. One thread computes them in turn.
      return derive(type, { ...inputs, threads: 1, lanes, memcost: memory, iter: passes }, length);
    },
);

function derive(name: string, parameters: Parameters, length: number): ArrayBuffer {
  if (length === 0) throw new Error("Deriving bits failed");
  return (native().derive(name, parameters, length) ?? failJob()).buffer;
}
