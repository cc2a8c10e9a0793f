// The handle of an `X509Certificate`.

import { asBuffer, type Bytes, toBytes } from "../../bytes.ts";
import { copyOf, toBigInt, toHex, toText } from "./bytes.ts";
import { describeKey } from "./certificate_keys.ts";
import { childrenOf, type Element, MalformedDer, readElement, Tag, toPem } from "./der.ts";
import { hashOf, requireDigest } from "./digests.ts";
import { fail, failInOpenssl } from "./errors.ts";
import { identify, printGeneralName } from "./general_names.ts";
import { asymmetricKeyOf, handleFor, type KeyObjectHandle } from "./keys/handle.ts";
import { asymmetricKey, KeyType } from "./keys/key.ts";
import { native, type NativeCertificate } from "./native.ts";

export const CHECK_FLAGS = {
  X509_CHECK_FLAG_ALWAYS_CHECK_SUBJECT: 0x01,
  X509_CHECK_FLAG_NO_WILDCARDS: 0x02,
  X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS: 0x04,
  X509_CHECK_FLAG_MULTI_LABEL_WILDCARDS: 0x08,
  X509_CHECK_FLAG_SINGLE_LABEL_SUBDOMAINS: 0x10,
  X509_CHECK_FLAG_NEVER_CHECK_SUBJECT: 0x20,
};

/** OpenSSL's flags for a line to each attribute, with short names, UTF-8 and RFC 2253's escapes. */
const NAME_FLAGS = 0x40013;

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

enum Extension {
  AlternativeNames = "2.5.29.17",
  ExtendedKeyUsage = "2.5.29.37",
  InformationAccess = "1.3.6.1.5.5.7.1.1",
}

interface Fields {
  serial: Element;
  issuer: Element;
  validity: Element[];
  subject: Element;
  extensions: Element[];
  signatureAlgorithm: Element;
}

export function parseX509(data: Bytes): X509Certificate {
  return new X509Certificate(native().readCertificate(toBytes(data)) ?? failWithFirstError());
}

export class X509Certificate {
  readonly #handle: NativeCertificate;
  readonly #der: Uint8Array;
  #knownFields: Fields | undefined;

  constructor(handle: NativeCertificate) {
    this.#handle = handle;
    this.#der = native().writeCertificate(handle) ?? failWithFirstError();
  }

  get #fields(): Fields {
    return (this.#knownFields ??= fieldsOf(this.#der));
  }

