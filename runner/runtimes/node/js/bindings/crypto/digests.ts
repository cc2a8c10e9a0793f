// Finds digests by their names, and computes them.

import { fail, failInOpenssl } from "./errors.ts";
import { type Input, native, type NativeDigest, type NativeHash, type Output } from "./native.ts";

export interface Digest {
  handle: NativeDigest;
  name: string;
  /** For one that is extendable, what Node.js gives when it is not told a length. */
  size: number;
  isExtendable: boolean;
}

const USUAL_SIZES: Record<string, number> = { SHAKE128: 16, SHAKE256: 32 };

/** A name can be spelled in many ways, and a server may take it from its client. */
const MAX_REMEMBERED = 64;
const remembered = new Map<string, Digest>();

/** OpenSSL may know the name of one that it cannot compute. */
export function nameDigest(alias: string): string | undefined {
  return (
    remembered.get(alias)?.name ??
    native().nameDigest(alias === "dss1" || alias === "DSS1" ? "sha1" : alias.toWellFormed())
  );
}

export function requireDigestName(alias: string, description: string = "digest"): string {
  return nameDigest(alias) ?? fail("ERR_CRYPTO_INVALID_DIGEST", `Invalid ${description}: ${alias}`);
}

export function findDigest(alias: string): Digest | undefined {
  const known = remembered.get(alias);
  if (known) return known;
  const name = nameDigest(alias);
  const digest = name === undefined ? undefined : fetchDigest(name);
  if (digest && remembered.size < MAX_REMEMBERED) remembered.set(alias, digest);
  return digest;
}

export function requireDigest(alias: string, description?: string): Digest {
  requireDigestName(alias, description);
  return findDigest(alias) ?? failInOpenssl("Digest method not supported");
}

export function fetchDigest(name: string): Digest | undefined {
  const fetched = native().fetchDigest(name);
  return fetched && { handle: fetched[0], name, size: fetched[1] || USUAL_SIZES[name], isExtendable: fetched[2] };
}

export function getHashes(): string[] {
  return native()
    .listDigests()
    .filter((alias) => fetchDigest(nameDigest(alias) ?? alias));
}

export function startHash(digest: Digest): NativeHash {
  return native().startHash(digest.handle) ?? failInOpenssl("Digest method not supported");
}

export function finishHash(digest: Digest, hash: NativeHash, length: number = digest.size): Output {
  if (length === 0) return new Uint8Array(0);
  return native().finishHash(hash, digest.isExtendable ? length : undefined) ?? failInOpenssl("Digest failed");
}

export function hashOf(digest: Digest, data: Input, length?: number): Output {
  const hash = startHash(digest);
  if (!native().updateHash(hash, data)) failInOpenssl("Digest failed");
  return finishHash(digest, hash, length);
}

export function hmacOf(digestName: string, key: Uint8Array, data: Input): Output | undefined {
  const mac = native().startMac("HMAC", key, { digest: digestName });
  return mac && native().updateMac(mac, data) ? native().finishMac(mac) : undefined;
}
