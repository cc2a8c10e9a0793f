"""Builds an extension that is written in C."""

from pathlib import Path

import clang
import interpreter
import libraries
import sources
from folders import Work, remove
from tables import CExtension

# All that shapes the result, besides an extension's entry.
SETTINGS = (libraries.SETTINGS, clang.LINKER_FLAGS, interpreter.HEADERS)


def build(work: Work, extension: CExtension, output: Path) -> None:
    """Its libraries must have been built."""
    root = work.empty_folder(f"build/{extension.source.package.name}")
    sources.unpack(work, extension.source, root)

    headers = interpreter.headers_folder(work)
    include = [root / path for path in extension.include]
    include += [headers, headers / "internal", headers / "internal/mimalloc"]
    flags = clang.include_flags(include)
    flags += [*libraries.flags_to_use(work, extension.libraries), *extension.flags]
    if extension.prelude:
        flags += ["-include", str(root / extension.prelude)]

    archives = [libraries.archive(work, library) for library in extension.libraries]
    for module, patterns in extension.modules.items():
        objects = clang.compile_files(work, dict.fromkeys(sources.find(root, patterns), flags))
        export = f"PyInit_{module.rpartition('.')[2]}"
        clang.link(work, objects + archives, export, output / f"{module}.so")
    remove(root)
