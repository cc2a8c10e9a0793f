"""Runs cargo, and has it make shared libraries for CPython on WASI."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import clang
import tools
from commands import RecipeError, is_installed, run
from folders import SOURCE, Work, write_if_changed

TARGET = "wasm32-wasip2"

# PyO3 would otherwise learn these by running the interpreter.
PYO3_CONFIG = """\
implementation=CPython
version=3.14
shared=true
abi3=false
pointer_width=32
build_flags=
suppress_build_script_link_lines=true
"""

SHARED_LIBRARY_FLAGS = [
    # Every library must share the one libc.so, not carry a copy with its own heap.
    "-Clink-self-contained=n",
    "-Clink-arg=--skip-wit-component",
    *(f"-Clink-arg={flag}" for flag in clang.LINKER_FLAGS),
]


def check_installed() -> None:
    if not is_installed("cargo"):
        raise RecipeError("cargo was not found; install Rust with rustup")
    libraries = run(
        ["rustc", "--print=target-libdir", "--target", TARGET],
        folder=SOURCE,
        capture=True,
        failure=f"rustc does not know the target {TARGET}; run `rustup update`",
    )
    if not Path(libraries.strip()).is_dir():
        raise RecipeError(f"Rust lacks its WebAssembly target; run `rustup target add {TARGET}`")


def build_shared_library(
    work: Work,
    folder: Path,
    name: str,
    options: Sequence[str],
    *,
    linker_arguments: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
) -> Path:
    """Builds a crate that uses PyO3, and returns the WebAssembly file."""
    # Rust's standard library asks the linker for a libc.a, which an empty archive satisfies.
    stand_ins = work.folder("rust")
    write_if_changed(stand_ins / "libc.a", "!<arch>\n")
    command = ["rustc", "--lib", "--crate-type=cdylib", "--target", TARGET, *options]
    flags = ["--", "-L", str(stand_ins), *SHARED_LIBRARY_FLAGS]
    flags += [f"-Clink-arg={argument}" for argument in linker_arguments]
    return _build(work, folder, name, command, flags, variables or {})


def build_program(work: Work, folder: Path, crate: str) -> Path:
    """Builds a crate for this system, and returns the executable."""
    return _build(work, folder, crate, ["build", "--package", crate], [], {})


def call(work: Work, folder: Path, arguments: Sequence[str], *, failure: str) -> None:
    run(["cargo", *arguments], folder=folder, variables=_variables(work), failure=failure)


def _build(
    work: Work,
    folder: Path,
    name: str,
    command: list[str],
    flags: list[str],
    variables: Mapping[str, str],
) -> Path:
    # A step of its own, so that a failure names the right cause.
    call(
        work,
        folder,
        ["fetch", "--quiet", "--locked", "--target", TARGET],
        failure=f"cargo could not fetch the crates of {name}; check the network and Cargo.lock",
    )
    options = ["--quiet", "--locked", "--release", "--message-format=json-render-diagnostics"]
    output = run(
        ["cargo", *command, *options, *flags],
        folder=folder,
        variables={**_variables(work), **variables},
        capture=True,
        failure=f"cargo could not compile {name}",
    )
    messages = [json.loads(line) for line in output.splitlines()]
    # What was asked for is built last.
    artifact = [message for message in messages if message["reason"] == "compiler-artifact"][-1]
    return Path(artifact["executable"] or artifact["filenames"][0])


def _variables(work: Work) -> dict[str, str]:
    config = work.folder("rust") / "pyo3-config.txt"
    write_if_changed(config, PYO3_CONFIG)
    return {
        "CARGO_TARGET_DIR": str(work.root / "target"),
        # The user's own flags are meant for another target.
        "CARGO_ENCODED_RUSTFLAGS": "",
        "PYO3_CONFIG_FILE": str(config),
        "PYO3_BUILD_EXTENSION_MODULE": "1",
        # For crates with C in them. Zig goes by the PATH, since a command is split at spaces.
        "PATH": f"{tools.zig_folder(work)}{os.pathsep}{os.environ.get('PATH', '')}",
        "CC_wasm32_wasip2": "zig cc",
        "AR_wasm32_wasip2": "zig ar",
        "CFLAGS_wasm32_wasip2": " ".join(clang.COMPILER_FLAGS),
        **tools.zig_variables(work),
    }
