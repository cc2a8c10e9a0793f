"""`errno` and `OSError` with Linux's numbers, which programs compare with and show to people."""

import errno
import gc
import os

import _host

from .error_numbers import LINUX, SYNONYMS
from .patching import replace

# What `io` says in place of the usual text.
WOULD_BLOCK = "write could not complete without blocking"

_TEXTS = {0: "Success", **dict(LINUX.values())}


class _InexactInt(int):
    """`io` tries again after an error whose number is a plain `int` and is WASI's `EINTR`."""


def install() -> None:
    """It must come before any module that keeps one of the numbers."""
    named = LINUX | {synonym: LINUX[name] for synonym, name in SYNONYMS.items()}
    # Linux has no such error, and wasi-libc means by it that a path is out of reach.
    known = {**named, "ENOTCAPABLE": LINUX["EACCES"]}
    on_linux = {number: known[name] for number, name in errno.errorcode.items()}
    # `errorcode` has a synonym for it, which on Linux is another error.
    on_linux[errno.EPIPE] = LINUX["EPIPE"]
    translations = {
        (old, os.strerror(old)): (_InexactInt(new) if new == errno.EINTR else new, text)
        for old, (new, text) in on_linux.items()
    }
    translations[errno.EAGAIN, WOULD_BLOCK] = on_linux[errno.EAGAIN][0], WOULD_BLOCK
    _host.translate_errors(translations)

    classes = _classes_by_number()
    renumbered = {on_linux[old][0]: subclass for old, subclass in classes.items()}
    classes.clear()
    classes.update(renumbered)
    classes[LINUX["ESHUTDOWN"][0]] = BrokenPipeError

    vars(errno).pop("ENOTCAPABLE", None)
    replace(errno, **{name: number for name, (number, _) in named.items()})
    replace(errno, errorcode={number: name for name, (number, _) in LINUX.items()})
    replace(os, strerror=strerror)


def strerror(code: int, /) -> str:
    return _TEXTS.get(code) or f"Unknown error {code}"


def _classes_by_number() -> dict[int, type[OSError]]:
    """The table by which `OSError` chooses a subclass. CPython gives it no name."""
    tables = (item for item in gc.get_referrers(FileNotFoundError) if isinstance(item, dict))
    return next(table for table in tables if table.get(errno.ENOENT) is FileNotFoundError)
