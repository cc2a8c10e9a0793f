// The handle of an `ECDH`.

import { asBuffer, type Bytes, toBytes } from "../../bytes.ts";
import { copyOf, withoutZeros } from "./bytes.ts";
import { assembleCurveKey, convertPoint, type Curve, isPrivateKeyOf, loadCurve, requireCurveName } from "./curves.ts";
import { fail } from "./errors.ts";
import { native } from "./native.ts";

export class ECDH {
  readonly #curve: Curve;
  #privateKey: Uint8Array | undefined;
  /** Uncompressed. */
  #publicKey: Uint8Array | undefined;
  /** The public key that goes with the private one. A script can set another. */
  #ownPublicKey: Uint8Array | undefined;

  constructor(name: string) {
    this.#curve = requireCurve(name, "Failed to create key using named curve");
  }

  generateKeys(): void {
    const key = native().generateKey("EC", { group: this.#curve.name }) ?? failOperation("Failed to generate key");
    this.#privateKey = native().keyNumber(key, "priv");
    this.#ownPublicKey = native().keyBytes(key, "pub");
    this.#publicKey = this.#ownPublicKey;
  }

  /** Node's library takes a string to mean that their key is not valid. */
  computeSecret(theirs: Bytes): Buffer | string {
    const point = this.#publicKey;
    if (!point || (this.#ownPublicKey && !native().areEqual(point, this.#ownPublicKey)))
      fail("ERR_CRYPTO_INVALID_KEYPAIR");
    const theirPoint = convertPoint(this.#curve, toBytes(theirs));
    if (!theirPoint) return "ERR_CRYPTO_ECDH_INVALID_PUBLIC_KEY";

    const ourKey = this.#privateKey && assembleCurveKey(this.#curve, point, this.#privateKey);
    const theirKey = assembleCurveKey(this.#curve, theirPoint);
    return asBuffer(
      (ourKey && theirKey && native().agree(ourKey, theirKey, {})) ?? failOperation("Failed to compute ECDH key"),
    );
  }

  getPublicKey(form: number): Buffer {
    return asBuffer(
      (this.#publicKey && convertPoint(this.#curve, this.#publicKey, form)) ??
        failOperation("Failed to get ECDH public key"),
    );
  }

  getPrivateKey(): Buffer {
    return asBuffer(copyOf(this.#privateKey ?? failOperation("Failed to get ECDH private key")));
  }

  setPublicKey(point: Bytes): void {
    this.#publicKey =
      convertPoint(this.#curve, toBytes(point)) ?? failOperation("Failed to convert Buffer to EC_POINT");
  }

  setPrivateKey(source: Bytes): void {
    const scalar = withoutZeros(toBytes(source));
    if (!isPrivateKeyOf(this.#curve, scalar))
      fail("ERR_CRYPTO_INVALID_KEYTYPE", "Private key is not valid for specified curve.");
    this.#ownPublicKey =
      native().publicPoint(this.#curve.handle, scalar) ?? failOperation("Failed to generate ECDH public key");
    this.#publicKey = this.#ownPublicKey;
    this.#privateKey = scalar;
  }
}

export function ECDHConvertKey(point: Bytes, name: string, form: number): Buffer | "" {
  if (point.byteLength === 0) return "";
  const curve = requireCurve(name, "Failed to get EC_GROUP");
  return asBuffer(convertPoint(curve, toBytes(point), form) ?? failOperation("Failed to convert Buffer to EC_POINT"));
}

/** Here, Node.js does not take NIST's names. */
function requireCurve(name: string, problem: string): Curve {
  if (requireCurveName(name) !== name) fail("ERR_CRYPTO_INVALID_CURVE");
  return loadCurve(name) ?? failOperation(problem);
}

function failOperation(message: string): never {
  fail("ERR_CRYPTO_OPERATION_FAILED", message);
}
