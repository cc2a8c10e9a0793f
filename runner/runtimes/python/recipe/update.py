"""Moves every entry of the tables to its newest release."""

import dataclasses
import functools
import hashlib
import lzma
import re
import tomllib

import packages
import tables
from commands import RecipeError, report, run
from folders import SOURCE, Work
from packages import Package

TABLES = ("extensions.toml", "standard.toml", "libraries.toml")

# A package that needs one exact version of an extension, and so chooses it.
CHOSEN_BY = {"pydantic-core": "pydantic"}

# Debian's other packages come from "testing", which has their makers' recent releases.
SUITES = {"python3.13": "stable"}


def update_all(work: Work) -> None:
    # Nothing is written until all are found, so that a failure leaves the tables as they were.
    texts = {table: _updated(work, table) for table in TABLES}
    for table, text in texts.items():
        (SOURCE / table).write_bytes(text.encode())


def _updated(work: Work, table: str) -> str:
    text = (SOURCE / table).read_text(encoding="utf-8")
    for name, entry in tables.read(table).items():
        old = tables.take_package(name, entry)
        new = _newest(work, old)
        if new.version == old.version:
            report(f"{old} is the newest")
        else:
            report(f"{old} moves to {new.version}")
            text = _repin(text, name, _with_hashes(work, new))
    return text


def _repin(text: str, name: str, package: Package) -> str:
    """Changes only the values, so that comments are kept."""
    start = text.index(f"\n[{name}]\n") + 1
    following = text.find("\n[", start)
    end = len(text) if following < 0 else following
    entry = text[start:end]
    for key, value in dataclasses.asdict(package).items():
        entry = re.sub(rf'(?m)^((?:package\.)?{key}) = ".*"$', rf'\1 = "{value}"', entry)
    return text[:start] + entry + text[end:]


def _with_hashes(work: Work, package: Package) -> Package:
    archive = work.folder("updates") / "archive"
    packages.fetch_unchecked(work, package, archive)
    content = archive.read_bytes()
    sha256 = hashlib.sha256(content).hexdigest()
    if package.sha256 not in ("", sha256):
        raise RecipeError(f"{package} does not have the hash that its registry lists")
    return dataclasses.replace(package, sha256=sha256, sha1=hashlib.sha1(content).hexdigest())


def _newest(work: Work, package: Package) -> Package:
    match package.registry:
        case "pypi":
            return _newest_distribution(package.name)
        case "crates":
            return _newest_crate(work, package.name)
        case "debian":
            return _newest_debian_source(work, package.name)
        case _:
            raise RecipeError(f"{package} cannot be updated from {package.registry}")


def _newest_distribution(name: str) -> Package:
    # A package's needs are read from its wheel, so that no build backend is run.
    option = "--no-build" if name in CHOSEN_BY else "--no-deps"
    lock = tomllib.loads(packages.resolve(CHOSEN_BY.get(name, name), option))
    version = next(locked["version"] for locked in lock["packages"] if locked["name"] == name)
    return Package("pypi", name, version, sha256="")


def _newest_crate(work: Work, name: str) -> Package:
    description = run(
        ["cargo", "info", "--quiet", "--color=never", "--registry=crates-io", name],
        folder=work.folder("updates"),
        capture=True,
        failure=f"cargo could not find {name}; check the network and cargo's registry settings",
    )
    # Within a workspace that has the crate, cargo describes that version and names the latest.
    found = re.search(r"(?m)^version: (?:\S+ \(latest )?([^\s)]+)", description)
    if not found:
        raise RecipeError(f"cargo did not give the version of {name}")
    return Package("crates", name, found[1], sha256="")


def _newest_debian_source(work: Work, name: str) -> Package:
    suite = SUITES.get(name, "testing")
    original = rf"(?m)^ (\w{{64}}) \d+ {re.escape(name)}_(\S+)\.orig\.tar\.(\w+)$"
    for entry in _debian_index(work, suite).split("\n\n"):
        # An older version stays in the index while another package was built with it.
        is_current = "\nExtra-Source-Only: yes" not in entry
        if is_current and (found := re.search(original, entry)):
            return Package("debian", name, found[2], found[1], compression=found[3])
    raise RecipeError(f"Debian's {suite} release has no source of {name}")


@functools.cache
def _debian_index(work: Work, suite: str) -> str:
    index = work.folder("updates") / "Sources.xz"
    url = f"{packages.debian_archives()[0]}/dists/{suite}/main/source/Sources.xz"
    packages.download("Debian's index of sources", url, index)
    return lzma.decompress(index.read_bytes()).decode()
