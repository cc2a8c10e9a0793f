// What the `crypto` crate offers. A function that fails returns `undefined` or `false`, and `takeErrors` then says why.

import { host } from "../../host.ts";

declare const kind: unique symbol;

/** One of OpenSSL's objects, which is freed when this is collected. */
type Handle<Kind> = { readonly [kind]: Kind };

export type NativeCertificate = Handle<"certificate">;
export type NativeCipher = Handle<"cipher">;
export type NativeCurve = Handle<"curve">;
export type NativeDigest = Handle<"digest">;
export type NativeHash = Handle<"hash">;
export type NativeKey = Handle<"key">;
export type NativeMac = Handle<"mac">;

/** These fill their buffer. */
export type Output = Uint8Array<ArrayBuffer>;

/** A string stands for its UTF-8, and must be well-formed. */
export type Input = Uint8Array | string;

/** By the names in OpenSSL's core_names.h. */
export type Parameters = Record<string, number | string | Uint8Array | { bigEndian: Uint8Array } | undefined>;

export type Padding = [mode: number, saltLength: number | undefined] | undefined;
export type Identifier = [dotted: string, shortName: string | undefined, longName: string | undefined];
export type Report = [text: string, library: number, libraryName: string | undefined, reason: string | undefined];

export enum Selection {
  Domain = 0x84,
  PublicKey = 0x86,
  KeyPair = 0x87,
}

export interface Native {
  /** These three do not start OpenSSL. */
  fillRandom(bytes: Uint8Array): void;
  hasDrawn(): boolean;
  areEqual(left: Uint8Array, right: Uint8Array): boolean;

  /** Those of the last call, with the oldest first. */
  takeErrors(): Report[];

  listDigests(): string[];
  nameDigest(alias: string): string | undefined;
  fetchDigest(name: string): [digest: NativeDigest, size: number, isExtendable: boolean] | undefined;
  startHash(digest: NativeDigest): NativeHash | undefined;
  copyHash(hash: NativeHash): NativeHash | undefined;
  updateHash(hash: NativeHash, data: Input): boolean;
  finishHash(hash: NativeHash, extendedLength: number | undefined): Output | undefined;
  startMac(name: string, key: Uint8Array, parameters: Parameters): NativeMac | undefined;
  updateMac(mac: NativeMac, data: Input): boolean;
  finishMac(mac: NativeMac): Output | undefined;
  turboShake(rate: number, domain: number, data: Uint8Array, length: number): Output | undefined;

  derive(name: string, parameters: Parameters, length: number): Output | undefined;
  checkScrypt(cost: number, blockSize: number, parallelism: number, maxMemory: number): boolean;

  nameCipher(nid: number): string | undefined;
  describeCipher(
    name: string,
  ): [name: string, nid: number, mode: number, block: number, iv: number, key: number] | undefined;
  startCipher(name: string, encrypts: boolean): NativeCipher | undefined;
  setKeyLength(cipher: NativeCipher, length: number): boolean;
  setIvLength(cipher: NativeCipher, length: number): boolean;
  setTagLength(cipher: NativeCipher, length: number): boolean;
  setMessageLength(cipher: NativeCipher, length: number): boolean;
  setKey(cipher: NativeCipher, key: Uint8Array, iv: Uint8Array): boolean;
  setBlockPadding(cipher: NativeCipher, pads: boolean): boolean;
  setTag(cipher: NativeCipher, tag: Uint8Array): boolean;
  getTag(cipher: NativeCipher, length: number): Output | undefined;
  authenticate(cipher: NativeCipher, data: Uint8Array): boolean;
  updateCipher(cipher: NativeCipher, data: Input): Output | undefined;
  finishCipher(cipher: NativeCipher): Output | undefined;

  /** A number is its bytes, with the most significant first. */
  generatePrime(
    bits: number,
    isSafe: boolean,
    modulus: Uint8Array | undefined,
    remainder: Uint8Array | undefined,
  ): Output | undefined;
  isPrime(candidate: Uint8Array): boolean | undefined;
  standardPrime(bits: number): Output | undefined;
  modularPower(base: Uint8Array, exponent: Uint8Array, modulus: Uint8Array): Output | undefined;

  listCurves(): string[];
  nameCurve(name: string): [name: string, nistName: string | undefined] | undefined;
  loadCurve(name: string): [curve: NativeCurve, degree: number, order: Output] | undefined;
  convertPoint(curve: NativeCurve, point: Uint8Array, form: number): Output | undefined;
  publicPoint(curve: NativeCurve, privateKey: Uint8Array): Output | undefined;

