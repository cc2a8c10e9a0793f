"""Imports the libraries that servers share, so that a saved memory has them ready.

Only libraries that are known to read no file of the user's are imported. They see no variable; the
runner uses the memory only if those that they looked for are indeed not set. If one draws random
bytes, which may be for a key, the memory is not saved.
"""

import contextlib
import gc
import importlib
import os
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .patching import replace

# Those that are not installed are passed over.
MODULES = (
    *("argparse", "encodings.idna", "importlib.metadata", "json", "runpy", "zoneinfo"),
    *("concurrent.futures.thread", "queue"),
    *("anyio._backends._asyncio", "anyio.streams.memory", "anyio.to_thread"),
    *("pydantic.main", "pydantic.networks", "pydantic.type_adapter", "pydantic_settings"),
    *("mcp.server", "mcp.server.stdio", "mcp.server.mcpserver", "mcp.server.fastmcp"),
    *("click", "httpx", "httpx2", "requests", "rich.console", "rich.logging", "yaml"),
    *("bs4", "html5lib", "lxml.etree", "markdownify", "regex"),
)

# The first makes names that must only be unique, and the second a key for child processes.
DRAW_NO_SECRET = ("opentelemetry.context", "multiprocessing.process")

# Those that were made by importing, `random`'s own among them.
_generators: list[random.Random] = []


class _Watched(dict[bytes, bytes]):
    """The table behind `os.environ`. It has the variables that are the same for every instance."""

    def __init__(self, fixed: dict[bytes, bytes]) -> None:
        super().__init__(fixed)
        self.asked: set[str] = set()
        self.was_listed = False

    def __missing__(self, key: bytes) -> bytes:
        self.asked.add(os.fsdecode(key))
        raise KeyError(key)

    def __iter__(self) -> Iterator[bytes]:
        self.was_listed = True
        return super().__iter__()


def preload() -> list[str] | None:
    """Returns the variables that must stay unset for this memory to be used again, if it can be."""
    environment: Any = os.environ
    table, real_urandom, has_key = environment._data, os.urandom, False

    def urandom(size: int) -> bytes:
        nonlocal has_key
        callers = sys._getframemodulename(1), sys._getframemodulename(2)
        has_key |= not any(caller in DRAW_NO_SECRET for caller in callers)
        return real_urandom(size)

    watched = environment._data = _Watched(table)
    _draw_with(urandom)
    gc.disable()
    for name in MODULES:
        # If the server imports one that fails, it fails again then.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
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


def _has_openssl_drawn() -> bool:
    native = sys.modules.get("cryptography.hazmat.bindings._rust")
    return native is not None and native._openssl.has_drawn_random_bytes()


def _draw_with(urandom: Callable[[int], bytes]) -> None:
    replace(os, urandom=urandom)
    replace(random, _urandom=urandom)
