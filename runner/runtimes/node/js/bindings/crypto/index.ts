// `internalBinding("crypto")`, without its parts for TLS. Making it, and loading Node's modules on it, does not start OpenSSL.

import { type Bytes, toBytes } from "../../bytes.ts";
import { unsupported } from "../../errors.ts";
import { library } from "../../library.ts";
import { DHBitsJob, KEMDecapsulateJob, KEMEncapsulateJob } from "./agreement.ts";
import { CHECK_FLAGS, parseX509 } from "./certificates.ts";
import { getCipherInfo, getCiphers } from "./cipher_info.ts";
import { CipherBase } from "./ciphers.ts";
import constants from "./constants.ts";
import { ARGON2_TYPES, Argon2Job, HKDFJob, PBKDF2Job, ScryptJob } from "./derivation.ts";
import { DiffieHellman, DiffieHellmanGroup } from "./diffie_hellman.ts";
import { getHashes } from "./digests.ts";
import { ECDH, ECDHConvertKey } from "./ecdh.ts";
import { fail } from "./errors.ts";
import { Hash, HashJob, Hmac, HmacJob, oneShotDigest } from "./hashes.ts";
import { JobMode } from "./jobs.ts";
import { CShakeJob, KangarooTwelveJob, KmacJob, TurboShakeJob } from "./keccak.ts";
import {
  ALGORITHM_IDS,
  CURVE_ENCODINGS,
  DhKeyPairGenJob,
  DsaKeyPairGenJob,
  EcKeyPairGenJob,
  NidKeyPairGenJob,
  RsaKeyPairGenJob,
  RsaVariant,
  SecretKeyGenJob,
} from "./keys/generate.ts";
import { KeyObjectHandle } from "./keys/handle.ts";
import { Encoding, Format, KeyType } from "./keys/key.ts";
import {
  createCryptoKeyClass,
  createNativeKeyObjectClass,
  getCryptoKeySlots,
  getKeyObjectSlots,
} from "./keys/objects.ts";
import { native } from "./native.ts";
import { CheckPrimeJob, RandomBytesJob, RandomPrimeJob } from "./random.ts";
import { privateDecrypt, privateEncrypt, publicDecrypt, publicEncrypt, RSACipherJob } from "./rsa.ts";
import { SignatureEncoding } from "./signature_formats.ts";
import { Sign, SignJob, SignMode, Verify } from "./signatures.ts";
import { certExportChallenge, certExportPublicKey, certVerifySpkac } from "./spkac.ts";
import { AES_VARIANTS, AESCipherJob, ChaCha20Poly1305CipherJob, Direction } from "./web_ciphers.ts";

const CONSTANTS = {
  ...AES_VARIANTS,
  ...ALGORITHM_IDS,
  ...ARGON2_TYPES,
  ...CHECK_FLAGS,
  ...CURVE_ENCODINGS,
  kCryptoJobAsync: JobMode.Async,
  kCryptoJobSync: JobMode.Sync,
  kCryptoJobWebCrypto: JobMode.WebCrypto,
  kKeyEncodingPKCS1: Encoding.Pkcs1,
  kKeyEncodingPKCS8: Encoding.Pkcs8,
  kKeyEncodingSEC1: Encoding.Sec1,
  kKeyEncodingSPKI: Encoding.Spki,
  kKeyFormatDER: Format.Der,
  kKeyFormatJWK: Format.Jwk,
  kKeyFormatPEM: Format.Pem,
  kKeyFormatRawPrivate: Format.RawPrivate,
  kKeyFormatRawPublic: Format.RawPublic,
  kKeyFormatRawSeed: Format.RawSeed,
  kKeyFormatStore: Format.Store,
  kKeyTypePrivate: KeyType.Private,
  kKeyTypePublic: KeyType.Public,
  kKeyTypeSecret: KeyType.Secret,
  kKeyVariantRSA_OAEP: RsaVariant.Oaep,
  kKeyVariantRSA_PSS: RsaVariant.Pss,
  kKeyVariantRSA_SSA_PKCS1_v1_5: RsaVariant.Pkcs1,
  kSigEncDER: SignatureEncoding.Der,
  kSigEncP1363: SignatureEncoding.P1363,
  kSignJobModeSign: SignMode.Sign,
  kSignJobModeVerify: SignMode.Verify,
  kWebCryptoCipherDecrypt: Direction.Decrypt,
  kWebCryptoCipherEncrypt: Direction.Encrypt,
  kWebCryptoKeyFormatPKCS8: Encoding.Pkcs8,
  kWebCryptoKeyFormatRaw: 0,
  kWebCryptoKeyFormatSPKI: Encoding.Spki,
  RSA_PKCS1_PSS_PADDING: constants.RSA_PKCS1_PSS_PADDING,
};

export default function createBinding(): object {
  return {
    ...CONSTANTS,
    CheckPrimeJob,
    RandomBytesJob,
    RandomPrimeJob,
    CShakeJob,
    getHashes,
    Hash,
    HashJob,
    Hmac,
    HmacJob,
    KangarooTwelveJob,
    KmacJob,
    oneShotDigest,
    TurboShakeJob,
    Argon2Job,
    HKDFJob,
    PBKDF2Job,
    ScryptJob,
    AESCipherJob,
    ChaCha20Poly1305CipherJob,
    CipherBase,
    getCipherInfo,
    getCiphers,
    createCryptoKeyClass,
    createNativeKeyObjectClass,
    getCryptoKeySlots,
    getKeyObjectSlots,
    KeyObjectHandle,
    DhKeyPairGenJob,
    DsaKeyPairGenJob,
    EcKeyPairGenJob,
    NidKeyPairGenJob,
    RsaKeyPairGenJob,
    SecretKeyGenJob,
    privateDecrypt,
    privateEncrypt,
    publicDecrypt,
    publicEncrypt,
    RSACipherJob,
    Sign,
    SignJob,
    Verify,
    DHBitsJob,
    DiffieHellman,
    DiffieHellmanGroup,
    ECDH,
    ECDHConvertKey,
    KEMDecapsulateJob,
    KEMEncapsulateJob,
    certExportChallenge,
    certExportPublicKey,
    certVerifySpkac,
    parseX509,
    getCurves: () => native().listCurves(),
    // Digests are remembered on this side, so the library's table of them stays empty.
    getCachedAliases: () => Object.create(null),
    getFipsCrypto: () => 0,
    setFipsCrypto,
    // There is no secure heap, as in Node.js without `--secure-heap`.
    secureBuffer: (length: number) => new Uint8Array(length),
    secureHeapUsed: () => 0n,
    timingSafeEqual,
  };
}

function setFipsCrypto(isEnabled: unknown): void {
  if (isEnabled) throw unsupported("OpenSSL's FIPS provider");
}

function timingSafeEqual(left: unknown, right: unknown): boolean {
  const leftBytes = requireBytes("buf1", left);
  const rightBytes = requireBytes("buf2", right);
  if (leftBytes.length !== rightBytes.length) fail("ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH");
  return native().areEqual(leftBytes, rightBytes);
}

function requireBytes(name: string, value: unknown): Uint8Array {
  if (ArrayBuffer.isView(value) || library("internal/util/types").isAnyArrayBuffer(value))
    return toBytes(value as Bytes);
  fail(
    "ERR_INVALID_ARG_TYPE",
    `The "${name}" argument must be an instance of ArrayBuffer, Buffer, TypedArray, or DataView.`,
  );
}
