// What the jobs share.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** What `work` fails with. It must fail. */
export async function failureOf(work) {
  try {
    await work();
  } catch (error) {
    return { name: error.name, code: error.code, message: error.message };
  }
  throw new Error(`this did not fail: ${work}`);
}

/** Returns its port. In the sandbox, that is in the guest's own memory. */
export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/** It is hidden, or the runner would add to the result where its documents are. */
export function newFolder() {
  return mkdtempSync(join(tmpdir(), ".job-"));
}

export function digestOf(bytes) {
  return createHash("sha256").update(bytes).digest("hex");
}
