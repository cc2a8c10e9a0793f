"""Holds files in memory, for a guest that `runner build` makes, which has no folders of its own."""

import _io
import builtins
import errno
import io
import os
import posix
import stat
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from .imports import LOCAL
from .patching import replace

ROOTS = (
    "/opt/python",
    *(f"/opt/package/{name}" for name in ("site", "local", "metadata")),
)

LEFT_OUT = ("__pycache__", "node_modules", "pip")

# Nothing can load these, but the name says that a module is native.
NATIVE = (".so", ".pyd", ".dll", ".dylib", ".wasm")

_files: dict[str, tuple[int, bytes]] = {}
_folders: dict[str, list[str]] = {}


class Entry:
    """As `os.DirEntry`."""

    def __init__(self, folder: str, name: str) -> None:
        self.name, self.path = name, os.path.join(folder, name)

    def __fspath__(self) -> str:
        return self.path

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return _key(self.path) in _folders

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return not self.is_dir()

    def is_symlink(self) -> bool:
        return False

    is_junction = is_symlink

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path)


class Entries(nullcontext[Any]):
    """As what `os.scandir` returns."""

    def __init__(self, entries: list[Entry]) -> None:
        super().__init__(self)
        self._entries = iter(entries)

    def __iter__(self) -> Entries:
        return self

    def __next__(self) -> Entry:
        return next(self._entries)

    def close(self) -> None: ...


def install() -> None:
    """Reads every file in, and from then on answers for them. Modules that keep their own reference
    to `open` or `os.stat` must be imported after this."""
    for root in filter(os.path.isdir, ROOTS):
        _take_in(root, takes_data=root != LOCAL)
    _divert("stat", _describe, os, posix)
    _divert("lstat", _describe, os, posix)
    _divert("listdir", lambda key, _path: list(_names_in(key)), os, posix)
    _divert("scandir", _scan, os, posix)
    _divert("open", _open, io, _io, builtins)
    _divert("FileIO", lambda key, path, *_: _open(key, path, "rb"), _io)


def _take_in(folder: str, takes_data: bool) -> None:
    """A project's folder may hold keys, which are not for those who get the guest. So as in a wheel,
    what is not Python is taken only from within a package. Links and hidden files never are."""
    names = _folders[folder] = []
    takes_data = takes_data or (folder != LOCAL and os.path.exists(f"{folder}/__init__.py"))
    for entry in os.scandir(folder):
        if entry.name.startswith(".") or entry.name in LEFT_OUT or entry.is_symlink():
            continue
        if entry.is_dir() and not os.path.exists(f"{entry.path}/pyvenv.cfg"):
            _take_in(entry.path, takes_data)
        elif entry.is_file() and (takes_data or entry.name.endswith(".py")):
            content = b""
            if not entry.name.endswith(NATIVE) and not folder.endswith(".libs"):
                with open(entry.path, "rb") as file:
                    content = file.read()
            _files[entry.path] = (len(content), zlib.compress(content, 1))
        else:
            continue
        names.append(entry.name)


def _divert(name: str, answer: Callable[..., object], *modules: object) -> None:
    real = getattr(modules[0], name)

    def function(*arguments: Any, **options: Any) -> object:
        key = _key(arguments[0]) if arguments else None
        return answer(key, *arguments, **options) if key else real(*arguments, **options)

    for module in modules:
        replace(module, **{name: function})


def _key(path: Any) -> str | None:
    """`None` for a path that is not held here."""
    if not isinstance(path, str | bytes | os.PathLike):
        return None
    key = os.path.normpath(os.fsdecode(path))
    return key if any(f"{key}/".startswith(f"{root}/") for root in ROOTS) else None


def _error(number: int, key: str) -> OSError:
    return OSError(number, os.strerror(number), key)


def _names_in(key: str) -> list[str]:
    if key not in _folders:
        raise _error(errno.ENOTDIR if key in _files else errno.ENOENT, key)
    return _folders[key]


def _describe(key: str, _path: object, **_options: object) -> os.stat_result:
    if key not in _folders and key not in _files:
        raise _error(errno.ENOENT, key)
    mode, size = (
        (stat.S_IFREG | 0o444, _files[key][0]) if key in _files else (stat.S_IFDIR | 0o555, 0)
    )
    return os.stat_result((mode, 0, 0, 1, 0, 0, size, 0, 0, 0))


def _scan(key: str, path: Any) -> Entries:
    return Entries([Entry(os.fsdecode(path), name) for name in _names_in(key)])


def _open(
    key: str,
    _path: object,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    *_rest: object,
    **_options: object,
) -> Any:
    if set(mode) & set("wax+"):
        raise _error(errno.EROFS, key)
    if key not in _files:
        raise _error(errno.EISDIR if key in _folders else errno.ENOENT, key)
    file = io.BytesIO(zlib.decompress(_files[key][1]))
    file.name = key
    return file if "b" in mode else io.TextIOWrapper(file, encoding or "utf-8", errors, newline)
