"""The recipe's steps, in order."""

import shutil

import cargo
import extensions
import interpreter
import tools
from commands import report, run
from folders import SOURCE, Work


def build(work: Work) -> None:
    cargo.check_installed()
    tools.install(work)
    crate = interpreter.crate_folder(work)
    native_modules = extensions.build_all(work)

    report("compiling the engine")
    engine = cargo.build_shared_library(work, SOURCE, "the engine", ["--package=engine"])
    report("compiling the linker")
    assemble = cargo.build_program(work, SOURCE, "assemble")

    report("linking the runtime")
    out = work.empty_folder("out")
    parts = [crate, engine, native_modules]
    run([assemble, *parts, out], failure="the runtime could not be linked")

    python_files = shutil.ignore_patterns("*.py", "__pycache__")
    shutil.copytree(tools.zoneinfo_folder(work), out / "zoneinfo", ignore=python_files)
    bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(SOURCE / "lib", out / "lib", ignore=bytecode, dirs_exist_ok=True)


def lint(work: Work) -> None:
    cargo.check_installed()
    tools.install(work)
    cargo.call(work, SOURCE, ["fmt", "--all", "--check"], failure="the Rust code is not formatted")
    for crate, options in [("engine", ["--target", cargo.TARGET]), ("assemble", [])]:
        clippy = ["clippy", "--locked", "--release", *options, "--package", crate]
        cargo.call(
            work, SOURCE, [*clippy, "--", "-D", "warnings"], failure=f"clippy refuses {crate}"
        )
