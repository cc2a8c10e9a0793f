// Generates keys.

import { type Bytes, toBytes } from "../../../bytes.ts";
import { fromBigInt, keepBits } from "../bytes.ts";
import { requireCurveName } from "../curves.ts";
import { assembleDomain, generateDomain, groupPrime, STANDARD_GENERATOR } from "../diffie_hellman.ts";
import { requireDigest } from "../digests.ts";
import { failJob } from "../errors.ts";
import { defineJob, JobMode } from "../jobs.ts";
import { native, type NativeKey, type Parameters } from "../native.ts";
import { randomBytes } from "../random.ts";
import { handleFor } from "./handle.ts";
import { asPublic, asymmetricKey, type Format, KeyType, RAW_ALGORITHMS } from "./key.ts";
import { createCryptoKey } from "./objects.ts";
import { checkCipher, writeKey } from "./write.ts";

export enum RsaVariant {
  Pkcs1,
  Pss,
  Oaep,
}

/** Node's library passes these back without looking at them, so each is OpenSSL's name. */
export const ALGORITHM_IDS = Object.fromEntries(
  [...RAW_ALGORITHMS.values()].map((name) => [`EVP_PKEY_${name.toUpperCase().replaceAll("-", "_")}`, name]),
);
export const CURVE_ENCODINGS = { OPENSSL_EC_NAMED_CURVE: "named_curve", OPENSSL_EC_EXPLICIT_CURVE: "explicit" };

/** What follows the arguments of each job for a pair. A key with no format is wanted as a handle. */
type Encodings = [
  publicFormat?: Format,
  publicEncoding?: number,
  privateFormat?: Format,
  privateEncoding?: number,
  cipher?: string | null,
  passphrase?: Bytes,
];
type WebCryptoOptions = [algorithm: object, publicUsages: number, privateUsages: number, isExtractable: boolean];

export const SecretKeyGenJob = defineJob(
  (mode, bits: number, algorithm: object, usages: number, isExtractable: boolean) => () => {
    if (mode !== JobMode.WebCrypto)
      return handleFor({ type: KeyType.Secret, bytes: randomBytes(Math.floor(bits / 8)) });
    return createCryptoKey(
      { type: KeyType.Secret, bytes: keepBits(randomBytes(Math.ceil(bits / 8)), bits) },
      algorithm,
      usages,
      isExtractable,
    );
  },
);

export const RsaKeyPairGenJob = defineJob(
  (mode, variant: RsaVariant, bits: number, exponent: number, ...rest: unknown[]) => {
    const size = { bits, e: { bigEndian: fromBigInt(BigInt(exponent)) } };
    if (variant !== RsaVariant.Pss) return pairWork(mode, rest, () => native().generateKey("RSA", size));
    const limits = pssLimits(
      rest[0] as string | undefined,
      rest[1] as string | undefined,
      rest[2] as number | undefined,
    );
    return pairWork(mode, rest.slice(3), () => native().generateKey("RSA-PSS", { ...size, ...limits }));
  },
);

export const DsaKeyPairGenJob = defineJob((mode, bits: number, divisorBits: number, ...rest: unknown[]) =>
  pairWork(mode, rest, () =>
    generateIn(native().generateDomain("DSA", { pbits: bits, qbits: divisorBits < 0 ? undefined : divisorBits })),
  ),
);

export const EcKeyPairGenJob = defineJob((mode, curve: string, encoding: string | undefined, ...rest: unknown[]) => {
  const group = requireCurveName(curve);
  return pairWork(mode, rest, () =>
    RAW_ALGORITHMS.has(group.toLowerCase())
      ? native().generateKey(group, {})
      : native().generateKey("EC", { group, encoding }),
  );
});

export const NidKeyPairGenJob = defineJob((mode, algorithm: string, ...rest: unknown[]) =>
  pairWork(mode, rest, () => native().generateKey(algorithm, {})),
);

/** A generator follows a prime or its length, but not the name of a group. */
export const DhKeyPairGenJob = defineJob((mode, source: string | number | Bytes, ...rest: unknown[]) => {
  if (typeof source === "string") {
    const prime = groupPrime(source);
    return pairWork(mode, rest, () => generateIn(assembleDomain(prime, Uint8Array.of(STANDARD_GENERATOR))));
  }
  const generator = rest[0] as number;
  const makeDomain = () =>
    typeof source === "number"
      ? generateDomain(source, generator)
      : assembleDomain(toBytes(source), fromBigInt(BigInt(generator)));
  return pairWork(mode, rest.slice(1), () => generateIn(makeDomain()));
});

function pssLimits(hash: string | undefined, maskHash: string | undefined, saltLength: number | undefined): Parameters {
  const digest = hash === undefined ? undefined : requireDigest(hash);
  const maskDigest = maskHash === undefined ? digest : requireDigest(maskHash, "MGF1 digest");
  return { digest: digest?.name, "mgf1-digest": maskDigest?.name, saltlen: saltLength ?? digest?.size };
}

function generateIn(domain: NativeKey | undefined): NativeKey | undefined {
  return domain && native().generateKeyIn(domain, {});
}

function pairWork(mode: JobMode, options: unknown[], generate: () => NativeKey | undefined): () => object {
  const generatePrivateKey = () => asymmetricKey(KeyType.Private, generate() ?? failJob("Key generation job failed"));
  if (mode === JobMode.WebCrypto) {
    const { 0: algorithm, 1: publicUsages, 2: privateUsages, 3: isExtractable } = options as WebCryptoOptions;
    return () => {
      const key = generatePrivateKey();
      return {
        publicKey: createCryptoKey(asPublic(key), algorithm, publicUsages, true),
        privateKey: createCryptoKey(key, algorithm, privateUsages, isExtractable),
      };
    };
  }

  const [publicFormat, publicEncoding, privateFormat, privateEncoding, cipher, passphrase] = options as Encodings;
  checkCipher(cipher);
  return () => {
    const key = generatePrivateKey();
    return [
      publicFormat === undefined ? handleFor(asPublic(key)) : writeKey(asPublic(key), publicFormat, publicEncoding),
      privateFormat === undefined ? handleFor(key) : writeKey(key, privateFormat, privateEncoding, cipher, passphrase),
    ];
  };
}
