// The classes that `KeyObject` and `CryptoKey` extend, whose contents a script can neither see nor forge.

import { library } from "../../../library.ts";
import { fail } from "../errors.ts";
import { handleFor, type KeyObjectHandle } from "./handle.ts";
import { type Key, KeyType } from "./key.ts";

type CryptoKeySlots = [
  type: KeyType,
  isExtractable: boolean,
  algorithm: object,
  usages: number,
  handle: KeyObjectHandle,
];

let handleOf: (value: object) => KeyObjectHandle | undefined;
let slotsOf: (value: object) => CryptoKeySlots | undefined;

class NativeKeyObject {
  readonly #handle: KeyObjectHandle;

  constructor(handle: KeyObjectHandle) {
    this.#handle = handle;
  }

  static {
    handleOf = (value) => (#handle in value ? value.#handle : undefined);
  }
}

class NativeCryptoKey {
  readonly #slots: CryptoKeySlots;

  constructor(handle: KeyObjectHandle, algorithm: object, usages: number, isExtractable: boolean) {
    this.#slots = [handle.getKeyType(), isExtractable, algorithm, usages, handle];
  }

  static {
    slotsOf = (value) => (#slots in value ? value.#slots : undefined);
  }
}

export function createNativeKeyObjectClass(extend: (base: typeof NativeKeyObject) => unknown): unknown {
  return extend(NativeKeyObject);
}

export function createCryptoKeyClass(extend: (base: typeof NativeCryptoKey) => unknown): unknown {
  return extend(NativeCryptoKey);
}

export function getKeyObjectSlots(value: object): [type: KeyType, handle: KeyObjectHandle] {
  const handle = handleOf(value) ?? fail("ERR_INVALID_THIS", 'Value of "this" must be of type KeyObject');
  return [handle.getKeyType(), handle];
}

/** A copy, which Node's library adds to. */
export function getCryptoKeySlots(value: object): unknown[] {
  const slots = slotsOf(value) ?? fail("ERR_INVALID_THIS", 'Value of "this" must be of type CryptoKey');
  return [slots[0], slots[1], slots[2], slots[3], slots[4]];
}

export function createCryptoKey(key: Key, algorithm: object, usages: number, isExtractable: boolean): object {
  return new (library("internal/crypto/keys").InternalCryptoKey)(handleFor(key), algorithm, usages, isExtractable);
}

/** For `structuredClone` and ports. Returns nothing unless the value is a `KeyObject` or a `CryptoKey`. */
export function cloneKey(value: object): object | undefined {
  const slots = slotsOf(value);
  if (slots) return new (library("internal/crypto/keys").InternalCryptoKey)(slots[4], slots[2], slots[3], slots[1]);
  const handle = handleOf(value);
  return handle && new (library("internal/crypto/keys")[`${KeyType[handle.getKeyType()]}KeyObject`])(handle);
}
