// Signed public keys and challenges, for `crypto.Certificate`. Node.js gives an empty string for what it cannot read.

import { bytesOf, copyOf, fromText, type Source, toBuffer } from "./bytes.ts";
import { childrenOf, type Element, readElement, toPem } from "./der.ts";
import { native } from "./native.ts";

export function certVerifySpkac(spkac: Source): boolean | "" {
  if (spkac.byteLength === 0) return "";
  return native().readSpkac(bytesOf(spkac))?.[1] ?? false;
}

export function certExportPublicKey(spkac: Source): Buffer | "" {
  const key = signedParts(spkac)?.[0];
  return key && native().readPublicKey("spki", key.whole)
    ? toBuffer(copyOf(fromText(toPem("PUBLIC KEY", key.whole), "latin1")))
    : "";
}

export function certExportChallenge(spkac: Source): Buffer | "" {
  const challenge = signedParts(spkac)?.[1];
  return challenge ? toBuffer(copyOf(challenge.content)) : "";
}

function signedParts(spkac: Source): Element[] | undefined {
  const der = spkac.byteLength === 0 ? undefined : native().readSpkac(bytesOf(spkac))?.[0];
  return der && childrenOf(childrenOf(readElement(der))[0]);
}
