// Elliptic curves, and keys that are made of their points.

import { toBigInt } from "./bytes.ts";
import constants from "./constants.ts";
import { fail } from "./errors.ts";
import { native, type NativeCurve, type NativeKey, type Output, Selection } from "./native.ts";

export interface Curve {
  handle: NativeCurve;
  name: string;
  nistName: string | undefined;
  /** In bytes. */
  coordinateLength: number;
  order: Uint8Array;
}

const loaded = new Map<string, Curve>();

/** OpenSSL's name, given that or NIST's. OpenSSL also knows the names of things that are not curves. */
export function requireCurveName(alias: string): string {
  return native().nameCurve(alias.toWellFormed())?.[0] ?? fail("ERR_CRYPTO_INVALID_CURVE");
}

/** By OpenSSL's name. */
export function loadCurve(name: string): Curve | undefined {
  if (!loaded.has(name)) {
    const found = native().loadCurve(name);
    if (!found) return undefined;
    loaded.set(name, {
      handle: found[0],
      name,
      nistName: native().nameCurve(name)?.[1],
      coordinateLength: Math.ceil(found[1] / 8),
      order: found[2],
    });
  }
  return loaded.get(name);
}

/** Returns nothing for a curve that has no name. */
export function curveOf(key: NativeKey): Curve | undefined {
  const name = native().keyText(key, "group");
  return name === undefined ? undefined : loadCurve(name);
}

/** Returns nothing unless the point is on the curve. */
export function convertPoint(
  curve: Curve,
  point: Uint8Array,
  form: number = constants.POINT_CONVERSION_UNCOMPRESSED,
): Output | undefined {
  return native().convertPoint(curve.handle, point, form);
}

export function isPrivateKeyOf(curve: Curve, scalar: Uint8Array): boolean {
  const number = toBigInt(scalar);
  return number > 0n && number < toBigInt(curve.order);
}

export function assembleCurveKey(curve: Curve, point: Uint8Array, scalar?: Uint8Array): NativeKey | undefined {
  const parts = { group: curve.name, pub: point, priv: scalar && { bigEndian: scalar } };
  return native().assembleKey("EC", scalar ? Selection.KeyPair : Selection.PublicKey, parts);
}