  assembleKey(algorithm: string, selection: Selection, parts: Parameters): NativeKey | undefined;
  generateDomain(algorithm: string, parameters: Parameters): NativeKey | undefined;
  generateKey(algorithm: string, parameters: Parameters): NativeKey | undefined;
  generateKeyIn(domain: NativeKey, parameters: Parameters): NativeKey | undefined;
  keyAlgorithm(key: NativeKey): string | undefined;
  keyNumber(key: NativeKey, name: string): Output | undefined;
  keyBytes(key: NativeKey, name: string): Output | undefined;
  keyText(key: NativeKey, name: string): string | undefined;
  compareKeys(left: NativeKey, right: NativeKey): boolean | undefined;
  checkKey(key: NativeKey, extent: "pair" | "public" | "public, quickly"): boolean;

  findPem(text: Uint8Array, label: string): Output | undefined;
  readPublicKey(format: "spki" | "pkcs1", der: Uint8Array): NativeKey | undefined;
  readPrivateKey(
    format: "pem" | "traditional" | "pkcs8" | "encrypted pkcs8",
    data: Uint8Array,
    passphrase: Uint8Array | undefined,
  ): NativeKey | undefined;
  writePublicKey(key: NativeKey, format: "spki" | "pkcs1"): Output | undefined;
  writePrivateKey(
    key: NativeKey,
    format: "pkcs8" | "traditional",
    isPem: boolean,
    cipher: string | undefined,
    passphrase: Uint8Array,
  ): Output | undefined;

  transform(
    operation: "encrypt" | "decrypt" | "sign" | "recover",
    key: NativeKey,
    padding: Padding,
    parameters: Parameters,
    data: Uint8Array,
  ): Output | undefined;
  verifyDigest(
    key: NativeKey,
    padding: Padding,
    parameters: Parameters,
    digest: Uint8Array,
    signature: Uint8Array,
  ): boolean | undefined;
  signMessage(
    key: NativeKey,
    digest: string | undefined,
    padding: Padding,
    parameters: Parameters,
    message: Uint8Array,
  ): Output | undefined;
  verifyMessage(
    key: NativeKey,
    digest: string | undefined,
    padding: Padding,
    parameters: Parameters,
    message: Uint8Array,
    signature: Uint8Array,
  ): boolean | undefined;
  agree(ours: NativeKey, theirs: NativeKey, parameters: Parameters): Output | undefined;
  encapsulate(key: NativeKey): [secret: Output, sealed: Output] | undefined;
  decapsulate(key: NativeKey, sealed: Uint8Array): Output | undefined;

  readCertificate(data: Uint8Array): NativeCertificate | undefined;
  writeCertificate(certificate: NativeCertificate): Output | undefined;
  certificateKey(certificate: NativeCertificate): NativeKey | undefined;
  isAuthority(certificate: NativeCertificate): boolean;
  isIssuedBy(certificate: NativeCertificate, issuer: NativeCertificate): boolean;
  isSignedBy(certificate: NativeCertificate, key: NativeKey): boolean;
  hasPrivateKey(certificate: NativeCertificate, key: NativeKey): boolean;
  /** A verdict is 1 for a match, 0 for none, and -2 for a name that is malformed. */
  matchHost(
    certificate: NativeCertificate,
    host: string,
    flags: number,
  ): [verdict: number, matched: string | undefined];
  matchEmail(certificate: NativeCertificate, email: string, flags: number): number;
  matchAddress(certificate: NativeCertificate, address: string, flags: number): number;
  printName(der: Uint8Array, flags: number): Output | undefined;
  nameEntries(der: Uint8Array): [attribute: Identifier, value: Output][] | undefined;
  printTime(der: Uint8Array): Output | undefined;
  nameIdentifier(der: Uint8Array): Identifier | undefined;
  readSpkac(base64: Uint8Array): [der: Output, isSigned: boolean] | undefined;
}

let created: Native | undefined;

export function native(): Native {
  return (created ??= host.createCrypto());
}

/** Whether anything random has been made, such as a key or a batch of UUIDs. A memory that may hold it must not be saved. */
export function hasDrawnRandomBytes(): boolean {
  return created?.hasDrawn() ?? false;
}
