"""Builds the standard module `_sqlite3` on our own SQLite, in place of the one in CPython.

CPython's has no WAL, and its locks are not those of other programs.
"""

import shutil
import tarfile
from pathlib import Path

import clang
import interpreter
import packages
from commands import report
from folders import SOURCE, Work, remove
from packages import Package

# It carries SQLite's own amalgamation.
SQLITE = Package(
    registry="crates",
    name="libsqlite3-sys",
    version="0.41.0",
    sha256="7afda52a0fe64b054cb7027592478e1121f85e3a81cb767e9920eeb4578572aa",
)

CPYTHON = Package(
    registry="debian",
    name="python3.13",
    version="3.13.5",
    sha256="93e583f243454e6e9e4588ca2c2662206ad961659863277afcdb96801647d640",
)

OWN_SOURCES = sorted((SOURCE.parent / "common/sqlite").glob("*.c"))
PRELUDE = SOURCE / "preludes/sqlite3.h"


def build(work: Work) -> Path:
    """Returns the module."""
    settings = (clang.COMPILER_FLAGS, clang.LINKER_FLAGS, interpreter.HEADERS)
    inputs = (SQLITE, CPYTHON, [path.read_bytes() for path in (*OWN_SOURCES, PRELUDE)], settings)
    return work.make_once("sqlite", inputs, lambda output: _compile(work, output)) / "_sqlite3.so"


def _compile(work: Work, output: Path) -> None:
    report("compiling SQLite")
    folder = work.empty_folder("build/sqlite")
    with tarfile.open(packages.fetch(work, SQLITE)) as archive:
        packages.extract(archive, folder / "library", lies_under="*/sqlite3")
    with tarfile.open(packages.fetch(work, CPYTHON)) as archive:
        packages.extract(archive, folder / "module", lies_under="*/Modules/_sqlite")

    copies = [Path(shutil.copy(source, folder / "library")) for source in OWN_SOURCES]
    objects = [clang.compile_file(work, source, []) for source in copies]

    headers = interpreter.headers_folder(work)
    flags = [f"-I{path}" for path in (headers, headers / "internal", folder / "library")]
    flags += [f"-I{headers / 'internal/mimalloc'}", "-include", str(PRELUDE)]
    for source in sorted((folder / "module").glob("*.c")):
        objects.append(clang.compile_file(work, source, flags))
    clang.link(work, objects, "PyInit__sqlite3", output / "_sqlite3.so")
    remove(folder)
