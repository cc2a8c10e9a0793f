// Keys as JSON Web Keys.

import { concat, copyOf, fromText, padTo, toText, withoutZeros } from "../bytes.ts";
import constants from "../constants.ts";
import { assembleCurveKey, convertPoint, curveOf, loadCurve, requireCurveName } from "../curves.ts";
import { fail } from "../errors.ts";
import { native, type NativeKey, type Parameters, Selection } from "../native.ts";
import {
  type AsymmetricKey,
  asymmetricKey,
  Format,
  type Key,
  KeyType,
  OCTET_PAIRS,
  POST_QUANTUM,
  RAW_ALGORITHMS,
  rawPrivateFormat,
  type SecretKey,
} from "./key.ts";
import { assembleRaw, writeRaw } from "./raw.ts";

export type Jwk = Record<string, unknown>;

/** Each member, with OpenSSL's name for it. */
const RSA_PUBLIC = { n: "n", e: "e" };
const RSA_PRIVATE = {
  ...RSA_PUBLIC,
  d: "d",
  p: "rsa-factor1",
  q: "rsa-factor2",
  dp: "rsa-exponent1",
  dq: "rsa-exponent2",
  qi: "rsa-coefficient1",
};

const CURVES = ["prime256v1", "secp256k1", "secp384r1", "secp521r1"];

export function readSecretJwk({ k }: Jwk): SecretKey {
  if (typeof k !== "string") fail("ERR_CRYPTO_INVALID_JWK", "Invalid JWK secret key format");
  return { type: KeyType.Secret, bytes: copyOf(fromText(k, "base64")) };
}

export function readJwk(jwk: Jwk): AsymmetricKey {
  const { kty } = jwk;
  if (typeof kty !== "string") fail("ERR_CRYPTO_INVALID_JWK");
  const members = new Members(jwk, kty);
  if (kty === "RSA") return readRsa(members);
  if (kty === "EC") return readEc(members);
  if (kty === "OKP") {
    const name = members.text("crv");
    return OCTET_PAIRS.includes(name) ? readPlain(members, name, "x", "d") : members.reject();
  }
  if (kty !== "AKP") fail("ERR_CRYPTO_INVALID_JWK", `${kty} is not a supported JWK key type`);
  const { alg } = jwk;
  if (typeof alg !== "string" || !POST_QUANTUM.includes(alg))
    fail("ERR_CRYPTO_INVALID_JWK", 'Unsupported JWK AKP "alg"');
  return readPlain(members, alg, "pub", "priv");
}

/** Only Web Crypto takes a key for RSA-PSS, whose limits a JWK cannot hold. */
export function writeJwk(key: Key, target: Jwk, takesPss: boolean): Jwk {
  const members = key.type === KeyType.Secret ? { kty: "oct", k: key.bytes } : membersOf(key, takesPss);
  Object.entries(members).forEach(({ 0: name, 1: member }) => {
    if (member === undefined) return;
    const value = typeof member === "string" ? member : toText(member, "base64url");
    // Defined, so that no setter on a prototype sees the key.
    const property = { __proto__: null, value, writable: true, enumerable: true, configurable: true };
    Object.defineProperty(target, name, property);
  });
  return target;
}

class Members {
  readonly #jwk: Jwk;
  readonly #type: string;

  constructor(jwk: Jwk, type: string) {
    this.#jwk = jwk;
    this.#type = type;
  }

  text(name: string): string {
    const value = this.#jwk[name];
    return typeof value === "string" ? value : this.reject();
  }

  bytes(name: string): Uint8Array {
    return fromText(this.text(name), "base64");
  }

  optionalBytes(name: string): Uint8Array | undefined {
    return this.#jwk[name] === undefined ? undefined : this.bytes(name);
  }

  accept(handle: NativeKey | undefined, isPrivate: boolean): AsymmetricKey {
    return asymmetricKey(isPrivate ? KeyType.Private : KeyType.Public, handle ?? this.reject());
  }

  reject(): never {
    fail("ERR_CRYPTO_INVALID_JWK", `Invalid JWK ${this.#type} key`);
  }
}

