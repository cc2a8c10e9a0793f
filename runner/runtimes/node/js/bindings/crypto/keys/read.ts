// Reads an asymmetric key from any of the forms that Node.js takes.

import { type Bytes, toBytes } from "../../../bytes.ts";
import { library } from "../../../library.ts";
import { toOptionalBytes } from "../bytes.ts";
import { Tag } from "../der.ts";
import { fail, failInOpenssl, failWithWholeStack, REPORTS } from "../errors.ts";
import { native, type NativeKey, type Report } from "../native.ts";
import { type Jwk, readJwk } from "./jwk.ts";
import { type AsymmetricKey, asymmetricKey, Encoding, Format, KeyType } from "./key.ts";
import { isRawFormat, readRaw } from "./raw.ts";

/** How Node's library passes a key. For a raw one, `encoding` is its algorithm. */
export type KeyArguments = [
  data: object,
  format: Format | null | undefined,
  encoding: Encoding | string | null | undefined,
  passphrase: Bytes | null | undefined,
  curve: string | null | undefined,
];

/** Where a public key is wanted, a private one will do. */
export function readKey(args: KeyArguments, wanted: AsymmetricKey["type"]): AsymmetricKey {
  const { 0: data, 1: format, 2: encoding, 4: curve } = args;
  const passphrase = toOptionalBytes(args[3]);
  if (format === Format.Jwk) return readJwk(data as Jwk);
  if (format === Format.Store) return readStored((data as { uri: string }).uri, passphrase);
  const bytes = toBytes(data as Bytes);
  if (isRawFormat(format)) return readRaw(bytes, format, String(encoding), curve ?? "");

  const reports: Report[] = [];
  if (wanted === KeyType.Public) {
    const handle = format === Format.Pem ? findPublicPem(bytes, reports) : readPublicDer(bytes, encoding as Encoding);
    if (handle) return asymmetricKey(KeyType.Public, handle);
  }
  const handle = native().readPrivateKey(
    format === Format.Pem ? "pem" : privateDerFormat(bytes, encoding as Encoding),
    bytes,
    passphrase,
  );
  if (handle) return asymmetricKey(KeyType.Private, handle);
  reports.push(...native().takeErrors());
  if (!passphrase && reports[0]?.[3] === "bad password read") fail("ERR_MISSING_PASSPHRASE");
  failWithWholeStack("Failed to read private key", reports);
}

/** If it finds one that it cannot read, it adds the reasons to `reports`. */
function findPublicPem(text: Uint8Array, reports: Report[]): NativeKey | undefined {
  const find = (label: string, read: (der: Uint8Array) => NativeKey | undefined) => {
    const der = native().findPem(text, label);
    const handle = der && read(der);
    if (der && !handle) reports.push(...native().takeErrors());
    return handle;
  };
  return (
    find("PUBLIC KEY", (der) => native().readPublicKey("spki", der)) ??
    find("RSA PUBLIC KEY", (der) => native().readPublicKey("pkcs1", der)) ??
    find("CERTIFICATE", (der) => {
      const certificate = native().readCertificate(der);
      return certificate && native().certificateKey(certificate);
    })
  );
}

/** Returns nothing if it is a private key. */
function readPublicDer(der: Uint8Array, encoding: Encoding): NativeKey | undefined {
  const start = sequenceContent(der);
  // A private key starts with a version of 0 or 1, and a public one with its modulus.
  const hasVersion = start?.[0] === Tag.Integer && start[1] === 1 && start[2] <= 1;
  if (encoding !== Encoding.Spki && (encoding !== Encoding.Pkcs1 || hasVersion)) return undefined;
  const handle = native().readPublicKey(encoding === Encoding.Spki ? "spki" : "pkcs1", der);
  if (handle) return handle;
  const problem = "Failed to read asymmetric key";
  failInOpenssl(problem, [[problem, 0, undefined, undefined], ...native().takeErrors()]);
}

function privateDerFormat(der: Uint8Array, encoding: Encoding): "traditional" | "pkcs8" | "encrypted pkcs8" {
  if (encoding !== Encoding.Pkcs8) return "traditional";
  // A key in the clear starts with a version, and one that is encrypted with its cipher.
  const start = sequenceContent(der);
  return start?.length && start[0] !== Tag.Integer ? "encrypted pkcs8" : "pkcs8";
}

/** Node's library has turned a `file:` URL into its path. Any other needs a provider that Node.js does not come with. */
function readStored(location: string, passphrase: Uint8Array | undefined): AsymmetricKey {
  if (!location.startsWith("/")) failInOpenssl("", [REPORTS.unknownStore]);
  const data = readKeyFile(location);
  const derFormat = privateDerFormat(data, Encoding.Pkcs8) === "pkcs8" ? "traditional" : "encrypted pkcs8";
  const handle = native().readPrivateKey(data[0] === Tag.Sequence ? derFormat : "pem", data, passphrase);
  if (handle) return asymmetricKey(KeyType.Private, handle);
  const reports = native().takeErrors();
  const isAbout = (pattern: RegExp) => reports.some((report) => pattern.test(report[0]));
  if (!passphrase && isAbout(/password|passphrase/)) fail("ERR_MISSING_PASSPHRASE");
  if (isAbout(/decrypt/)) failInOpenssl("", reports);
  fail("ERR_CRYPTO_OPERATION_FAILED", "No private key found through the OpenSSL STORE loader");
}

function readKeyFile(path: string): Uint8Array {
  try {
    return library("fs").readFileSync(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") failInOpenssl("", [REPORTS.noSuchFile]);
    throw error;
  }
}

/** It may be cut short, or go on past the sequence. */
function sequenceContent(der: Uint8Array): Uint8Array | undefined {
  if (der.length < 2 || der[0] !== Tag.Sequence) return undefined;
  return der.subarray(der[1] < 0x80 ? 2 : 2 + der[1] - 0x80);
}
