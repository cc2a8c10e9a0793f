"""Reads extensions.toml, standard.toml and libraries.toml, which describe their own keys."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, TypeVar

from commands import RecipeError
from folders import SOURCE
from packages import Package

Entry = dict[str, Any]
Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class Edit:
    files: str
    old: str
    new: str


@dataclass(frozen=True)
class Source:
    """A package's files, and our changes to them."""

    package: Package
    folder: str
    added: dict[str, bytes]
    """Each file's content is here, so that a change to it is a change to the entry."""
    edits: list[Edit]


@dataclass(frozen=True)
class Library:
    """A C library, which is linked into each module that needs it."""

    name: str
    source: Source
    libraries: list["Library"]
    include: list[str]
    sources: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    private_include: list[str] = field(default_factory=list)
    uses_setjmp: bool = False
    flags: list[str] = field(default_factory=list)
    config: list[str] = field(default_factory=list)
    templates: list[str] = field(default_factory=list)
    substitutions: dict[str, str | int] = field(default_factory=dict)
    configure: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class CExtension:
    source: Source
    libraries: list[Library]
    modules: dict[str, list[str]]
    include: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    prelude: str = ""


@dataclass(frozen=True)
class RustExtension:
    source: Source
    libraries: list[Library]
    module: str
    replaced_crates: list[Package]
    crate: str | None = None
    sources: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    exports: list[str] = field(default_factory=list)


Extension = CExtension | RustExtension


def read_extensions() -> list[Extension]:
    """Those of the standard library too."""
    libraries: dict[str, Library] = {}

    def library(name: str, entry: Entry) -> Library:
        source = _source(entry)
        libraries[name] = Library(name, source, _needed(entry, libraries), **entry)
        return libraries[name]

    def extension(_name: str, entry: Entry) -> Extension:
        return _extension(entry, libraries)

    _parse("libraries.toml", library)
    return _parse("extensions.toml", extension) + _parse("standard.toml", extension)


def read(table: str) -> dict[str, Entry]:
    try:
        return tomllib.loads((SOURCE / table).read_text(encoding="utf-8"))
    except tomllib.TOMLDecodeError as error:
        raise RecipeError(f"{table} is not valid TOML: {error}") from error


def take_package(name: str, entry: Entry) -> Package:
    if "package" in entry:
        return Package(**entry.pop("package"))
    return Package("pypi", name, entry.pop("version"), entry.pop("sha256"))


def _parse(table: str, parse: Callable[[str, Entry], Parsed]) -> list[Parsed]:
    parsed = []
    for name, entry in read(table).items():
        try:
            package = take_package(name, entry)
            parsed.append(parse(name, {**_with_version(entry, package), "package": package}))
        except (KeyError, TypeError, ValueError) as error:
            raise RecipeError(f"[{name}] in {table} is not valid: {error!r}") from error
    return parsed


def _with_version(value: Any, package: Package) -> Any:
    """Replaces {version} and {number} in every text within `value`."""
    if isinstance(value, dict):
        return {key: _with_version(item, package) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_version(item, package) for item in value]
    if not isinstance(value, str):
        return value
    # Debian marks a source that it has removed files from, as in 2.15.4+dfsg.
    version = package.version.partition("+")[0]
    if "{number}" in value:
        major, minor, patch = map(int, version.split("."))
        value = value.replace("{number}", str(major * 10_000 + minor * 100 + patch))
    return value.replace("{version}", version)


def _extension(entry: Entry, libraries: dict[str, Library]) -> Extension:
    source = _source(entry)
    needed = _needed(entry, libraries)
    match entry.pop("language"):
        case "c":
            return CExtension(source, needed, **entry)
        case "rust":
            pins = entry.pop("replace", {})
            crates = [Package("crates", crate, **pin) for crate, pin in pins.items()]
            return RustExtension(source, needed, replaced_crates=crates, **entry)
        case language:
            raise ValueError(f"the language {language} is unknown")


def _source(entry: Entry) -> Source:
    paths = entry.pop("added", [])
    added = {PurePosixPath(path).name: (SOURCE / path).read_bytes() for path in paths}
    edits = [Edit(**edit) for edit in entry.pop("edits", [])]
    return Source(entry.pop("package"), entry.pop("folder", ""), added, edits)


def _needed(entry: Entry, libraries: dict[str, Library]) -> list[Library]:
    return [libraries[name] for name in entry.pop("libraries", [])]
