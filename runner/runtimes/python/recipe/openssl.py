"""Configures OpenSSL, and writes the source that its Makefile would. Both take Perl."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import Any

import clang
from commands import run

# All that libcrypto is made of. libssl, which speaks TLS, is not built.
PARTS = ("libcrypto", "providers/libcommon.a", "providers/libdefault.a", "providers/liblegacy.a")

VARIABLES = {
    # Configure would refuse a Perl for Windows, whose paths do not suit the Makefile.
    "CONFIGURE_CHECKER_WARN": "1",
    # The date of the build is in the library, and the same inputs must give the same runtime.
    "SOURCE_DATE_EPOCH": "0",
}


def configure(root: Path, options: Sequence[str]) -> dict[Path, list[str]]:
    """Returns each file to compile, with its own flags."""
    _perl(root, ["Configure", *options])
    # OpenSSL's description of its build: the sources, generators and flags of each product.
    script = "print encode_json(\\%unified_info)"
    plan = json.loads(_perl(root, ["-Mconfigdata", "-MJSON::PP", "-e", script]))
    _generate_all(root, plan)

    files = {}
    for part in PARTS:
        defines = [f"-D{macro}" for macro in plan["defines"].get(part, [])]
        for product in plan["sources"][part]:
            if product.endswith(".o"):
                include = [*plan["includes"].get(product, []), *plan["includes"][part]]
                flags = clang.include_flags([root / folder for folder in include])
                files[root / plan["sources"][product][0]] = [*flags, *defines]
    return files


def _generate_all(root: Path, plan: dict[str, Any]) -> None:
    def generate(name: str) -> None:
        text = _perl(root, _generator(name, plan))
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")

    missing = [
        name
        for name in plan["generate"]
        if name.endswith((".c", ".h", ".inc")) and not (root / name).exists()
    ]
    # These are made from another that is generated.
    later = [name for name in missing if "$(BLDDIR)" in " ".join(plan["generate"][name])]
    with ThreadPoolExecutor(max_workers=os.cpu_count()) as pool:
        list(pool.map(generate, [name for name in missing if name not in later]))
        list(pool.map(generate, later))


def _generator(name: str, plan: dict[str, Any]) -> list[str]:
    """The arguments with which Perl prints that file."""
    script, *arguments = plan["generate"][name]
    folders = [*plan["includes"].get(name, []), *plan["includes"].get(script, [])]
    options = [f"-I{folder}" for folder in folders]
    if name == "crypto/buildinf.h":
        return [script, "zig cc", "wasi"]
    if not script.endswith(".in"):
        paths = [text.replace("$(SRCDIR)", ".").replace("$(BLDDIR)", ".") for text in arguments]
        return [*options, script, *paths]

    # A template. A module that it needs is given as a path, or as FOLDER|PATH.
    for needed in plan["depends"].get(name, []):
        if needed.endswith(".pm"):
            folder, _, path = needed.rpartition("|" if "|" in needed else "/")
            module = "::".join(PurePosixPath(path).with_suffix("").parts)
            options += [f"-I{folder or '.'}", f"-M{module}"]
    return ["-Mconfigdata", *options, "util/dofile.pl", "-oMakefile", script]


def _perl(root: Path, arguments: Sequence[str]) -> str:
    return run(
        ["perl", "-I.", *arguments],
        folder=root,
        variables=VARIABLES,
        capture=True,
        failure="Perl could not configure OpenSSL; check that it has its standard modules",
    )
