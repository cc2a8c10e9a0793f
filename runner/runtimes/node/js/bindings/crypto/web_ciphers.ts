// Web Crypto's symmetric ciphers, each of which takes a whole message.

import { type Bytes, toBytes } from "../../bytes.ts";
import { concat, fromBigInt, NO_BYTES, toOptionalBytes, padTo, toBigInt } from "./bytes.ts";
import { fail, failJob } from "./errors.ts";
import { defineJob } from "./jobs.ts";
import { type KeyObjectHandle, secretOf } from "./keys/handle.ts";
import { native, type NativeCipher, type Output } from "./native.ts";

export enum Direction {
  Encrypt,
  Decrypt,
}

/** Node's library passes these back without looking at them, so each is its cipher's name. */
export const AES_VARIANTS = Object.fromEntries(
  [128, 192, 256].flatMap((bits) => [
    ...["CBC", "CTR", "GCM", "OCB"].map((mode) => [`kKeyVariantAES_${mode}_${bits}`, `AES-${bits}-${mode}`]),
    [`kKeyVariantAES_KW_${bits}`, `id-aes${bits}-wrap`],
  ]),
);

const BLOCK = 16;
const GCM_IV_LENGTH = 12;
const MAX_OCB_IV_LENGTH = 15;
const CHACHA_IV_LENGTH = 12;
const CHACHA_TAG_LENGTH = 16;
const WRAP_IV_LENGTH = 8;
const WRAP_IV_BYTE = 0xa6;

interface Task {
  name: string;
  encrypts: boolean;
  key: Uint8Array;
  iv: Uint8Array;
}

/** `length` is that of the counter in bits, or of the tag in bytes. */
export const AESCipherJob = defineJob(
  (
    _mode,
    direction: Direction,
    key: KeyObjectHandle,
    source: Bytes,
    name: string,
    ivSource?: Bytes,
    length: number = 0,
    associated?: Bytes,
  ) => {
    const iv = toOptionalBytes(ivSource) ?? new Uint8Array(WRAP_IV_LENGTH).fill(WRAP_IV_BYTE);
    const task = { name, encrypts: direction === Direction.Encrypt, key: secretOf(key), iv };
    const data = toBytes(source);
    if (name.endsWith("CTR")) {
      if (iv.length !== BLOCK || length === 0 || length > BLOCK * 8) fail("ERR_CRYPTO_INVALID_COUNTER");
      return () => count(task, length, data).buffer;
    }
    if (name.endsWith("GCM") || name.endsWith("OCB")) {
      const isIvValid = name.endsWith("GCM")
        ? iv.length >= GCM_IV_LENGTH
        : iv.length > 0 && iv.length <= MAX_OCB_IV_LENGTH;
      if (!isIvValid) fail("ERR_CRYPTO_INVALID_IV");
      return () => runAuthenticated(task, length, toOptionalBytes(associated), data).buffer;
    }
    if (name.endsWith("CBC") && iv.length < BLOCK) fail("ERR_CRYPTO_INVALID_IV");
    return () => run(task, data).buffer;
  },
);

export const ChaCha20Poly1305CipherJob = defineJob(
  (_mode, direction: Direction, key: KeyObjectHandle, data: Bytes, iv: Bytes, associated?: Bytes) => {
    if (iv.byteLength !== CHACHA_IV_LENGTH) fail("ERR_CRYPTO_INVALID_IV");
    const task = {
      name: "chacha20-poly1305",
      encrypts: direction === Direction.Encrypt,
      key: secretOf(key),
      iv: toBytes(iv),
    };
    return () => runAuthenticated(task, CHACHA_TAG_LENGTH, toOptionalBytes(associated), toBytes(data)).buffer;
  },
);

function run(task: Task, data: Uint8Array): Output {
  const cipher = native().startCipher(task.name, task.encrypts) ?? failCipher();
  setKey(cipher, task);
  return transform(cipher, data);
}

/** The tag follows the ciphertext. */
function runAuthenticated(task: Task, tagLength: number, associated: Uint8Array = NO_BYTES, data: Uint8Array): Output {
  const cipher = native().startCipher(task.name, task.encrypts) ?? failCipher();
  if (!native().setIvLength(cipher, task.iv.length)) failCipher();
  setKey(cipher, task);
  if (task.name.endsWith("OCB") && !native().setTagLength(cipher, tagLength)) failCipher();

  const end = task.encrypts ? data.length : data.length - tagLength;
  if (end < 0 || (!task.encrypts && !native().setTag(cipher, data.subarray(end)))) failCipher();
  if (associated.length > 0 && !native().authenticate(cipher, associated)) failCipher();
  const output = transform(cipher, data.subarray(0, end));
  return task.encrypts ? concat([output, native().getTag(cipher, tagLength) ?? failCipher()]) : output;
}

/** Only the last `bits` of the block count, and they wrap around. OpenSSL would carry into the rest. */
function count(task: Task, bits: number, data: Uint8Array): Output {
  const period = 1n << BigInt(bits);
  const blocks = BigInt(Math.ceil(data.length / BLOCK));
  if (blocks > period) throw new Error("Cipher job failed");
  const start = toBigInt(task.iv);
  const untilWrap = period - (start % period);
  if (blocks <= untilWrap) return run(task, data);

  const split = Number(untilWrap) * BLOCK;
  const wrapped = { ...task, iv: padTo(BLOCK, fromBigInt(start - (start % period))) };
  return concat([run(task, data.subarray(0, split)), run(wrapped, data.subarray(split))]);
}

function setKey(cipher: NativeCipher, { key, iv }: Task): void {
  if (!native().setKeyLength(cipher, key.length) || !native().setKey(cipher, key, iv)) failCipher();
}

function transform(cipher: NativeCipher, data: Uint8Array): Output {
  const body = data.length === 0 ? NO_BYTES : (native().updateCipher(cipher, data) ?? failCipher());
  return concat([body, native().finishCipher(cipher) ?? failCipher()]);
}

function failCipher(): never {
  failJob("Cipher job failed");
}
