// The handle of a `Cipheriv` or a `Decipheriv`.

import { asBuffer, type Bytes, toBytes } from "../../bytes.ts";
import { copyOf, decode, fromText, NO_BYTES, toOptionalBytes } from "./bytes.ts";
import { describeCipher } from "./cipher_info.ts";
import { fail, failWithWholeStack } from "./errors.ts";
import { type KeyObjectHandle, secretOf } from "./keys/handle.ts";
import { native, type NativeCipher, type Output } from "./native.ts";

const FULL_TAG_LENGTH = 16;
const MAX_CHACHA_IV_LENGTH = 12;
const AUTHENTICATED_MODES = ["ccm", "gcm", "ocb", "poly1305"];

let hasWarnedOfShortTag = false;

export class CipherBase {
  /** Gone once it has finished. */
  #cipher: NativeCipher | undefined;
  readonly #encrypts: boolean;
  readonly #mode: string;
  readonly #isAuthenticated: boolean;
  /** With GCM it may be unknown until there is a tag. */
  #tagLength: number | undefined;
  #computedTag: Output | undefined;
  #hasGivenTag = false;
  /** In CCM a longer nonce leaves fewer bytes in which to count the message. */
  #maxMessageLength = Infinity;
  /** CCM finds a forgery in `update`, and Node.js reports it in `final`. */
  #isForged = false;

  constructor(
    encrypts: boolean,
    name: string,
    key: KeyObjectHandle | Bytes,
    ivSource: Bytes | null,
    tagLength: number,
  ) {
    const info = describeCipher(name) ?? fail("ERR_CRYPTO_UNKNOWN_CIPHER");
    this.#encrypts = encrypts;
    this.#mode = info.name === "ChaCha20-Poly1305" ? "poly1305" : info.mode;
    this.#isAuthenticated = AUTHENTICATED_MODES.includes(this.#mode);

    const iv = toOptionalBytes(ivSource) ?? NO_BYTES;
    const maxIvLength = this.#mode === "poly1305" ? MAX_CHACHA_IV_LENGTH : Infinity;
    const isIvValid = this.#isAuthenticated ? iv.length > 0 && iv.length <= maxIvLength : iv.length === info.ivLength;
    if (!isIvValid) fail("ERR_CRYPTO_INVALID_IV");

    const cipher =
      native().startCipher(name.toWellFormed(), encrypts) ?? failWithWholeStack("Failed to initialize cipher");
    if (this.#isAuthenticated)
      this.#prepareAuthentication(cipher, name, iv.length, tagLength < 0 ? undefined : tagLength);
    const secret = secretOf(key);
    if (!native().setKeyLength(cipher, secret.length)) fail("ERR_CRYPTO_INVALID_KEYLEN");
    if (!native().setKey(cipher, secret, iv)) failWithWholeStack("Failed to initialize cipher");
    this.#cipher = cipher;
  }

  update(source: string | Bytes, encoding: unknown): Buffer {
    const problem = "Trying to add data in unsupported state";
    if (!this.#cipher) throw new Error(problem);
    const data = decode(source, encoding);
    if (this.#mode === "ccm")
      this.#checkMessageLength((typeof data === "string" ? fromText(data, "utf8") : data).length);
    const output = native().updateCipher(this.#cipher, data);
    if (output) return asBuffer(output);
    if (this.#encrypts || this.#mode !== "ccm") throw new Error(problem);
    this.#isForged = true;
    return asBuffer(new Uint8Array(0));
  }

  final(): Buffer {
    const cipher = this.#cipher ?? fail("ERR_CRYPTO_INVALID_STATE");
    this.#cipher = undefined;
    const problem = this.#isAuthenticated ? "Unsupported state or unable to authenticate data" : "Unsupported state";
    if (this.#isForged) throw new Error(problem);
    if (this.#mode === "ccm" && !this.#encrypts) return asBuffer(new Uint8Array(0));

    const output = native().finishCipher(cipher) ?? failWithWholeStack(problem);
    if (this.#encrypts && this.#isAuthenticated) {
      this.#computedTag = native().getTag(cipher, this.#tagLength ?? FULL_TAG_LENGTH) ?? failWithWholeStack(problem);
    }
    return asBuffer(output);
  }

  setAutoPadding(pads: boolean): boolean {
    return this.#cipher !== undefined && native().setBlockPadding(this.#cipher, pads);
  }

  getAuthTag(): Buffer | undefined {
    return this.#computedTag && asBuffer(copyOf(this.#computedTag));
  }

  setAuthTag(source: Bytes): boolean {
    if (!this.#cipher || !this.#isAuthenticated || this.#encrypts || this.#hasGivenTag) return false;
    const tag = toBytes(source);
    const isValid = this.#tagLength === undefined ? isGcmTagLength(tag.length) : tag.length === this.#tagLength;
    if (!isValid) failTagLength(tag.length);
    if (this.#tagLength === undefined && tag.length !== FULL_TAG_LENGTH) warnOfShortTag();
    this.#tagLength = tag.length;
    this.#hasGivenTag = native().setTag(this.#cipher, tag);
    return this.#hasGivenTag;
  }

  setAAD(data: Bytes, messageLength: number): boolean {
    if (!this.#cipher || !this.#isAuthenticated) return false;
    if (this.#mode === "ccm") {
      if (messageLength < 0) fail("ERR_MISSING_ARGS", "options.plaintextLength required for CCM mode with AAD");
      this.#checkMessageLength(messageLength);
      if (!native().setMessageLength(this.#cipher, messageLength)) return false;
    }
    return native().authenticate(this.#cipher, toBytes(data));
  }

  #prepareAuthentication(cipher: NativeCipher, name: string, ivLength: number, tagLength: number | undefined): void {
    if (!native().setIvLength(cipher, ivLength)) fail("ERR_CRYPTO_INVALID_IV");
    if (this.#mode === "ccm") this.#maxMessageLength = Math.min(2 ** 31, 256 ** (15 - ivLength)) - 1;

    if (tagLength !== undefined) {
      const isValid =
        this.#mode === "gcm"
          ? isGcmTagLength(tagLength)
          : tagLength <= FULL_TAG_LENGTH && native().setTagLength(cipher, tagLength);
      if (!isValid) failTagLength(tagLength);
      this.#tagLength = tagLength;
    } else if (this.#mode === "poly1305") {
      this.#tagLength = FULL_TAG_LENGTH;
    } else if (this.#mode !== "gcm") {
      fail("ERR_CRYPTO_INVALID_AUTH_TAG", `authTagLength required for ${name}`);
    }
  }

  #checkMessageLength(length: number): void {
    if (length > this.#maxMessageLength) fail("ERR_CRYPTO_INVALID_MESSAGELEN");
  }
}

function isGcmTagLength(length: number): boolean {
  return length === 4 || length === 8 || (length >= 12 && length <= FULL_TAG_LENGTH);
}

function failTagLength(length: number): never {
  fail("ERR_CRYPTO_INVALID_AUTH_TAG", `Invalid authentication tag length: ${length}`);
}

function warnOfShortTag(): void {
  if (hasWarnedOfShortTag) return;
  hasWarnedOfShortTag = true;
  process.emitWarning(
    "Using AES-GCM authentication tags of less than 128 bits without specifying the authTagLength option when initializing decryption is deprecated.",
    "DeprecationWarning",
    "DEP0182",
  );
}
