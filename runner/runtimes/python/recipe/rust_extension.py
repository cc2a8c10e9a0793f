"""Builds an extension that is written in Rust."""

import shutil
import tomllib
from pathlib import Path

import cargo
import clang
import interpreter
import libraries
import sources
from commands import RecipeError
from folders import Work, remove
from packages import Package
from tables import RustExtension

# One profile for all lets them share compiled crates. Optimising for size, and each crate on its
# own, is quicker than their own profiles both to build here and to compile on the host.
PROFILE = ['opt-level="s"', 'lto="off"', "codegen-units=1", 'panic="abort"', 'strip="debuginfo"']

# All that shapes the result, besides an extension's entry.
SETTINGS = (PROFILE, cargo.PYO3_CONFIG, cargo.SHARED_LIBRARY_FLAGS, clang.COMPILER_FLAGS)


def build(work: Work, extension: RustExtension, output: Path) -> None:
    name = extension.source.package.name
    folder = work.empty_folder(f"build/{name}")
    sources.unpack(work, extension.source, folder)
    _make_workspace_root(folder / "Cargo.toml")
    for crate in extension.replaced_crates:
        _replace_in_lock(work, folder, crate)

    options = [f"--config=profile.release.{setting}" for setting in PROFILE]
    if extension.crate:
        options.append(f"--package={extension.crate}")
    exports = [f"--export={function}" for function in extension.exports]
    library = cargo.build_shared_library(
        work,
        folder,
        name,
        options,
        linker_arguments=[*map(str, _compile_c(work, extension, folder)), *exports],
        variables=_library_variables(work, extension),
    )
    shutil.copyfile(library, output / f"{extension.module}.so")
    remove(folder)


def _compile_c(work: Work, extension: RustExtension, folder: Path) -> list[Path]:
    include = [libraries.headers(work, library) for library in extension.libraries]
    flags = [*clang.include_flags([interpreter.headers_folder(work), *include]), *extension.flags]
    return clang.compile_files(work, dict.fromkeys(sources.find(folder, extension.sources), flags))


def _library_variables(work: Work, extension: RustExtension) -> dict[str, str]:
    """Tells a crate such as openssl-sys where its library is."""
    variables = {}
    for library in extension.libraries:
        prefix = f"{cargo.TARGET}_{library.name}".upper().replace("-", "_")
        variables[f"{prefix}_INCLUDE_DIR"] = str(libraries.headers(work, library))
        variables[f"{prefix}_LIB_DIR"] = str(libraries.archive(work, library).parent)
        variables[f"{prefix}_LIBS"] = library.name
        variables[f"{prefix}_STATIC"] = "1"
    return variables


def _make_workspace_root(manifest: Path) -> None:
    """Keeps cargo from taking the crate for a stray member of a workspace in a folder above."""
    text = manifest.read_text(encoding="utf-8")
    if "workspace" not in tomllib.loads(text):
        manifest.write_text(f"{text}\n[workspace]\n", encoding="utf-8")


def _replace_in_lock(work: Work, folder: Path, crate: Package) -> None:
    cargo.call(
        work,
        folder,
        ["update", "--quiet", crate.name, "--precise", crate.version],
        failure=f"cargo could not find {crate}; check the network and cargo's registry settings",
    )
    lock = tomllib.loads((folder / "Cargo.lock").read_text(encoding="utf-8"))
    if crate.sha256 not in [locked.get("checksum") for locked in lock["package"]]:
        raise RecipeError(f"{crate} does not have the SHA-256 hash {crate.sha256} as pinned")
