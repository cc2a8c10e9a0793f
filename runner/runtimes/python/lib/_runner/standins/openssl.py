"""Stands for the bindings to OpenSSL that `cryptography` makes with cffi.

It only checks versions with them. They are there for pyOpenSSL, which fails by name.
"""

from types import ModuleType
from typing import NoReturn

from _runner import lacking


class NoBindings(lacking.Lacking, ImportError):
    """pyOpenSSL meets it as it is imported, and most of its users can do without that."""


def fill(module: ModuleType, package_version: bytes, openssl_version: int) -> None:
    """`module` is `_openssl`; see additions/openssl_module.c."""
    ffi = ModuleType("ffi")
    vars(ffi).update(__getattr__=_refuse, string=bytes)
    # `cryptography` copies all of these to a module of its own, `__getattr__` among them.
    lib = ModuleType("lib")
    vars(lib).update(
        __getattr__=_find_in_lib,
        CRYPTOGRAPHY_PACKAGE_VERSION=package_version,
        Cryptography_HAS_EVP_PKEY_DHX=1,
        OpenSSL_version_num=lambda: openssl_version,
    )
    vars(module).update(ffi=ffi, lib=lib)


def _find_in_lib(name: str) -> int:
    if name.startswith("Cryptography_HAS_"):
        return 0
    _refuse(name)


def _refuse(name: str) -> NoReturn:
    if name.startswith("_"):
        raise AttributeError(name)
    raise lacking.error("the bindings to OpenSSL that pyOpenSSL uses", kind=NoBindings)
