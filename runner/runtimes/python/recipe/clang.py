"""Compiles C into shared libraries for WASI, with the Clang and the linker that Zig carries."""

import os
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tools
from commands import run
from folders import Work

COMPILER_FLAGS = [
    "-target",
    "wasm32-wasi",
    # With bulk memory, every small copy would be a call to the host.
    "-mcpu=generic-bulk_memory-bulk_memory_opt",
    "-fPIC",
    "-fvisibility=hidden",
    # CPython builds its extensions with signed overflow defined, and some count on it.
    "-fwrapv",
    # Small code is quicker both to build here and to compile on the host.
    "-Os",
    "-g0",
    "-w",
    "-DNDEBUG",
    # The runtime links the libraries that these macros promise.
    "-D_WASI_EMULATED_GETPID",
    "-D_WASI_EMULATED_MMAN",
    "-D_WASI_EMULATED_PROCESS_CLOCKS",
    "-D_WASI_EMULATED_SIGNAL",
]

LINKER_FLAGS = [
    "-shared",
    "--experimental-pic",
    # What is missing is found in libpython and libc when the runtime is assembled.
    "--unresolved-symbols=import-dynamic",
    # All libraries share one namespace, so each keeps its own symbols to itself.
    "--no-export-dynamic",
    "-Bsymbolic",
    "--strip-debug",
]

# With these, `setjmp` and `longjmp` work by WebAssembly's exceptions.
SETJMP_FLAGS = [
    "-mexception-handling",
    *("-mllvm", "-wasm-enable-sjlj"),
    *("-mllvm", "-wasm-use-legacy-eh=false"),
]


def compile_files(work: Work, flags: Mapping[Path, Sequence[str]]) -> list[Path]:
    """Compiles each source with its flags, on every core. Each object lies beside its source."""

    def compile_file(source: Path) -> Path:
        output = source.with_suffix(".o")
        arguments = ["cc", *COMPILER_FLAGS, *flags[source], "-c", str(source), "-o", str(output)]
        _zig(work, arguments, failure=f"the C compiler could not compile {source}")
        return output

    with ThreadPoolExecutor(max_workers=os.cpu_count()) as pool:
        return list(pool.map(compile_file, flags))


def include_flags(folders: Sequence[Path]) -> list[str]:
    return [f"-I{folder}" for folder in folders]


def archive(work: Work, objects: Sequence[Path], output: Path) -> None:
    """Makes a static library."""
    arguments = ["ar", "qcs", str(output), _list_in_file(objects)]
    _zig(work, arguments, failure=f"the archiver could not make {output.name}")


def link(work: Work, objects: Sequence[Path], export: str, output: Path) -> None:
    """Makes a shared library of the function `export` and all that it uses."""
    arguments = ["wasm-ld", *LINKER_FLAGS, f"--export={export}", _list_in_file(objects)]
    _zig(work, [*arguments, "-o", str(output)], failure=f"the linker could not make {output.name}")


def _list_in_file(objects: Sequence[Path]) -> str:
    """Returns one argument that stands for them all, since Windows limits a command's length."""
    listing = objects[0].with_suffix(".objects")
    listing.write_text("".join(f'"{path.as_posix()}"\n' for path in objects), encoding="utf-8")
    return f"@{listing}"


def _zig(work: Work, arguments: Sequence[str], *, failure: str) -> None:
    program = tools.zig_folder(work) / ("zig.exe" if sys.platform == "win32" else "zig")
    run([program, *arguments], variables=tools.zig_variables(work), failure=failure)