function readRsa(members: Members): AsymmetricKey {
  const isPrivate = members.optionalBytes("d") !== undefined;
  const parts: Parameters = {};
  Object.entries(isPrivate ? RSA_PRIVATE : RSA_PUBLIC).forEach(({ 0: member, 1: part }) => {
    parts[part] = { bigEndian: members.bytes(member) };
  });
  return members.accept(
    native().assembleKey("RSA", isPrivate ? Selection.KeyPair : Selection.PublicKey, parts),
    isPrivate,
  );
}

function readEc(members: Members): AsymmetricKey {
  const curve = loadCurve(requireCurveName(members.text("crv"))) ?? members.reject();
  const coordinate = (name: string) => padTo(curve.coordinateLength, withoutZeros(members.bytes(name)));
  const point = convertPoint(
    curve,
    concat([[constants.POINT_CONVERSION_UNCOMPRESSED], coordinate("x"), coordinate("y")]),
  );
  const scalar = members.optionalBytes("d");
  return members.accept(point && assembleCurveKey(curve, point, scalar), scalar !== undefined);
}

function readPlain(members: Members, name: string, publicMember: string, privateMember: string): AsymmetricKey {
  const publicKey = members.bytes(publicMember);
  const privateKey = members.optionalBytes(privateMember);
  const format = privateKey ? rawPrivateFormat(name.toLowerCase()) : Format.RawPublic;
  return members.accept(assembleRaw(name, format, privateKey ?? publicKey), privateKey !== undefined);
}

/** In the order in which Node.js has them. */
function membersOf(key: AsymmetricKey, takesPss: boolean): Record<string, string | Uint8Array | undefined> {
  const { algorithm = "", handle } = key;
  const isPrivate = key.type === KeyType.Private;
  if (algorithm === "rsa" || (algorithm === "rsa-pss" && takesPss)) {
    const number = (part: string) =>
      native().keyNumber(handle, part) ?? fail("ERR_CRYPTO_OPERATION_FAILED", "Failed to export RSA private key");
    const numbers = Object.entries(isPrivate ? RSA_PRIVATE : RSA_PUBLIC).map(({ 0: member, 1: part }) => [
      member,
      number(part),
    ]);
    return { kty: "RSA", ...Object.fromEntries(numbers) };
  }
  if (algorithm === "ec") return curveMembersOf(key);

  const name = RAW_ALGORITHMS.get(algorithm) ?? fail("ERR_CRYPTO_JWK_UNSUPPORTED_KEY_TYPE");
  const format = rawPrivateFormat(algorithm);
  if (isPrivate && format === Format.RawSeed && !native().keyBytes(handle, "seed"))
    fail("ERR_CRYPTO_OPERATION_FAILED", "key does not have an available seed");
  const privateKey = isPrivate ? writeRaw(key, format) : undefined;
  const publicKey = writeRaw(key, Format.RawPublic);
  return OCTET_PAIRS.includes(name)
    ? { crv: name, d: privateKey, x: publicKey, kty: "OKP" }
    : { priv: privateKey, kty: "AKP", alg: name, pub: publicKey };
}

function curveMembersOf(key: AsymmetricKey): Record<string, string | Uint8Array | undefined> {
  const curve = curveOf(key.handle) ?? fail("ERR_CRYPTO_INVALID_JWK", "Invalid JWK EC key");
  if (!CURVES.includes(curve.name))
    fail("ERR_CRYPTO_JWK_UNSUPPORTED_CURVE", `Unsupported JWK EC curve: ${curve.name}.`);
  const point = writeRaw(key, Format.RawPublic);
  const split = 1 + curve.coordinateLength;
  if (point.length < split) fail("ERR_CRYPTO_OPERATION_FAILED", "Failed to get elliptic-curve point coordinates");
  const d = key.type === KeyType.Private ? writeRaw(key, Format.RawPrivate) : undefined;
  return { kty: "EC", x: point.subarray(1, split), y: point.subarray(split), crv: curve.nistName ?? curve.name, d };
}
