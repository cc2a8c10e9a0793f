"""Native extensions: those that are linked into the runtime, and the error for any other.

Wheels are fetched for Linux. Their Python is used as it is, and their native files never are.
"""

import os
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec

from _runner_extensions import DISTRIBUTIONS

from . import lacking


class NoExtension(lacking.Lacking, ModuleNotFoundError):
    """It is not logged, since most such imports are of a speed-up that has a fallback."""

    def __str__(self) -> str:
        # Finding whose it is takes time, so that waits until it is shown.
        if not self.need:
            self.need = _explain(self.name or "", self.path or "")
            self.report("met")
        return super().__str__()


def linked(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """The runtime's own build of a module, if it has one and a package has installed that module."""
    if name not in DISTRIBUTIONS:
        return None
    if name not in sys.stdlib_module_names and _native_file(name, path) is None:
        return None
    spec = ModuleSpec(name, ExtensionFileLoader(name, f"/{name}.so"), origin=f"/{name}.so")
    spec.has_location = True
    return spec


class Refuser:
    """Is asked last, and so only for modules that have no Python source."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if file := _native_file(name, path):
            raise NoExtension(f"No module named {name!r}", name=name, path=file)


def _native_file(module: str, path: Sequence[str] | None) -> str | None:
    stem = module.rpartition(".")[2]
    for folder in filter(os.path.isdir, sys.path if path is None else path):
        for name in os.listdir(folder):
            if name.startswith(f"{stem}.") and name.endswith((".so", ".pyd")):
                return os.path.join(folder, name)
    return None


def _explain(module: str, file: str) -> str:
    import importlib.metadata

    installed = list(importlib.metadata.distributions())
    for owner in installed:
        listed = (owner.read_text("RECORD") or "").splitlines()
        if any(file.endswith("/" + line.partition(",")[0]) for line in listed):
            break
    else:
        return f"the native extension {module}"
    users = [
        user.name
        for user in installed
        if any(_normalized(line) == _normalized(owner.name) for line in _needs(user.requires))
    ]
    pulled = f" (pulled in by {', '.join(sorted(users))})" if users else ""
    return f"the native extension {owner.name}{pulled}"


def _needs(requirements: list[str] | None) -> list[str]:
    return [line for line in requirements or [] if "extra ==" not in line]


def _normalized(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()
