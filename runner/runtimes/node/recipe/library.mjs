// Fetches the source of Node.js, as Debian has it, and unpacks the modules that are written in JavaScript.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { extract } from "tar";
import xz from "xz-decompress";

/** js/bindings answers to this very release. `VERSION` in js/process.ts names it too. */
const FILE = "nodejs_24.21.0+dfsg+~cs24.13.4.orig.tar.xz";
const SHA256 = "e6e0d1a00dfc9e31ab2b074fd99979a48be17c18e8e3edc14306736069bb8f54";
/** Debian's snapshots keep the file under this once it has left the archive. It is not trusted. */
const SHA1 = "770210a6fe4f7626885ddc43cb7b16f59154629f";

const TIMEOUT_MS = 600_000;

/**
 * Returns the folder that has one part of the source, such as `lib` or `test`.
 * @param {string} downloads @param {string} part
 */
export async function unpackSource(downloads, part) {
  // The tests expect their folder to have its own name.
  const folder = join(downloads, `${SHA256.slice(0, 16)}-${part}`);
  if (existsSync(folder)) return join(folder, part);
  const archive = await fetchArchive(downloads);
  const partial = `${folder}.partial`;
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(partial);
  const input = new xz.XzReadableStream(new Blob([archive]).stream());
  const filter = (/** @type {string} */ path) => [part, "LICENSE"].includes(path.split("/")[1]);
  await extract({ input, cwd: partial, strip: 1, filter, preserveOwner: false });
  renameSync(partial, folder);
  return join(folder, part);
}

/** @param {string} downloads */
async function fetchArchive(downloads) {
  const path = join(downloads, FILE);
  const kept = existsSync(path) ? readFileSync(path) : undefined;
  if (kept && sha256(kept) === SHA256) return kept;

  console.log("fetching the source of Node.js");
  const archive = await download();
  if (sha256(archive) !== SHA256) throw new Error(`${FILE} has the SHA-256 hash ${sha256(archive)}, not ${SHA256}`);
  mkdirSync(downloads, { recursive: true });
  writeFileSync(path, archive);
  return archive;
}

async function download() {
  const mirror = process.env.DEBIAN_MIRROR?.replace(/\/$/, "") || "https://deb.debian.org/debian";
  const failures = [];
  for (const url of [`${mirror}/pool/main/n/nodejs/${FILE}`, `https://snapshot.debian.org/file/${SHA1}`]) {
    try {
      const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
      if (response.ok) return Buffer.from(await response.arrayBuffer());
      failures.push(`status ${response.status}`);
    } catch (error) {
      failures.push(String(/** @type {Error} */ (error).cause ?? error));
    }
  }
  throw new Error(`${FILE} could not be downloaded (${failures[0]}); check the network, or set DEBIAN_MIRROR`);
}

/** @param {Uint8Array} bytes */
function sha256(bytes) {
  return createHash("sha256").update(bytes).digest("hex");
}
