// `Hash`, `Hmac`, and their forms that take all the data at once.

import { type Bytes, toBytes } from "../../bytes.ts";
import { decode, encode } from "./bytes.ts";
import {
  type Digest,
  findDigest,
  finishHash,
  hashOf,
  hmacOf,
  requireDigest,
  requireDigestName,
  startHash,
} from "./digests.ts";
import { failInOpenssl, failJob, REPORTS } from "./errors.ts";
import { defineJob } from "./jobs.ts";
import { type KeyObjectHandle, secretOf } from "./keys/handle.ts";
import { native, type NativeHash, type NativeMac, type Output } from "./native.ts";
import { SignMode } from "./signatures.ts";

export class Hash {
  readonly #digest: Digest;
  readonly #hash: NativeHash;
  readonly #length: number;
  /** Kept, since a stream's end and `digest` may both ask for it. */
  #result: Output | undefined;

  constructor(source: string | Hash, length: number | undefined) {
    const digest = typeof source === "string" ? findDigest(source) : source.#digest;
    this.#digest = digest ?? failInOpenssl("Digest method not supported");
    this.#length = length ?? this.#digest.size;
    if (this.#length !== this.#digest.size && !this.#digest.isExtendable) failInOpenssl("", [REPORTS.notExtendable]);
    this.#hash =
      typeof source === "string"
        ? startHash(this.#digest)
        : (native().copyHash(source.#hash) ?? failInOpenssl("Digest copy error"));
  }

  update(data: string | Bytes, encoding: unknown): boolean {
    return native().updateHash(this.#hash, decode(data, encoding));
  }

  digest(encoding: unknown): Buffer | string {
    this.#result ??= finishHash(this.#digest, this.#hash, this.#length);
    return encode(this.#result.slice(), encoding);
  }
}

export function oneShotDigest(
  algorithm: string,
  _id: number,
  _cache: object,
  data: string | Bytes,
  encoding: string,
  _encodingId: unknown,
  length: number | undefined,
): Buffer | string {
  const digest = findDigest(algorithm) ?? failInOpenssl(`Digest method ${algorithm} is not supported`);
  if (length !== undefined && length !== digest.size && !digest.isExtendable) {
    throw new Error(`Output length ${length} is invalid for ${algorithm}, which does not support XOF`);
  }
  return encode(hashOf(digest, decode(data), length), encoding);
}

export const HashJob = defineJob((_mode, algorithm: string, data: Bytes, bits?: number) => {
  const digest = requireDigest(algorithm);
  return () => hashOf(digest, toBytes(data), bits === undefined ? undefined : Math.floor(bits / 8)).buffer;
});

export class Hmac {
  #mac: NativeMac | undefined;

  init(algorithm: string, key: KeyObjectHandle | Bytes): void {
    const digest = findDigest(algorithm)?.name ?? requireDigestName(algorithm);
    this.#mac = native().startMac("HMAC", secretOf(key), { digest }) ?? failInOpenssl("Failed to initialize HMAC");
  }

  update(data: string | Bytes, encoding: unknown): boolean {
    return this.#mac !== undefined && native().updateMac(this.#mac, decode(data, encoding));
  }

  digest(encoding: unknown): Buffer | string {
    const mac = this.#mac;
    this.#mac = undefined;
    return encode(
      mac ? (native().finishMac(mac) ?? failInOpenssl("Failed to finalize HMAC")) : new Uint8Array(0),
      encoding,
    );
  }
}

export const HmacJob = defineJob(
  (_mode, signMode: SignMode, algorithm: string, key: KeyObjectHandle, data: Bytes, signature?: Bytes) => {
    const digest = requireDigestName(algorithm);
    return () => macResult(signMode, hmacOf(digest, secretOf(key), toBytes(data)) ?? failJob(), signature);
  },
);

export function macResult(mode: SignMode, mac: Output, signature: Bytes | undefined): ArrayBuffer | boolean {
  return mode === SignMode.Sign ? mac.buffer : mac.length > 0 && native().areEqual(mac, toBytes(signature!));
}
