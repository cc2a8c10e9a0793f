// The two encodings of a DSA or ECDSA signature, and the points that an EdDSA signature may not have.

import { concat, copyOf, padTo, toBigInt, withoutZeros } from "./bytes.ts";
import { childrenOf, readElement, Tag, writeElement, writeUnsigned } from "./der.ts";
import type { AsymmetricKey } from "./keys/key.ts";
import { native, type Output } from "./native.ts";

export enum SignatureEncoding {
  Der,
  /** The two numbers side by side, each as long as the group's order. */
  P1363,
}

const ED25519_PRIME = 2n ** 255n - 19n;
const ED448_PRIME = 2n ** 448n - 2n ** 224n - 1n;
const ED25519_ORDER_8_Y = 0x7a03ac9277fdc74ec6cc392cfa53202a0f67100d760b3cba4fd84d3d706a17c7n;

export function fromDer(key: AsymmetricKey, encoding: SignatureEncoding | undefined, der: Output): Output {
  const length = numberLength(key, encoding);
  if (length === undefined) return der;
  return concat(childrenOf(readElement(der)).map((number) => padTo(length, withoutZeros(number.content))));
}

/** Returns nothing if it is of the wrong length. */
export function toDer(
  key: AsymmetricKey,
  encoding: SignatureEncoding | undefined,
  signature: Uint8Array,
): Uint8Array | undefined {
  const length = numberLength(key, encoding);
  if (length === undefined) return signature;
  if (signature.length !== 2 * length) return undefined;
  return writeElement(Tag.Sequence, [
    writeUnsigned(signature.subarray(0, length)),
    writeUnsigned(signature.subarray(length)),
  ]);
}

/** With such a point as the key, one signature is good for many messages. OpenSSL accepts them, and Node.js does not. */
export function hasSmallOrderPoint(key: AsymmetricKey, signature: Uint8Array): boolean {
  if (key.algorithm !== "ed25519" && key.algorithm !== "ed448") return false;
  const prime = key.algorithm === "ed25519" ? ED25519_PRIME : ED448_PRIME;
  const smallYs =
    key.algorithm === "ed25519"
      ? [0n, 1n, prime - 1n, ED25519_ORDER_8_Y, prime - ED25519_ORDER_8_Y]
      : [0n, 1n, prime - 1n];
  const isSmall = (point: Uint8Array) => {
    const y = copyOf(point).reverse();
    // The top bit is the sign of x.
    y[0] &= 0x7f;
    return smallYs.includes(toBigInt(y) % prime);
  };
  return isSmall(signature.subarray(0, signature.length / 2)) || isSmall(native().keyBytes(key.handle, "pub")!);
}

/** Returns nothing if the signature is to stay as OpenSSL has it. */
function numberLength(key: AsymmetricKey, encoding: SignatureEncoding | undefined): number | undefined {
  if (encoding !== SignatureEncoding.P1363) return undefined;
  if (key.algorithm === "dsa") return native().keyNumber(key.handle, "q")?.length;
  return key.algorithm === "ec" ? native().keyNumber(key.handle, "order")?.length : undefined;
}
