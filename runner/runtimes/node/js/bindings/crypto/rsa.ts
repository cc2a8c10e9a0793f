// Encryption with RSA.

import { asBuffer, type Bytes, toBytes } from "../../bytes.ts";
import { toOptionalBytes } from "./bytes.ts";
import constants from "./constants.ts";
import { nameDigest, requireDigestName } from "./digests.ts";
import { fail, failInOpenssl, failJob, REPORTS } from "./errors.ts";
import { defineJob } from "./jobs.ts";
import { asymmetricKeyOf, keyAt, type KeyObjectHandle } from "./keys/handle.ts";
import { KeyType } from "./keys/key.ts";
import type { KeyArguments } from "./keys/read.ts";
import { native, type Parameters } from "./native.ts";
import { Direction } from "./web_ciphers.ts";

type Arguments = [
  ...KeyArguments,
  data: Bytes,
  padding: unknown,
  oaepDigest: string | undefined,
  oaepLabel: Bytes | undefined,
];

export const publicEncrypt = (...args: Arguments) => transform("encrypt", args);
export const privateDecrypt = (...args: Arguments) => transform("decrypt", args);
export const privateEncrypt = (...args: Arguments) => transform("sign", args);
export const publicDecrypt = (...args: Arguments) => transform("recover", args);

export const RSACipherJob = defineJob(
  (
    _mode,
    direction: Direction,
    key: KeyObjectHandle,
    data: Bytes,
    _variant: unknown,
    algorithm: string,
    label?: Bytes,
  ) => {
    const parameters = oaepParameters(requireDigestName(algorithm), label);
    const operation = direction === Direction.Encrypt ? "encrypt" : "decrypt";
    return () => {
      const output = native().transform(
        operation,
        asymmetricKeyOf(key).handle,
        [constants.RSA_PKCS1_OAEP_PADDING, undefined],
        parameters,
        toBytes(data),
      );
      return (output ?? failJob("Cipher job failed")).buffer;
    };
  },
);

function transform(operation: "encrypt" | "decrypt" | "sign" | "recover", args: Arguments): Buffer {
  const key = keyAt(args, 0, KeyType.Public);
  const { 5: data, 6: padding, 7: algorithm, 8: label } = args;
  const digest = algorithm === undefined ? undefined : (nameDigest(algorithm) ?? fail("ERR_OSSL_EVP_INVALID_DIGEST"));
  // A signer would take the digest to be that of the data.
  if ((operation === "sign" || operation === "recover") && (digest || label?.byteLength))
    failInOpenssl("", [REPORTS.notSupported]);
  const output = native().transform(
    operation,
    key.handle,
    [Number(padding) | 0, undefined],
    oaepParameters(digest, label),
    toBytes(data),
  );
  return asBuffer(output ?? failInOpenssl("error:00000000:lib(0)::reason(0)"));
}

function oaepParameters(digest: string | undefined, label: Bytes | undefined): Parameters {
  return { digest, "oaep-label": label?.byteLength ? toOptionalBytes(label) : undefined };
}
