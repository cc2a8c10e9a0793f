// Signing and verifying, of a stream or of a whole message.

import { asBuffer, type Bytes, toBytes } from "../../bytes.ts";
import { decode, NO_BYTES } from "./bytes.ts";
import constants from "./constants.ts";
import { type Digest, findDigest, finishHash, nameDigest, requireDigestName, startHash } from "./digests.ts";
import { fail, failInOpenssl, failJob } from "./errors.ts";
import { defineJob, JobMode } from "./jobs.ts";
import { keyAt } from "./keys/handle.ts";
import { type AsymmetricKey, isRsa, KeyType } from "./keys/key.ts";
import type { KeyArguments } from "./keys/read.ts";
import { native, type NativeHash, type Output, type Padding, type Parameters } from "./native.ts";
import { fromDer, hasSmallOrderPoint, type SignatureEncoding, toDer } from "./signature_formats.ts";

export enum SignMode {
  Sign,
  Verify,
}

const MAX_CONTEXT_LENGTH = 255;

type Options = [padding: number | undefined, saltLength: number | undefined, encoding: SignatureEncoding];

class SignBase {
  #state: { digest: Digest; hash: NativeHash } | undefined;

  init(algorithm: string): void {
    if (nameDigest(algorithm) === undefined) fail("ERR_CRYPTO_INVALID_DIGEST");
    const digest = findDigest(algorithm) ?? failSigning("EVP_SignInit_ex failed");
    this.#state = { digest, hash: startHash(digest) };
  }

  update(data: string | Bytes, encoding: unknown): void {
    if (!native().updateHash(this.#started().hash, decode(data, encoding))) failSigning("EVP_SignUpdate failed");
  }

  protected finish(key: AsymmetricKey): { parameters: Parameters; value: Output } {
    if (signsWholeMessages(key)) fail("ERR_CRYPTO_UNSUPPORTED_OPERATION");
    const { digest, hash } = this.#started();
    this.#state = undefined;
    return { parameters: { digest: digest.name }, value: finishHash(digest, hash) };
  }

  #started(): { digest: Digest; hash: NativeHash } {
    return this.#state ?? fail("ERR_CRYPTO_INVALID_STATE", "Not initialised");
  }
}

export class Sign extends SignBase {
  sign(...args: [...KeyArguments, ...Options]): Buffer {
    const key = keyAt(args, 0, KeyType.Private);
    const { 5: padding, 6: saltLength, 7: encoding } = args;
    const { parameters, value } = this.finish(key);
    const signature = native().transform("sign", key.handle, paddingFor(key, padding, saltLength), parameters, value);
    return asBuffer(fromDer(key, encoding, signature ?? failSigning("PEM_read_bio_PrivateKey failed")));
  }
}

export class Verify extends SignBase {
  verify(...args: [...KeyArguments, signature: Bytes, ...Options]): boolean {
    const key = keyAt(args, 0, KeyType.Public);
    const { 5: given, 6: padding, 7: saltLength, 8: encoding } = args;
    const signature =
      toDer(key, encoding, toBytes(given)) ?? fail("ERR_CRYPTO_OPERATION_FAILED", "Malformed signature");
    const { parameters, value } = this.finish(key);
    return (
      native().verifyDigest(key.handle, paddingFor(key, padding, saltLength), parameters, value, signature) ??
      failSigning("PEM_read_bio_PUBKEY failed")
    );
  }
}

type JobArguments = [
  ...KeyArguments,
  message: Bytes,
  algorithm: string | null | undefined,
  saltLength: number | undefined,
  padding: number | undefined,
  encoding: SignatureEncoding | undefined,
  context: Bytes | undefined,
  signature: Bytes | undefined,
];

export const SignJob = defineJob((mode, signMode: SignMode, ...args: JobArguments) => {
  const key = keyAt(args, 0, signMode === SignMode.Sign ? KeyType.Private : KeyType.Public);
  const {
    5: message,
    6: algorithm,
    7: saltLength,
    8: paddingMode,
    9: encoding,
    10: context = NO_BYTES,
    11: given,
  } = args;
  const digest = algorithm == null ? undefined : requireDigestName(algorithm);
  if (context.byteLength > MAX_CONTEXT_LENGTH)
    fail("ERR_OUT_OF_RANGE", `context string must be at most ${MAX_CONTEXT_LENGTH} bytes`);
  const padding = paddingFor(key, paddingMode !== undefined && paddingMode >= 0 ? paddingMode : undefined, saltLength);
  const failWork = (problem: string) => (mode === JobMode.Sync ? failSigning(problem) : failJob());

  return () => {
    const hasContext = context.byteLength > 0;
    if (hasContext && !signsWholeMessages(key)) {
      if (mode === JobMode.Sync) fail("ERR_CRYPTO_OPERATION_FAILED", "Context parameter is unsupported");
      throw new Error("Deriving bits failed");
    }
    const parameters = hasContext
      ? { instance: key.algorithm === "ed25519" ? "Ed25519ctx" : undefined, "context-string": toBytes(context) }
      : {};
    const usedDigest = hasContext ? undefined : digest;
    if (signMode === SignMode.Sign) {
      const signature = native().signMessage(key.handle, usedDigest, padding, parameters, toBytes(message));
      return fromDer(key, encoding, signature ?? failWork("PEM_read_bio_PrivateKey failed")).buffer;
    }
    const signature = toDer(key, encoding, toBytes(given!)) ?? NO_BYTES;
    const isValid =
      native().verifyMessage(key.handle, usedDigest, padding, parameters, toBytes(message), signature) ??
      failWork("EVP_SignInit_ex failed");
    return isValid && !hasSmallOrderPoint(key, signature);
  };
});

/** Such a key cannot sign a digest, and can take a context. */
function signsWholeMessages({ algorithm = "" }: AsymmetricKey): boolean {
  return algorithm.startsWith("ed") || algorithm.includes("-dsa-");
}

function paddingFor(key: AsymmetricKey, given: number | undefined, saltLength: number | undefined): Padding {
  if (!isRsa(key)) return undefined;
  const mode = given ?? (key.algorithm === "rsa-pss" ? constants.RSA_PKCS1_PSS_PADDING : constants.RSA_PKCS1_PADDING);
  return [mode, mode === constants.RSA_PKCS1_PSS_PADDING ? saltLength : undefined];
}

function failSigning(problem: string): never {
  const reports = native().takeErrors();
  return reports.length > 0 ? failInOpenssl(problem, reports) : fail("ERR_CRYPTO_OPERATION_FAILED", problem);
}
