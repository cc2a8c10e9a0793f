"""Imports the libraries that servers share, so that a saved memory has them ready.

They are those that `libraries` allows. They see no variable; the
runner uses the memory only if those that they looked for are indeed not set. If one draws random
bytes, which may be for a key, the memory is not saved.
"""

import contextlib
import gc
import importlib
import os
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import fastmcp_settings, libraries
from .patching import replace

# The first makes names that must only be unique, and the second a key for child processes.
DRAW_NO_SECRET = ("opentelemetry.context", "multiprocessing.process")

# Those that were made by importing, `random`'s own among them.
_generators: list[random.Random] = []


class _Watched(dict[bytes, bytes]):
    """The table behind `os.environ`. It has the variables that are the same for every instance."""

    def __init__(self, fixed: dict[bytes, bytes], home: str | None) -> None:
        super().__init__(fixed)
        self.home = home
        self.asked: set[str] = set()
        self.was_listed = False

    def __missing__(self, key: bytes) -> bytes:
        if fastmcp_settings.is_reading_them(sys._getframe()):
            raise KeyError(key)
        # boto3 works out where its files would be.
        if key == b"HOME" and self.home is not None:
            self.asked.add("~")
            return os.fsencode(self.home)
        self.asked.add(os.fsdecode(key))
        raise KeyError(key)

    def __iter__(self) -> Iterator[bytes]:
        self.was_listed |= not fastmcp_settings.is_reading_them(sys._getframe())
        return super().__iter__()


def preload(further: Iterable[str], home: str | None) -> list[str] | None:
    """Returns the variables that must stay unset for this memory to be used again, if it can be."""
    environment: Any = os.environ
    table, real_urandom, has_key = environment._data, os.urandom, False

    def urandom(size: int) -> bytes:
        nonlocal has_key
        callers = sys._getframemodulename(1), sys._getframemodulename(2)
        has_key |= not any(caller in DRAW_NO_SECRET for caller in callers)
        return real_urandom(size)

    watched = environment._data = _Watched(table, home)
    _draw_with(urandom)
    gc.disable()
    _import_all(libraries.USUAL)
    with fastmcp_settings.watching():
        _import_all(further)
    _draw_with(real_urandom)
    has_key |= _has_openssl_drawn()
    environment._data = table
    table.update(watched.items())
    gc.collect()
    _generators.extend(item for item in gc.get_objects() if type(item) is random.Random)
    gc.freeze()
    gc.enable()
    return None if watched.was_listed or has_key else sorted(watched.asked)


def reseed() -> None:
    for generator in _generators:
        generator.seed()


def _import_all(names: Iterable[str]) -> None:
    for name in names:
        # If the server imports one that fails, it fails again then.
        with contextlib.suppress(Exception):
            importlib.import_module(name)


def _has_openssl_drawn() -> bool:
    native = sys.modules.get("cryptography.hazmat.bindings._rust")
    return native is not None and native._openssl.has_drawn_random_bytes()


def _draw_with(urandom: Callable[[int], bytes]) -> None:
    replace(os, urandom=urandom)
    replace(random, _urandom=urandom)
