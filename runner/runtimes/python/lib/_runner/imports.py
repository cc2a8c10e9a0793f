"""How modules are found: stand-ins and linked extensions first, and then source."""

import importlib
import marshal
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import machinery
from types import CodeType, ModuleType

from . import absent, extensions, library_bytecode, missing
from .libraries import STORED

LOCAL = "/opt/package/local"

WASM_PAGE_SIZE = 65_536

# The module of `standins` that is run under each name.
STAND_INS = {"fcntl": "fcntl", "pwd": "pwd", "ssl": "ssl", "truststore": "truststore"}


def _fill_mmap(module: ModuleType) -> None:
    absent.fill(module)
    # Libraries size their buffers by these.
    vars(module).update(PAGESIZE=WASM_PAGE_SIZE, ALLOCATIONGRANULARITY=WASM_PAGE_SIZE)


def _fill_watchfiles(module: ModuleType) -> None:
    absent.fill(module)
    vars(module)["__version__"] = importlib.import_module("importlib.metadata").version(
        "watchfiles"
    )


# Native modules that are made up, with all that is within them.
MADE_UP: dict[str, Callable[[ModuleType], None]] = {
    "_multiprocessing": lambda module: vars(module).update(flags={}),
    "mmap": _fill_mmap,
    "watchfiles._rust_notify": _fill_watchfiles,
}

# Modules that are changed once they have run, each with our module and function that do it.
ADAPTED = {
    "anyio": ("anyio_output", "adapt"),
    "dns.asyncresolver": ("net.dnspython", "adapt_async"),
    "dns.resolver": ("net.dnspython", "adapt"),
    "hashlib": ("key_derivation", "adapt"),
    "webbrowser": ("pages", "adapt"),
}


class SourceLoader(machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        if self.path.startswith(library_bytecode.SOURCES):
            # A server may have replaced `open`, which `get_data` does not use.
            code: CodeType = marshal.loads(self.get_data(library_bytecode.place_of(self.path)))
            return code
        return super().get_code(fullname)

    def path_stats(self, path: str) -> Mapping[str, float]:
        """Without these, no bytecode is read or written. It goes by a file's time in whole seconds,
        which an author's edits can outrun."""
        if not path.startswith(STORED):
            raise OSError(f"{path} can change")
        return super().path_stats(path)


class AdaptingLoader(SourceLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        ours, function = ADAPTED[module.__name__]
        getattr(importlib.import_module(f"_runner.{ours}"), function)(module)


class StandInFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> machinery.ModuleSpec | None:
        if name in STAND_INS:
            file = f"{__file__.rpartition('/')[0]}/standins/{STAND_INS[name]}.py"
            stand_in = machinery.ModuleSpec(name, SourceLoader(name, file), origin=file)
            stand_in.has_location = True
            return stand_in
        if name in MADE_UP or _is_member_of_made_up(name):
            return machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if name in ADAPTED and (spec := machinery.PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = AdaptingLoader(name, spec.origin)
            return spec
        return extensions.linked(name, path)

    def create_module(self, spec: machinery.ModuleSpec) -> None: ...

    def exec_module(self, module: ModuleType) -> None:
        if fill := MADE_UP.get(module.__name__):
            fill(module)
            return
        # What its parent has under this name, so that both ways to import it give the same.
        parent, _, name = module.__name__.rpartition(".")
        member = getattr(sys.modules[parent], name)
        vars(module)["__getattr__"] = lambda name: getattr(member, name)


_WITHIN_MADE_UP = tuple(f"{name}." for name in MADE_UP)


def _is_member_of_made_up(name: str) -> bool:
    parent, _, member = name.rpartition(".")
    return name.startswith(_WITHIN_MADE_UP) and hasattr(sys.modules.get(parent), member)


def install() -> None:
    loaders = [
        (SourceLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    ]
    sys.path_hooks[-1] = machinery.FileFinder.path_hook(*loaders)
    sys.path_importer_cache.clear()
    sys.meta_path[:] = [StandInFinder(), *sys.meta_path]
    missing.install()
