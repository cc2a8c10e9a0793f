// The handles of a `DiffieHellman` and a `DiffieHellmanGroup`.

import { asBuffer, type Bytes, toBytes } from "../../bytes.ts";
import { bitLength, copyOf, fromBigInt, padTo, toBigInt, withoutZeros } from "./bytes.ts";
import { fail, failInOpenssl, REPORTS } from "./errors.ts";
import { native, type NativeKey, type Output, Selection } from "./native.ts";

export const STANDARD_GENERATOR = 2;

const GROUP_BITS = new Map(
  Object.entries({
    modp1: 768,
    modp2: 1024,
    modp5: 1536,
    modp14: 2048,
    modp15: 3072,
    modp16: 4096,
    modp17: 6144,
    modp18: 8192,
  }),
);

const MIN_BITS = 512;
const MAX_BITS = 10_000;
const MAX_CHECKED_BITS = 32_768;

/** The bits of `verifyError`. */
enum Flaw {
  NotPrime = 0x01,
  NotSafePrime = 0x02,
  UnsuitableGenerator = 0x08,
  TooSmall = 0x80,
  TooLarge = 0x100,
}

export function groupPrime(name: string): Output {
  return native().standardPrime(GROUP_BITS.get(name.toLowerCase()) ?? 0) ?? fail("ERR_CRYPTO_UNKNOWN_DH_GROUP");
}

export function assembleDomain(prime: Uint8Array, generator: Uint8Array): NativeKey | undefined {
  return native().assembleKey("DH", Selection.Domain, { p: { bigEndian: prime }, g: { bigEndian: generator } });
}

export function generateDomain(bits: number, generator: number): NativeKey | undefined {
  return native().generateDomain("DH", { pbits: bits, "safeprime-generator": generator });
}

class Exchange {
  readonly #prime: Uint8Array;
  readonly #generator: Uint8Array;
  /** Whether the prime is known to be safe, which takes seconds to test. */
  readonly #isTrusted: boolean;
  readonly #domain: NativeKey;
  #privateKey: Uint8Array | undefined;
  #publicKey: Uint8Array | undefined;

  constructor(prime: Uint8Array, generator: Uint8Array, isTrusted: boolean) {
    this.#prime = prime;
    this.#generator = generator;
    this.#domain = assembleDomain(prime, generator) ?? failParameters();
    this.#isTrusted = isTrusted || native().keyText(this.#domain, "group") !== undefined;
  }

  get verifyError(): number {
    if (this.#isTrusted) return 0;
    const bits = bitLength(this.#prime);
    if (bits > MAX_CHECKED_BITS) fail("ERR_CRYPTO_OPERATION_FAILED", "Checking DH parameters failed");
    const prime = toBigInt(this.#prime);
    let flaws = 0;
    if (bits < MIN_BITS) flaws |= Flaw.TooSmall;
    if (bits > MAX_BITS) flaws |= Flaw.TooLarge;
    if (toBigInt(this.#generator) >= prime - 1n) flaws |= Flaw.UnsuitableGenerator;
    if (prime % 2n === 0n || !native().isPrime(this.#prime)) flaws |= Flaw.NotPrime;
    else if (!native().isPrime(fromBigInt(prime >> 1n))) flaws |= Flaw.NotSafePrime;
    return flaws;
  }

  generateKeys(): Buffer {
    const failGeneration = () => fail("ERR_CRYPTO_OPERATION_FAILED", "Key generation failed");
    if (this.#privateKey) {
      this.#publicKey = native().modularPower(this.#generator, this.#privateKey, this.#prime) ?? failGeneration();
    } else {
      const key = native().generateKeyIn(this.#domain, {}) ?? failGeneration();
      this.#privateKey = native().keyNumber(key, "priv");
      this.#publicKey = native().keyNumber(key, "pub");
    }
    return this.getPublicKey();
  }

  computeSecret(source: Bytes): Buffer {
    const theirs = toBytes(source);
    const number = toBigInt(theirs);
    if (number <= 1n) fail("ERR_CRYPTO_INVALID_KEYLEN", "Supplied key is too small");
    if (number >= toBigInt(this.#prime) - 1n) fail("ERR_CRYPTO_INVALID_KEYLEN", "Supplied key is too large");
    const theirKey =
      this.#assemble(Selection.PublicKey, "pub", theirs) ??
      fail("ERR_CRYPTO_INVALID_KEYTYPE", "Unspecified validation error");
    if (!native().checkKey(theirKey, "public")) fail("ERR_CRYPTO_INVALID_KEYTYPE", "Supplied key is invalid");

    const ourKey = this.#privateKey && this.#assemble(Selection.KeyPair, "priv", this.#privateKey);
    const secret =
      (ourKey && native().agree(ourKey, theirKey, {})) ??
      fail("ERR_CRYPTO_OPERATION_FAILED", "Failed to compute shared secret");
    return asBuffer(padTo(this.#prime.length, secret));
  }

  getPrime(): Buffer {
    return asBuffer(copyOf(this.#prime));
  }

  getGenerator(): Buffer {
    return asBuffer(copyOf(this.#generator));
  }

  getPublicKey(): Buffer {
    return present(this.#publicKey, "public");
  }

  getPrivateKey(): Buffer {
    return present(this.#privateKey, "private");
  }

  setPublicKey(key: Bytes): void {
    this.#publicKey = withoutZeros(toBytes(key));
  }

  setPrivateKey(key: Bytes): void {
    this.#privateKey = withoutZeros(toBytes(key));
  }

  #assemble(selection: Selection, part: "pub" | "priv", value: Uint8Array): NativeKey | undefined {
    return native().assembleKey("DH", selection, {
      p: { bigEndian: this.#prime },
      g: { bigEndian: this.#generator },
      [part]: { bigEndian: value },
    });
  }
}

export class DiffieHellman extends Exchange {
  constructor(bitsOrPrime: number | Bytes, generatorSource: number | Bytes) {
    if (typeof bitsOrPrime === "number") {
      if (bitsOrPrime < 2) failInOpenssl("", [REPORTS.modulusTooSmall]);
      if (typeof generatorSource !== "number") fail("ERR_INVALID_ARG_TYPE", "Second argument must be an int32");
      const generator = readGenerator(generatorSource);
      const domain = generateDomain(bitsOrPrime, generatorSource);
      super((domain && native().keyNumber(domain, "p")) ?? failParameters(), generator, true);
    } else {
      const prime = withoutZeros(toBytes(bitsOrPrime));
      const generator = readGenerator(generatorSource);
      if (bitLength(prime) >= MIN_BITS && toBigInt(generator) >= toBigInt(prime))
        failInOpenssl("", [REPORTS.badGenerator]);
      super(prime, generator, false);
    }
  }
}

export class DiffieHellmanGroup extends Exchange {
  constructor(name: unknown) {
    if (typeof name !== "string") fail("ERR_INVALID_ARG_TYPE", "Group name must be a string");
    super(groupPrime(name), Uint8Array.of(STANDARD_GENERATOR), true);
  }
}

function readGenerator(source: number | Bytes): Output {
  const generator = typeof source === "number" ? BigInt(source) : toBigInt(toBytes(source));
  if (generator < 2n) failInOpenssl("", [REPORTS.badGenerator]);
  return fromBigInt(generator);
}

function present(key: Uint8Array | undefined, kind: string): Buffer {
  if (!key?.length) fail("ERR_CRYPTO_INVALID_STATE", `No ${kind} key - did you forget to generate one?`);
  return asBuffer(copyOf(key));
}

function failParameters(): never {
  fail("ERR_INVALID_ARG_VALUE", "Invalid DH parameters");
}
