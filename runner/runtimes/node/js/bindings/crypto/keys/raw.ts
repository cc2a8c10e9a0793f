// Keys as plain bytes: a point, a scalar or a seed.

import { padTo } from "../bytes.ts";
import { assembleCurveKey, convertPoint, type Curve, curveOf, loadCurve, requireCurveName } from "../curves.ts";
import { fail } from "../errors.ts";
import { native, type NativeKey, type Output, Selection } from "../native.ts";
import {
  type AsymmetricKey,
  asymmetricKey,
  Format,
  KeyType,
  RAW_ALGORITHMS,
  rawPrivateFormat,
  STRUCTURED_ALGORITHMS,
} from "./key.ts";

export type RawFormat = Format.RawPublic | Format.RawPrivate | Format.RawSeed;

/** OpenSSL's name for each, and Node's. */
const PARTS = {
  [Format.RawPublic]: { name: "pub", description: "public key" },
  [Format.RawPrivate]: { name: "priv", description: "private key" },
  [Format.RawSeed]: { name: "seed", description: "seed" },
};

export function isRawFormat(format: unknown): format is RawFormat {
  return format === Format.RawPublic || format === Format.RawPrivate || format === Format.RawSeed;
}

export function readRaw(
  bytes: Uint8Array,
  format: RawFormat,
  givenAlgorithm: string,
  curveName: string,
): AsymmetricKey {
  const algorithm = RAW_ALGORITHMS.has(givenAlgorithm.toLowerCase()) ? givenAlgorithm.toLowerCase() : givenAlgorithm;
  if (algorithm !== "ec" && !RAW_ALGORITHMS.has(algorithm) && !STRUCTURED_ALGORITHMS.includes(algorithm)) {
    fail("ERR_INVALID_ARG_VALUE", `Invalid asymmetricKeyType: ${algorithm}`);
  }
  checkFormat(algorithm, format);
  const handle =
    algorithm === "ec"
      ? readOnCurve(loadCurve(requireCurveName(curveName)), format, bytes)
      : assembleRaw(algorithm, format, bytes);
  return asymmetricKey(
    format === Format.RawPublic ? KeyType.Public : KeyType.Private,
    handle ?? fail("ERR_INVALID_ARG_VALUE", "Invalid key data"),
  );
}

export function assembleRaw(algorithm: string, format: RawFormat, bytes: Uint8Array): NativeKey | undefined {
  // OpenSSL would take an empty part as one that is not given.
  if (bytes.length === 0) return undefined;
  return native().assembleKey(algorithm, Selection.KeyPair, { [PARTS[format].name]: bytes });
}

export function writeRaw(key: AsymmetricKey, format: RawFormat, pointForm?: number): Output {
  checkFormat(key.algorithm ?? "", format);
  const { name, description } = PARTS[format];
  if (key.algorithm !== "ec")
    return (
      native().keyBytes(key.handle, name) ?? fail("ERR_CRYPTO_OPERATION_FAILED", `Failed to get raw ${description}`)
    );

  const curve = curveOf(key.handle) ?? fail("ERR_CRYPTO_INCOMPATIBLE_KEY_OPTIONS");
  const part = format === Format.RawPublic ? native().keyBytes(key.handle, name) : native().keyNumber(key.handle, name);
  const bytes =
    part && (format === Format.RawPublic ? convertPoint(curve, part, pointForm) : padTo(curve.order.length, part));
  return bytes ?? fail("ERR_CRYPTO_OPERATION_FAILED", `Failed to export EC ${description}`);
}

function checkFormat(algorithm: string, format: RawFormat): void {
  const hasRawForm = algorithm === "ec" || RAW_ALGORITHMS.has(algorithm);
  if (!hasRawForm || (format !== Format.RawPublic && format !== rawPrivateFormat(algorithm)))
    fail("ERR_CRYPTO_INCOMPATIBLE_KEY_OPTIONS");
}

function readOnCurve(curve: Curve | undefined, format: RawFormat, bytes: Uint8Array): NativeKey | undefined {
  if (!curve) return undefined;
  if (format === Format.RawPublic) {
    const point = convertPoint(curve, bytes);
    return point && assembleCurveKey(curve, point);
  }
  const point = bytes.length === curve.order.length ? native().publicPoint(curve.handle, bytes) : undefined;
  return point && assembleCurveKey(curve, point, bytes);
}
