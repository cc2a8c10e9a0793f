// A key's `asymmetricKeyDetails`.

import { bitLength, toBigInt } from "../bytes.ts";
import { curveOf } from "../curves.ts";
import { childrenOf, type Element, readElement, Tag } from "../der.ts";
import { native } from "../native.ts";
import { type AsymmetricKey, isRsa } from "./key.ts";

/** RFC 8017's, for what a key's limits leave out. */
const USUAL_PSS_LIMITS = { hashAlgorithm: "sha1", mgf1HashAlgorithm: "sha1", saltLength: 20 };

export function detailsOf(key: AsymmetricKey): object {
  const number = (name: string) => native().keyNumber(key.handle, name)!;
  if (isRsa(key)) {
    const limits = key.algorithm === "rsa-pss" ? pssLimitsOf(key) : {};
    return { modulusLength: bitLength(number("n")), publicExponent: number("e").buffer, ...limits };
  }
  if (key.algorithm === "dsa") return { modulusLength: bitLength(number("p")), divisorLength: bitLength(number("q")) };
  const curve = key.algorithm === "ec" ? curveOf(key.handle) : undefined;
  return curve ? { namedCurve: curve.name } : {};
}

/** From the key's DER, since OpenSSL's parameters do not tell the usual limits from none. */
function pssLimitsOf(key: AsymmetricKey): object {
  const der = native().writePublicKey(key.handle, "spki");
  const parameters = der && childrenOf(childrenOf(readElement(der))[0])[1];
  if (parameters?.tag !== Tag.Sequence) return {};

  const limits = { ...USUAL_PSS_LIMITS };
  for (const field of childrenOf(parameters)) {
    const value = readElement(field.content);
    if (field.tag === Tag.Explicit) limits.hashAlgorithm = algorithmName(value);
    if (field.tag === Tag.Explicit + 1) limits.mgf1HashAlgorithm = algorithmName(childrenOf(value)[1]);
    if (field.tag === Tag.Explicit + 2) limits.saltLength = Number(toBigInt(value.content));
  }
  return limits;
}

function algorithmName(algorithm: Element): string {
  const [dotted, , longName] = native().nameIdentifier(childrenOf(algorithm)[0].whole)!;
  return longName ?? dotted;
}
