"""Lays out the source of an extension or a library, and finds files in it."""

from collections.abc import Sequence
from pathlib import Path

import packages
from commands import RecipeError
from folders import Work
from tables import Source


def unpack(work: Work, source: Source, root: Path) -> None:
    packages.unpack(work, source.package, root, part=source.folder)
    for name, content in source.added.items():
        (root / name).write_bytes(content)
    for edit in source.edits:
        old, new = edit.old.encode(), edit.new.encode()
        files = [file for file in root.glob(edit.files) if old in file.read_bytes()]
        if not files:
            raise RecipeError(f"{edit.files} in {source.package} has no {edit.old!r} to replace")
        for file in files:
            file.write_bytes(file.read_bytes().replace(old, new))


def find(root: Path, patterns: Sequence[str], exclude: Sequence[str] = ()) -> list[Path]:
    found = []
    for pattern in patterns:
        matches = sorted(root.glob(pattern))
        if not matches:
            raise RecipeError(f"no file in {root} matches {pattern}")
        found += matches
    excluded = {path for pattern in exclude for path in root.glob(pattern)}
    return [path for path in found if path not in excluded]
