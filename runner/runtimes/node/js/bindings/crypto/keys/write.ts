// Writes an asymmetric key in any of the forms that Node.js gives.

import { asBuffer, type Bytes } from "../../../bytes.ts";
import { NO_BYTES, toOptionalBytes, toText } from "../bytes.ts";
import { describeCipher } from "../cipher_info.ts";
import { toPem } from "../der.ts";
import { fail, failInOpenssl } from "../errors.ts";
import { native } from "../native.ts";
import { type Jwk, writeJwk } from "./jwk.ts";
import { type AsymmetricKey, Encoding, Format, KeyType } from "./key.ts";
import { isRawFormat, writeRaw } from "./raw.ts";

export function checkCipher(name: string | null | undefined): void {
  if (name != null && !describeCipher(name)) fail("ERR_CRYPTO_UNKNOWN_CIPHER");
}

/** For a raw point, `encoding` is its form. */
export function writeKey(
  key: AsymmetricKey,
  format: Format,
  encoding: number | undefined,
  cipher?: string | null,
  passphrase?: Bytes | null,
): string | Buffer | Jwk {
  if (format === Format.Jwk) return writeJwk(key, {}, false);
  if (isRawFormat(format)) return asBuffer(writeRaw(key, format, encoding));
  const isPem = format === Format.Pem;

  if (key.type === KeyType.Public) {
    const isPkcs1 = encoding === Encoding.Pkcs1;
    const der = native().writePublicKey(key.handle, isPkcs1 ? "pkcs1" : "spki") ?? failEncoding("public");
    return isPem ? toPem(isPkcs1 ? "RSA PUBLIC KEY" : "PUBLIC KEY", der) : asBuffer(der);
  }
  checkCipher(cipher);
  const structure = encoding === Encoding.Pkcs8 ? "pkcs8" : "traditional";
  const written =
    native().writePrivateKey(
      key.handle,
      structure,
      isPem,
      cipher?.toWellFormed(),
      toOptionalBytes(passphrase) ?? NO_BYTES,
    ) ?? failEncoding("private");
  return isPem ? toText(written, "latin1") : asBuffer(written);
}

function failEncoding(kind: string): never {
  failInOpenssl(`Failed to encode ${kind} key`, native().takeErrors().slice(0, 1));
}
