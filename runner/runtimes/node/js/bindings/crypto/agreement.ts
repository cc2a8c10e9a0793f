// Secrets that two keys agree on, and those that one key encapsulates.

import { asBuffer, type Bytes, toBytes } from "../../bytes.ts";
import { fail, failInOpenssl, failJob } from "./errors.ts";
import { defineJob, JobMode } from "./jobs.ts";
import { keyAt } from "./keys/handle.ts";
import { KeyType } from "./keys/key.ts";
import type { KeyArguments } from "./keys/read.ts";
import { native } from "./native.ts";

export const DHBitsJob = defineJob((mode, ...args: [...KeyArguments, ...KeyArguments]) => {
  const theirs = keyAt(args, 0, KeyType.Public);
  const ours = keyAt(args, 5, KeyType.Private);
  return () => {
    const secret = native().agree(ours.handle, theirs.handle, { pad: 1 });
    return (secret ?? (mode === JobMode.Sync ? failInOpenssl("Deriving bits failed") : failJob())).buffer;
  };
});

export const KEMEncapsulateJob = defineJob((mode, ...args: KeyArguments) => {
  const key = keyAt(args, 0, KeyType.Public);
  return () => {
    const { 0: secret, 1: sealed } = native().encapsulate(key.handle) ?? failKem(mode, "encapsulation");
    return mode === JobMode.WebCrypto
      ? { sharedKey: secret.buffer, ciphertext: sealed.buffer }
      : [asBuffer(secret), asBuffer(sealed)];
  };
});

export const KEMDecapsulateJob = defineJob((mode, ...args: [...KeyArguments, sealed: Bytes]) => {
  const key = keyAt(args, 0, KeyType.Private);
  return () => {
    const secret = native().decapsulate(key.handle, toBytes(args[5])) ?? failKem(mode, "decapsulation");
    return mode === JobMode.WebCrypto ? secret.buffer : asBuffer(secret);
  };
});

function failKem(mode: JobMode, operation: string): never {
  if (mode === JobMode.Sync) fail("ERR_CRYPTO_OPERATION_FAILED", `Failed to perform ${operation}`);
  throw new Error("Deriving bits failed");
}
