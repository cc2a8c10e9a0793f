// What a certificate's legacy object says of its key.

import { asBuffer } from "../../bytes.ts";
import { bitLength, toBigInt, toHex } from "./bytes.ts";
import { curveOf } from "./curves.ts";
import { childrenOf, type Element, readElement, Tag, writeElement } from "./der.ts";
import { asymmetricKey, isRsa, KeyType } from "./keys/key.ts";
import { native, type NativeKey } from "./native.ts";

export function describeKey(handle: NativeKey | undefined): Record<string, unknown> {
  if (!handle) return {};
  const key = asymmetricKey(KeyType.Public, handle);
  if (isRsa(key)) {
    const modulus = native().keyNumber(handle, "n")!;
    const spki = native().writePublicKey(handle, "spki")!;
    const exponent = `0x${toHex(toBigInt(native().keyNumber(handle, "e")!))}`;
    return {
      modulus: toHex(toBigInt(modulus)),
      exponent,
      pubkey: asBuffer(key.algorithm === "rsa" ? spki : relabelPssKey(spki)),
      bits: bitLength(modulus),
    };
  }
  const curve = key.algorithm === "ec" ? curveOf(handle) : undefined;
  const point = curve && native().keyBytes(handle, "pub");
  return curve && point
    ? { pubkey: asBuffer(point), bits: bitLength(curve.order), asn1Curve: curve.name, nistCurve: curve.nistName }
    : {};
}

/** Node.js labels such a key as plain RSA, and writes its limits afresh. The two identifiers differ in their last byte. */
function relabelPssKey(spki: Uint8Array): Uint8Array {
  const [algorithm, key] = childrenOf(readElement(spki));
  childrenOf(algorithm)[0].content.fill(1, -1);
  return writeElement(Tag.Sequence, [withoutNulls(algorithm), key.whole]);
}

function withoutNulls(element: Element): Uint8Array {
  if (element.tag !== Tag.Sequence && element.tag < Tag.Explicit) return element.whole;
  return writeElement(
    element.tag,
    childrenOf(element)
      .filter(({ tag }) => tag !== Tag.Null)
      .map(withoutNulls),
  );
}
