"""Makes WORK/extensions match extensions.toml and standard.toml."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from pathlib import Path

import c_extension
import interpreter
import libraries
import packages
import rust_extension
import tables
from commands import RecipeError, is_installed, report
from folders import Work, remove
from tables import CExtension, Extension, Library, RustExtension


def build_all(work: Work) -> Path:
    """Returns a folder that holds DISTRIBUTION/MODULE.so for each native module."""
    extensions = tables.read_extensions()
    folder = work.folder("extensions")
    names = {extension.source.package.name for extension in extensions}
    for built in folder.iterdir():
        if built.is_dir() and built.name not in names:
            remove(built)

    outdated = [
        extension
        for extension in extensions
        if not work.is_made(_folder_name(extension), _inputs(extension))
    ]
    # Fetching comes first, so that a missing tool or a wrong hash shows in seconds, not minutes.
    for extension in outdated:
        _fetch(work, extension)
    _build_two_at_a_time(work, outdated)
    return folder


def _fetch(work: Work, extension: Extension) -> None:
    report(f"fetching {extension.source.package}")
    packages.fetch(work, extension.source.package)
    interpreter.headers_folder(work)
    for library in _with_needs(extension.libraries):
        if library.configure and not is_installed("perl"):
            raise RecipeError("perl was not found; install it, since OpenSSL is configured with it")
        packages.fetch(work, library.source.package)


def _build_two_at_a_time(work: Work, extensions: Sequence[Extension]) -> None:
    # Cargo locks its target folder, so one of the two is in Rust and the other in C.
    rust_builder = ThreadPoolExecutor(max_workers=1)
    c_builder = ThreadPoolExecutor(max_workers=1)
    try:
        builds = []
        # Those in Rust come first, so that their libraries are ready when their turn comes.
        for extension in sorted(extensions, key=lambda each: isinstance(each, CExtension)):
            needs = [
                c_builder.submit(libraries.build, work, library)
                for library in _with_needs(extension.libraries)
            ]
            builder = rust_builder if isinstance(extension, RustExtension) else c_builder
            builds += [*needs, builder.submit(_build, work, extension, needs)]
        for finished in as_completed(builds):
            finished.result()
    finally:
        # After a failure, what has started is finished, and so is kept for the next run.
        rust_builder.shutdown(wait=False, cancel_futures=True)
        c_builder.shutdown(cancel_futures=True)
        rust_builder.shutdown()


def _with_needs(wanted: Sequence[Library]) -> list[Library]:
    """Each comes after those that it needs."""
    return [each for library in wanted for each in (*_with_needs(library.libraries), library)]


def _build(work: Work, extension: Extension, needs: Sequence[Future[None]]) -> None:
    def fill(output: Path) -> None:
        report(f"compiling {extension.source.package}")
        if isinstance(extension, CExtension):
            c_extension.build(work, extension, output)
        else:
            rust_extension.build(work, extension, output)

    for library in needs:
        library.result()
    work.make_once(_folder_name(extension), _inputs(extension), fill)


def _folder_name(extension: Extension) -> str:
    return f"extensions/{extension.source.package.name}"


def _inputs(extension: Extension) -> object:
    language = c_extension if isinstance(extension, CExtension) else rust_extension
    return (extension, language.SETTINGS, interpreter.CRATE)
