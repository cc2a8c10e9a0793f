// Signed public keys and challenges, for `crypto.Certificate`. Node.js gives an empty string for what it cannot read.

import { asBuffer, type Bytes, toBytes } from "../../bytes.ts";
import { copyOf, fromText } from "./bytes.ts";
import { childrenOf, type Element, readElement, toPem } from "./der.ts";
import { native } from "./native.ts";

export function certVerifySpkac(spkac: Bytes): boolean | "" {
  if (spkac.byteLength === 0) return "";
  return native().readSpkac(toBytes(spkac))?.[1] ?? false;
}

export function certExportPublicKey(spkac: Bytes): Buffer | "" {
  const key = signedParts(spkac)?.[0];
  return key && native().readPublicKey("spki", key.whole)
    ? asBuffer(copyOf(fromText(toPem("PUBLIC KEY", key.whole), "latin1")))
    : "";
}

export function certExportChallenge(spkac: Bytes): Buffer | "" {
  const challenge = signedParts(spkac)?.[1];
  return challenge ? asBuffer(copyOf(challenge.content)) : "";
}

function signedParts(spkac: Bytes): Element[] | undefined {
  const der = spkac.byteLength === 0 ? undefined : native().readSpkac(toBytes(spkac))?.[0];
  return der && childrenOf(childrenOf(readElement(der))[0]);
}
