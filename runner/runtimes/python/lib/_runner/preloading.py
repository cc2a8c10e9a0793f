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

from . import fastmcp_settings
from .patching import replace

# The first makes names that must only be unique, and the second a key for child processes.
DRAW_NO_SECRET = ("opentelemetry.context", "multiprocessing.process")

# The top-level modules that have been imported ahead.
_ahead: set[str] = set()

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


def preload(
    installed_perhaps: Iterable[str], used: Iterable[str], home: str | None
) -> list[str] | None:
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
    before = set(sys.modules)
    _import_all(installed_perhaps)
    with fastmcp_settings.watching():
        # One that the server could import, and we cannot, has left things as the server would not find them.
        has_failed = not _import_all(used)
    _ahead.update(name for name in sys.modules if name not in before and "." not in name)
    _draw_with(real_urandom)
    has_key |= _has_openssl_drawn()
    environment._data = table
    table.update(watched.items())
    gc.collect()
    _generators.extend(item for item in gc.get_objects() if type(item) is random.Random)
    gc.freeze()
    gc.enable()
    return None if watched.was_listed or has_key or has_failed else sorted(watched.asked)


def reseed() -> None:
    for generator in _generators:
        generator.seed()


def give_way_to(folder: str) -> None:
    """Forgets each library that a module in `folder` would have been imported in place of."""
    names: list[str] = []
    with contextlib.suppress(OSError):
        names = os.listdir(folder)
    for name in _ahead.intersection(name.removesuffix(".py") for name in names):
        if f"{name}.py" in names or os.path.isfile(f"{folder}/{name}/__init__.py"):
            for module in [module for module in sys.modules if module.partition(".")[0] == name]:
                del sys.modules[module]


def _import_all(names: Iterable[str]) -> bool:
    """Returns whether every one could be imported."""
    has_all = True
    for name in names:
        try:
            importlib.import_module(name)
        except Exception:  # noqa: BLE001 - if the server imports it, it fails again then
            has_all = False
    return has_all


def _has_openssl_drawn() -> bool:
    native = sys.modules.get("cryptography.hazmat.bindings._rust")
    return native is not None and native._openssl.has_drawn_random_bytes()


def _draw_with(urandom: Callable[[int], bytes]) -> None:
    replace(os, urandom=urandom)
    replace(random, _urandom=urandom)
