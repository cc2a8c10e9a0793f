// The handle that a `KeyObject` or a `CryptoKey` holds.

import { asBuffer, type Bytes, toBytes } from "../../../bytes.ts";
import { copyOf } from "../bytes.ts";
import { fail } from "../errors.ts";
import { native } from "../native.ts";
import { detailsOf } from "./details.ts";
import { type Jwk, readSecretJwk, writeJwk } from "./jwk.ts";
import { asPublic, type AsymmetricKey, Format, type Key, KeyType } from "./key.ts";
import { writeRaw } from "./raw.ts";
import { type KeyArguments, readKey } from "./read.ts";
import { writeKey } from "./write.ts";

/** Returns nothing for any other object. */
let keyOf: (handle: object) => Key | undefined;
export let handleFor: (key: Key) => KeyObjectHandle;

export class KeyObjectHandle {
  #key!: Key;

  static {
    keyOf = (handle) => (#key in handle ? handle.#key : undefined);
    handleFor = (key) => {
      const handle = new KeyObjectHandle();
      handle.#key = key;
      return handle;
    };
  }

  init(type: KeyType, ...args: KeyArguments): void {
    if (type === KeyType.Secret) {
      this.#key = args[1] === Format.Jwk ? readSecretJwk(args[0] as Jwk) : { type, bytes: copyOf(args[0] as Bytes) };
      return;
    }
    const key = keyAt(args, 0, type);
    if (type === KeyType.Private && key.type !== type)
      fail("ERR_CRYPTO_INVALID_JWK", "JWK does not contain private key material");
    this.#key = type === KeyType.Public ? asPublic(key) : key;
  }

  getKeyType(): KeyType {
    return this.#key.type;
  }

  getSymmetricKeySize(): number {
    return secretOf(this).length;
  }

  getAsymmetricKeyType(): string | undefined {
    return asymmetricKeyOf(this).algorithm;
  }

  keyDetail(target: object): object {
    const key = this.#key;
    return Object.assign(target, key.type === KeyType.Secret ? { length: key.bytes.length * 8 } : detailsOf(key));
  }

  checkEcKeyData(): boolean {
    const { type, handle } = asymmetricKeyOf(this);
    return native().checkKey(handle, type === KeyType.Private ? "pair" : "public, quickly");
  }

  equals(other: KeyObjectHandle): boolean {
    const key = this.#key;
    if (key.type === KeyType.Secret) return native().areEqual(key.bytes, secretOf(other));
    return native().compareKeys(key.handle, asymmetricKeyOf(other).handle) ?? fail("ERR_CRYPTO_UNSUPPORTED_OPERATION");
  }

  export(
    format: Format,
    encoding: number | undefined,
    cipher?: string | null,
    passphrase?: Bytes | null,
  ): string | Buffer | Jwk {
    const key = this.#key;
    return key.type === KeyType.Secret
      ? asBuffer(copyOf(key.bytes))
      : writeKey(key, format, encoding, cipher, passphrase);
  }

  exportJwk(target: Jwk, takesPss: boolean): Jwk {
    return writeJwk(this.#key, target, takesPss);
  }

  rawPublicKey(): Buffer {
    return asBuffer(writeRaw(asymmetricKeyOf(this), Format.RawPublic));
  }

  rawPrivateKey(): Buffer {
    return asBuffer(writeRaw(asymmetricKeyOf(this), Format.RawPrivate));
  }

  rawSeed(): Buffer {
    return asBuffer(writeRaw(asymmetricKeyOf(this), Format.RawSeed));
  }

  exportECPublicRaw(pointForm: number): Buffer {
    return asBuffer(writeRaw(asymmetricKeyOf(this), Format.RawPublic, pointForm));
  }

  exportECPrivateRaw(): Buffer {
    return this.rawPrivateKey();
  }
}

export function secretOf(source: KeyObjectHandle | Bytes): Uint8Array {
  const key = keyOf(source);
  if (!key) return toBytes(source as Bytes);
  return key.type === KeyType.Secret ? key.bytes : fail("ERR_CRYPTO_INVALID_KEYTYPE");
}

export function asymmetricKeyOf(handle: object): AsymmetricKey {
  const key = keyOf(handle);
  return key && key.type !== KeyType.Secret ? key : fail("ERR_CRYPTO_INVALID_KEYTYPE");
}

/** The key whose five arguments start there. The first is a handle, or else data in the form that the others give. */
export function keyAt(args: unknown[], start: number, wanted: AsymmetricKey["type"]): AsymmetricKey {
  const data = args[start] as object;
  return keyOf(data) ? asymmetricKeyOf(data) : readKey(args.slice(start, start + 5) as KeyArguments, wanted);
}
