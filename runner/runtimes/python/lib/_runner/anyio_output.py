"""Spares anyio two trips to a worker thread for each message that the SDK sends.

A write to stdout holds up the whole instance, so no other thread could run during it in any case.
"""

import contextlib
import importlib
from collections.abc import Awaitable, Callable
from types import ModuleType
from typing import Any

import _host

from .patching import replace


def adapt(anyio: ModuleType) -> None:
    lowlevel = importlib.import_module("anyio.lowlevel")

    def directly_if_standard(name: str) -> Callable[..., Awaitable[Any]]:
        on_a_thread = getattr(anyio.AsyncFile, name)

        async def method(file: Any, *arguments: object, **options: object) -> Any:
            if options or not _is_standard_output(file.wrapped):
                return await on_a_thread(file, *arguments, **options)
            await lowlevel.checkpoint_if_cancelled()
            return getattr(file.wrapped, name)(*arguments)

        return method

    replace(anyio.AsyncFile, **{name: directly_if_standard(name) for name in ("write", "flush")})


def _is_standard_output(file: Any) -> bool:
    with contextlib.suppress(AttributeError, OSError, ValueError):
        return _host.is_standard_output(file.fileno())
    return False
