"""`hashlib.pbkdf2_hmac` and `hashlib.scrypt`, which CPython has only when it is built on OpenSSL."""

import functools
import operator
from collections.abc import Buffer
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType

from .patching import replace

# The shared library that has OpenSSL in it. It is there even if the package is not installed.
LIBRARY = "/cryptography.hazmat.bindings._rust.so"

MAX_INT = 2**31 - 1

OPENSSL_NAMES = {"blake2b": "blake2b512", "blake2s": "blake2s256"}


def adapt(hashlib: ModuleType) -> None:
    replace(hashlib, pbkdf2_hmac=pbkdf2_hmac, scrypt=scrypt)


def pbkdf2_hmac(
    hash_name: str, password: Buffer, salt: Buffer, iterations: int, dklen: int | None = None
) -> bytes:
    if operator.index(iterations) < 1:
        raise ValueError("iteration value must be greater than 0.")
    if dklen is not None and operator.index(dklen) < 1:
        raise ValueError("key length must be greater than 0.")
    name = str.replace(OPENSSL_NAMES.get(hash_name, hash_name), "_", "-")
    key: bytes = _native().pbkdf2_hmac(name, _bytes(password), _bytes(salt), iterations, dklen or 0)
    return key


def scrypt(
    password: Buffer, *, salt: Buffer, n: int, r: int, p: int, maxmem: int = 0, dklen: int = 64
) -> bytes:
    for name, value in {"n": n, "r": r, "p": p}.items():
        if operator.index(value) < 0:
            raise TypeError(f"{name} is required and must be an unsigned int")
    if n < 2 or n & (n - 1):
        raise ValueError("n must be a power of 2.")
    if not 0 <= maxmem <= MAX_INT:
        raise ValueError(f"maxmem must be positive and smaller than {MAX_INT}")
    if not 0 < dklen <= MAX_INT:
        raise ValueError(f"dklen must be greater than 0 and smaller than {MAX_INT}")
    if max(n, r, p) > MAX_INT or min(r, p) == 0:
        raise ValueError("Invalid parameter combination for n, r, p, maxmem.")
    key: bytes = _native().scrypt(_bytes(password), _bytes(salt), n, r, p, maxmem, dklen)
    return key


@functools.cache
def _native() -> ModuleType:
    loader = ExtensionFileLoader("_key_derivation", LIBRARY)
    return loader.create_module(ModuleSpec(loader.name, loader, origin=LIBRARY))


def _bytes(data: Buffer) -> bytes:
    return memoryview(data).tobytes()
