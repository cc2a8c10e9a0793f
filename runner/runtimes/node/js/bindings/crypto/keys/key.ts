// What a key is here, and the numbers by which Node's library names its forms.

import { native, type NativeKey } from "../native.ts";

export enum KeyType {
  Secret,
  Public,
  Private,
}

export enum Format {
  Der,
  Pem,
  Jwk,
  RawPublic,
  RawPrivate,
  RawSeed,
  Store,
}

/** Node's library also passes Web Crypto's formats as these, so PKCS #8 and SPKI must keep their numbers. */
export enum Encoding {
  Pkcs1,
  Pkcs8,
  Spki,
  Sec1,
}

export interface SecretKey {
  type: KeyType.Secret;
  bytes: Uint8Array;
}

export interface AsymmetricKey {
  /** A public key may share its handle with the private one. */
  type: KeyType.Public | KeyType.Private;
  handle: NativeKey;
  /** Its `asymmetricKeyType`, if Node.js has one for it. */
  algorithm: string | undefined;
}

export type Key = SecretKey | AsymmetricKey;

/** Each list spells its algorithms as a JWK does. OpenSSL takes those names too. */
export const OCTET_PAIRS = ["Ed25519", "Ed448", "X25519", "X448"];
const SEEDED = ["ML-DSA-44", "ML-DSA-65", "ML-DSA-87", "ML-KEM-512", "ML-KEM-768", "ML-KEM-1024"];
const HASH_BASED = ["SHA2", "SHAKE"].flatMap((hash) =>
  ["128f", "128s", "192f", "192s", "256f", "256s"].map((size) => `SLH-DSA-${hash}-${size}`),
);
export const POST_QUANTUM = [...SEEDED, ...HASH_BASED];

/** The algorithms whose keys are plain bytes, by their `asymmetricKeyType`. */
export const RAW_ALGORITHMS = new Map([...OCTET_PAIRS, ...POST_QUANTUM].map((name) => [name.toLowerCase(), name]));
export const STRUCTURED_ALGORITHMS = ["rsa", "rsa-pss", "dsa", "dh"];

export function asymmetricKey(type: AsymmetricKey["type"], handle: NativeKey): AsymmetricKey {
  const name = native().keyAlgorithm(handle)?.toLowerCase() ?? "";
  const isKnown = name === "ec" || STRUCTURED_ALGORITHMS.includes(name) || RAW_ALGORITHMS.has(name);
  return { type, handle, algorithm: isKnown ? name : undefined };
}

export function asPublic(key: AsymmetricKey): AsymmetricKey {
  return { ...key, type: KeyType.Public };
}

export function isRsa(key: AsymmetricKey): boolean {
  return key.algorithm === "rsa" || key.algorithm === "rsa-pss";
}

/** The form of the private key of one of `RAW_ALGORITHMS`. */
export function rawPrivateFormat(algorithm: string): Format.RawSeed | Format.RawPrivate {
  return algorithm.startsWith("ml-") ? Format.RawSeed : Format.RawPrivate;
}
