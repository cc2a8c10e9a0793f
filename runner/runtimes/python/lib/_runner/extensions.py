"""Native extensions: those that are linked into the runtime, and whose the others are.

Wheels are fetched for Linux. Their Python is used as it is, and their native files never are.
"""

import functools
import os
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec

from _runner_extensions import DISTRIBUTIONS

FETCHED = "/opt/package/site"


def linked(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """The runtime's own build of a module, if it has one and a package has installed that module."""
    if name not in DISTRIBUTIONS:
        return None
    if name not in sys.stdlib_module_names and _native_file(name, path) is None:
        return None
    spec = ModuleSpec(name, ExtensionFileLoader(name, f"/{name}.so"), origin=f"/{name}.so")
    spec.has_location = True
    return spec


def native_file(module: str) -> str | None:
    """The file that CPython would load for `module`, if that is native. Its parent is imported."""
    parent = module.rpartition(".")[0]
    return _native_file(
        module, getattr(sys.modules.get(parent), "__path__", ()) if parent else None
    )


def unlinked_in(top: str) -> str | None:
    """A native file that came with a top-level package, and that the runtime has no build of."""
    if not is_fetched(top):
        return None
    for files in _native_files().values():
        for file in files:
            module = file.partition(".")[0].replace("/", ".")
            if module.partition(".")[0].lstrip("_") == top and module not in DISTRIBUTIONS:
                return f"{FETCHED}/{file}"
    return None


def is_fetched(top: str) -> bool:
    """Whether a wheel has that top-level module."""
    return top in _fetched_names()


@functools.cache
def describe(module: str, file: str) -> str:
    """Names the package that has `file`, and those that asked for it."""
    within = file.removeprefix(f"{FETCHED}/")
    about = next((about for about, files in _native_files().items() if within in files), None)
    if about is None:
        return f"the native extension {module}"
    owner = _normalized(about.partition("-")[0])
    users = [
        _normalized(other.partition("-")[0])
        for other in _native_files()
        for line in re.findall(r"^Requires-Dist: *(.*)", _read(other, "METADATA"), re.MULTILINE)
        if _normalized(line) == owner and "extra ==" not in line
    ]
    pulled = f" (pulled in by {', '.join(sorted(set(users)))})" if users else ""
    return f"the native extension {owner}{pulled}"


def _native_file(module: str, path: Sequence[str] | None) -> str | None:
    stem = module.rpartition(".")[2]
    for folder in filter(os.path.isdir, sys.path if path is None else path):
        for name in os.listdir(folder):
            if name.startswith(f"{stem}.") and name.endswith((".so", ".pyd")):
                return os.path.join(folder, name)
    return None


@functools.cache
def _native_files() -> dict[str, list[str]]:
    """Those of each wheel, by the name of its `.dist-info` folder."""
    found = {}
    for about in (name for name in _fetched() if name.endswith(".dist-info")):
        pieces = _read(about, "RECORD").split(".so,")[:-1]
        found[about] = [piece.rpartition("\n")[2] + ".so" for piece in pieces]
    return found


@functools.cache
def _fetched_names() -> set[str]:
    return {name.partition(".")[0] for name in _fetched()}


def _fetched() -> list[str]:
    return os.listdir(FETCHED) if os.path.isdir(FETCHED) else []


def _read(about: str, name: str) -> str:
    try:
        with open(f"{FETCHED}/{about}/{name}", "rb") as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""


def _normalized(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()
