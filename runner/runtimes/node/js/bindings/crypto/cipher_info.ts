// The ciphers that there are, and what each takes.

import { native } from "./native.ts";

export interface CipherInfo {
  mode: string;
  name: string;
  nid: number;
  blockSize: number;
  ivLength: number;
  keyLength: number;
}

const MODES: Record<number, string> = {
  0: "stream",
  1: "ecb",
  2: "cbc",
  3: "cfb",
  4: "ofb",
  5: "ctr",
  6: "gcm",
  7: "ccm",
  0x10001: "xts",
  0x10002: "wrap",
  0x10003: "ocb",
};

/** Spelled out, since Node's library asks for them when it is loaded, and that must not start OpenSSL. */
export function getCiphers(): string[] {
  const aes = [128, 192, 256].flatMap((bits) => [
    ...["cbc", "ccm", "cfb", "cfb1", "cfb8", "ctr", "ecb", "gcm", "ocb", "ofb"].map((mode) => `aes-${bits}-${mode}`),
    ...["", "-wrap", "-wrap-pad"].map((mode) => `aes${bits}${mode}`),
    ...["CCM", "GCM", "wrap", "wrap-pad"].map((mode) => `id-aes${bits}-${mode}`),
  ]);
  return [
    ...aes,
    "aes-128-xts",
    "aes-256-xts",
    "chacha20",
    "chacha20-poly1305",
    "des3",
    "des3-wrap",
    "id-smime-alg-CMS3DESwrap",
    ...["", "-cbc", "-cfb", "-ecb", "-ofb"].map((mode) => `des-ede${mode}`),
    ...["", "-cbc", "-cfb", "-cfb1", "-cfb8", "-ecb", "-ofb"].map((mode) => `des-ede3${mode}`),
    ...["", "-cbc", "-cfb", "-ctr", "-ecb", "-ofb"].map((mode) => `sm4${mode}`),
  ];
}

export function describeCipher(alias: string): CipherInfo | undefined {
  const found = native().describeCipher(alias.toWellFormed());
  return (
    found && {
      mode: MODES[found[2]],
      name: found[0],
      nid: found[1],
      blockSize: found[3],
      ivLength: found[4],
      keyLength: found[5],
    }
  );
}

/** Returns nothing if the cipher does not take those lengths. */
export function getCipherInfo(
  target: Partial<CipherInfo>,
  nameOrNid: string | number,
  keyLength?: number,
  ivLength?: number,
): Partial<CipherInfo> | undefined {
  const alias = typeof nameOrNid === "string" ? nameOrNid : native().nameCipher(nameOrNid);
  const info = alias === undefined ? undefined : describeCipher(alias);
  if (!info || !takesLengths(info, keyLength, ivLength)) return undefined;

  Object.assign(target, { mode: info.mode, name: info.name, nid: info.nid });
  if (info.mode !== "stream") target.blockSize = info.blockSize;
  if ((ivLength ?? info.ivLength) !== 0) target.ivLength = ivLength ?? info.ivLength;
  target.keyLength = keyLength ?? info.keyLength;
  return target;
}

function takesLengths(info: CipherInfo, keyLength: number | undefined, ivLength: number | undefined): boolean {
  if (keyLength === undefined && ivLength === undefined) return true;
  const cipher = native().startCipher(info.name, true);
  if (!cipher || (keyLength !== undefined && !native().setKeyLength(cipher, keyLength))) return false;
  if (ivLength === undefined || info.mode === "gcm") return true;
  if (info.mode === "ccm") return ivLength >= 7 && ivLength <= 13;
  return info.mode === "ocb" ? native().setIvLength(cipher, ivLength) : ivLength === info.ivLength;
}