  raw(): Buffer {
    return asBuffer(copyOf(this.#der));
  }

  pem(): string {
    return toPem("CERTIFICATE", this.#der);
  }

  subject(): string | undefined {
    return printName(this.#fields.subject);
  }

  issuer(): string | undefined {
    return printName(this.#fields.issuer);
  }

  subjectAltName(): string | undefined {
    return this.#listIn(Extension.AlternativeNames, printGeneralName)?.join(", ");
  }

  infoAccess(): string | undefined {
    const printAccess = (access: Element) => {
      const [method, location] = childrenOf(access);
      const [dotted, , longName] = identify(method);
      return `${longName ?? dotted} - ${printGeneralName(location)}`;
    };
    return this.#listIn(Extension.InformationAccess, printAccess)?.join("\n");
  }

  keyUsage(): string[] | undefined {
    return this.#listIn(Extension.ExtendedKeyUsage, (usage) => identify(usage)[0]);
  }

  validFrom(): string {
    return printTime(this.#fields.validity[0]);
  }

  validTo(): string {
    return printTime(this.#fields.validity[1]);
  }

  validFromDate(): Date {
    return toDate(this.validFrom());
  }

  validToDate(): Date {
    return toDate(this.validTo());
  }

  fingerprint(): string {
    return this.#fingerprint("sha1");
  }

  fingerprint256(): string {
    return this.#fingerprint("sha256");
  }

  fingerprint512(): string {
    return this.#fingerprint("sha512");
  }

  serialNumber(): string {
    const { content } = this.#fields.serial;
    const serial = BigInt.asIntN(content.length * 8, toBigInt(content));
    const digits = toHex(serial < 0n ? -serial : serial);
    return (serial < 0n ? "-" : "") + (serial !== 0n && digits.length % 2 !== 0 ? "0" : "") + digits;
  }

  signatureAlgorithm(): string | undefined {
    return identify(this.#fields.signatureAlgorithm)[2];
  }

  signatureAlgorithmOid(): string {
    return identify(this.#fields.signatureAlgorithm)[0];
  }

  publicKey(): KeyObjectHandle {
    return handleFor(asymmetricKey(KeyType.Public, native().certificateKey(this.#handle) ?? failWithFirstError()));
  }

  /** Only a certificate from a TLS connection has one. */
  getIssuerCert(): undefined {}

  checkCA(): boolean {
    return native().isAuthority(this.#handle);
  }

  checkHost(host: string, flags: number): string | undefined {
    const [verdict, matched] = native().matchHost(this.#handle, host.toWellFormed(), flags);
    return ifMatched(verdict, matched ?? host);
  }

  checkEmail(email: string, flags: number): string | undefined {
    return ifMatched(native().matchEmail(this.#handle, email.toWellFormed(), flags), email);
  }

  checkIP(address: string, flags: number): string | undefined {
    return ifMatched(native().matchAddress(this.#handle, address.toWellFormed(), flags), address);
  }

  checkIssued(issuer: X509Certificate): boolean {
    return native().isIssuedBy(this.#handle, issuer.#handle);
  }

  checkPrivateKey(key: KeyObjectHandle): boolean {
    return native().hasPrivateKey(this.#handle, asymmetricKeyOf(key).handle);
  }

  verify(key: KeyObjectHandle): boolean {
    return native().isSignedBy(this.#handle, asymmetricKeyOf(key).handle);
  }

  toLegacy(): object {
    const { modulus, exponent, pubkey, bits, asn1Curve, nistCurve } = describeKey(
      native().certificateKey(this.#handle),
    );
    return {
      subject: attributesOf(this.#fields.subject),
      issuer: attributesOf(this.#fields.issuer),
      subjectaltname: this.subjectAltName(),
      infoAccess: this.infoAccess(),
      ca: this.checkCA(),
      modulus,
      exponent,
      pubkey,
      bits,
      valid_from: this.validFrom(),
      valid_to: this.validTo(),
      fingerprint: this.fingerprint(),
      fingerprint256: this.fingerprint256(),
      fingerprint512: this.fingerprint512(),
      ext_key_usage: this.keyUsage(),
      serialNumber: this.serialNumber(),
      raw: this.raw(),
      asn1Curve,
      nistCurve,
    };
  }

  #fingerprint(algorithm: string): string {
    const digits = toText(hashOf(requireDigest(algorithm), this.#der), "hex");
    return digits.toUpperCase().replace(/..(?=.)/g, "$&:");
  }

  /** Returns nothing if the extension is missing or malformed. OpenSSL has not looked inside it. */
  #listIn(wanted: Extension, describe: (item: Element) => string): string[] | undefined {
    const extension = this.#fields.extensions.map(childrenOf).find(([name]) => identify(name)[0] === wanted);
    try {
      const list = extension && readElement(extension.at(-1)!.content);
      return list?.tag === Tag.Sequence ? childrenOf(list).map(describe) : undefined;
    } catch (error) {
      if (error instanceof MalformedDer) return undefined;
      throw error;
    }
  }
}

function fieldsOf(der: Uint8Array): Fields {
  const [signed, algorithm] = childrenOf(readElement(der));
  const fields = childrenOf(signed);
  const hasVersion = fields[0].tag === Tag.Explicit;
  const [serial, , issuer, validity, subject] = fields.slice(hasVersion ? 1 : 0);
  const extensions = fields.find(({ tag }) => tag === Tag.Explicit + 3);
  return {
    serial,
    issuer,
    validity: childrenOf(validity),
    subject,
    extensions: extensions ? childrenOf(readElement(extensions.content)) : [],
    signatureAlgorithm: childrenOf(algorithm)[0],
  };
}

function printName(name: Element): string | undefined {
  const text = native().printName(name.whole, NAME_FLAGS);
  return text?.length ? toText(text, "utf8") : undefined;
}

/** An attribute that is repeated has a list of values. */
function attributesOf(name: Element): Record<string, string | string[]> {
  const attributes: Record<string, string | string[]> = Object.create(null);
  for (const [[dotted, attribute = dotted], bytes] of native().nameEntries(name.whole) ?? []) {
    const value = toText(bytes, "utf8");
    attributes[attribute] = attribute in attributes ? [attributes[attribute], value].flat() : value;
  }
  return attributes;
}

function printTime(time: Element): string {
  return toText(native().printTime(time.whole) ?? failWithFirstError(), "latin1");
}

/** From a time as OpenSSL prints it, such as "Sep  3 21:40:37 2022 GMT". */
function toDate(printed: string): Date {
  const [month, day, hours, minutes, seconds, year] = printed.split(/[ :]+/);
  const date = new Date(0);
  date.setUTCFullYear(Number(year), MONTHS.indexOf(month), Number(day));
  date.setUTCHours(Number(hours), Number(minutes), Math.floor(Number(seconds)));
  return date;
}

function ifMatched(verdict: number, name: string): string | undefined {
  if (verdict === -2) fail("ERR_INVALID_ARG_VALUE", "Invalid name");
  if (verdict < 0) fail("ERR_CRYPTO_OPERATION_FAILED");
  return verdict === 1 ? name : undefined;
}

function failWithFirstError(): never {
  failInOpenssl("Failed to read the certificate", native().takeErrors().slice(0, 1));
}
