"""Builds a C library into WORK/libraries/NAME, as its headers and a static library."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import clang
import openssl
import sources
import tools
from commands import report
from folders import Work, remove
from tables import Library

SETJMP_FUNCTIONS = "lib/libc/wasi/libc-top-half/musl/src/setjmp/wasm32/rt.c"

# The kind of exception that `longjmp` throws. Each module has its own, since no jump leaves one.
LONGJMP_TAG = r"""
__asm__(".tagtype __c_longjmp i32\n.globl __c_longjmp\n.hidden __c_longjmp\n__c_longjmp:\n");
"""

# All that shapes the result, besides a library's entry.
SETTINGS = (clang.COMPILER_FLAGS, clang.SETJMP_FLAGS, LONGJMP_TAG)


def build(work: Work, library: Library) -> None:
    """The libraries that it needs must have been built."""
    work.make_once(
        f"libraries/{library.name}",
        (library, SETTINGS),
        lambda output: _compile(work, library, output),
    )


def headers(work: Work, library: Library) -> Path:
    return work.root / "libraries" / library.name / "include"


def archive(work: Work, library: Library) -> Path:
    return work.root / "libraries" / library.name / f"lib{library.name}.a"


def flags_to_use(work: Work, libraries: Sequence[Library]) -> list[str]:
    flags = clang.include_flags([headers(work, library) for library in libraries])
    if any(library.uses_setjmp for library in libraries):
        flags += clang.SETJMP_FLAGS
    return flags


def _compile(work: Work, library: Library, output: Path) -> None:
    report(f"compiling {library.name}")
    root = work.empty_folder(f"build/{library.name}")
    sources.unpack(work, library.source, root)
    include = [root / path for path in library.include]
    if library.configure:
        files = openssl.configure(root, library.configure)
    else:
        _write_configuration(library, root)
        found = sources.find(root, library.sources, library.exclude)
        private = [root / path for path in library.private_include]
        files = dict.fromkeys(found, clang.include_flags([root, *include, *private]))
    flags = [*flags_to_use(work, library.libraries), *library.flags]
    if library.uses_setjmp:
        files[_add_setjmp(work, root)] = []
        flags += clang.SETJMP_FLAGS
    objects = clang.compile_files(work, {file: [*own, *flags] for file, own in files.items()})
    clang.archive(work, objects, output / archive(work, library).name)

    for folder in include:
        for header in folder.rglob("*.h"):
            copy = output / "include" / header.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(header, copy)
    remove(root)


def _add_setjmp(work: Work, root: Path) -> Path:
    """Returns the source of what a jump needs at run time, which libc.so lacks."""
    functions = (tools.zig_folder(work) / SETJMP_FUNCTIONS).read_text(encoding="utf-8")
    source = root / "setjmp_runtime.c"
    source.write_text(functions + LONGJMP_TAG, encoding="utf-8")
    return source


def _write_configuration(library: Library, root: Path) -> None:
    """Writes the headers that its configure script would."""
    if library.config:
        (root / "config.h").write_text("".join(f"#define {macro} 1\n" for macro in library.config))

    def substitute(placeholder: re.Match[str]) -> str:
        return str(library.substitutions.get(placeholder[1], 0))

    def define(line: re.Match[str]) -> str:
        return f"#define {line[1]} 1" if line[1] in library.config else ""

    for name in library.templates:
        template = root / name
        text = re.sub(r"@(\w+)@", substitute, template.read_text(encoding="utf-8"))
        text = re.sub(r"#cmakedefine (\w+).*", define, text)
        template.with_suffix("").write_text(text, encoding="utf-8")
