"""Fetches pinned packages from the registries that the user's own clients are set to use."""

import asyncio
import hashlib
import http.client
import os
import shutil
import sys
import tarfile
import tomllib
import urllib.request
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import tools
from commands import UV, RecipeError, run
from folders import Work

NETWORK_TIMEOUT_SECONDS = 120

# A release of Debian moves from the first to the second some years after its end.
DEBIAN_ARCHIVES = ("https://deb.debian.org/debian", "https://archive.debian.org/debian")


@dataclass(frozen=True)
class Package:
    registry: str
    """One of "pypi" (for a source distribution), "crates", "npm", "conda-forge" and "debian"
    (for the source as its makers released it)."""
    name: str
    version: str
    """On conda-forge, the version and the build, as in the package's file name."""
    sha256: str

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


def fetch(work: Work, package: Package) -> Path:
    """Returns the package's archive, whose hash has been checked."""
    archive = work.folder("downloads") / f"{package.registry}-{package.name}-{package.version}"
    if archive.is_file() and _sha256(archive) == package.sha256:
        return archive
    match package.registry:
        case "pypi":
            _fetch_source_distribution(package, archive)
        case "crates":
            _fetch_crate(package, archive)
        case "npm":
            _fetch_npm_package(package, archive)
        case "conda-forge":
            _fetch_conda_package(work, package, archive)
        case "debian":
            _fetch_debian_source(package, archive)
        case _:
            raise RecipeError(f"{package} names the unknown registry {package.registry!r}")
    found = _sha256(archive)
    if found != package.sha256:
        raise RecipeError(f"{package} has the SHA-256 hash {found}, not {package.sha256} as pinned")
    return archive


def unpack(work: Work, package: Package, folder: Path) -> None:
    """Fills `folder` with what is in the one top folder of the package's archive."""
    with tarfile.open(fetch(work, package)) as archive:
        extract(archive, folder, lies_under="*")


def extract(archive: tarfile.TarFile, folder: Path, *, lies_under: str) -> None:
    """Extracts the plain files below the archive's folder `lies_under`, which may be a pattern.

    Links are left out, since Windows cannot make them and no build needs them.
    """
    depth = len(PurePosixPath(lies_under).parts)
    for member in archive:
        parts = PurePosixPath(member.name).parts
        if not member.isfile() or not PurePosixPath(*parts[:depth]).match(lies_under):
            continue
        path = folder.joinpath(*parts[depth:]).resolve()
        contents = archive.extractfile(member)
        if contents is None or not path.is_relative_to(folder.resolve()):
            raise RecipeError(f"the archive's file {member.name} cannot be unpacked into {folder}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.read())


def _fetch_source_distribution(package: Package, archive: Path) -> None:
    # With --no-deps uv reads no metadata, and so runs no build backend. With --no-build it would
    # leave the source distribution out of its answer.
    options = ["--quiet", "--no-deps", "--format=pylock.toml", "--python-version=3.14"]
    # Otherwise uv downloads a Python 3.14, which it has no use for.
    options.append(f"--python={sys.executable}")
    lock = run(
        [UV, "pip", "compile", *options, "-"],
        stdin=f"{package.name}=={package.version}",
        capture=True,
        failure=f"uv could not find {package}; check the network and uv's index settings",
    )
    url = tomllib.loads(lock)["packages"][0].get("sdist", {}).get("url")
    if url is None:
        raise RecipeError(f"the package index has no source distribution of {package}")
    _download(package, url, archive)


def _fetch_debian_source(package: Package, archive: Path) -> None:
    name = package.name
    path = f"pool/main/{name[0]}/{name}/{name}_{package.version}.orig.tar.xz"
    mirror = os.environ.get("DEBIAN_MIRROR")
    failures = []
    for root in [mirror] if mirror else DEBIAN_ARCHIVES:
        try:
            return _download(package, f"{root.rstrip('/')}/{path}", archive)
        except RecipeError as error:
            failures.append(error)
    raise RecipeError(f"{failures[0]}; check the network, or set DEBIAN_MIRROR")


def _download(package: Package, url: str, archive: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=NETWORK_TIMEOUT_SECONDS) as response:
            archive.write_bytes(response.read())
    except (OSError, http.client.HTTPException) as error:
        raise RecipeError(f"{package} could not be downloaded: {error}") from error


def _fetch_crate(package: Package, archive: Path) -> None:
    # Unlike `cargo fetch`, this downloads none of the crate's dependencies.
    run(
        ["cargo", "info", "--quiet", "--registry=crates-io", f"{package.name}@{package.version}"],
        folder=archive.parent,
        capture=True,
        failure=f"cargo could not fetch {package}; check the network and cargo's registry settings",
    )
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    # There is a folder for each registry that cargo has used, and two may have a crate's name.
    copies = list(home.glob(f"registry/cache/*/{package.name}-{package.version}.crate"))
    if not copies:
        raise RecipeError(f"cargo did not leave {package} in {home}")
    genuine = [copy for copy in copies if _sha256(copy) == package.sha256]
    shutil.copyfile((genuine or copies)[0], archive)


def _fetch_npm_package(package: Package, archive: Path) -> None:
    options = ["--ignore-scripts", "--loglevel=error", "--fetch-retries=1"]
    name = run(
        ["npm", "pack", *options, f"{package.name}@{package.version}"],
        folder=archive.parent,
        capture=True,
        failure=f"npm could not fetch {package}; check the network and npm's registry settings",
    )
    (archive.parent / name.strip()).replace(archive)


def _fetch_conda_package(work: Work, package: Package, archive: Path) -> None:
    rattler = tools.load(work, "rattler")
    streaming = tools.load(work, "rattler.package_streaming")
    # The build for Linux serves on every system, since nothing in it is run.
    channel = rattler.Channel("conda-forge").base_url.rstrip("/")
    url = f"{channel}/linux-64/{package.name}-{package.version}.conda"
    try:
        # Mirrors, proxies and certificates are set as for pixi, which is built on rattler.
        settings = rattler.Config.load_from_default_locations("pixi")
        client = rattler.Client.from_config(settings, timeout=NETWORK_TIMEOUT_SECONDS)
        asyncio.run(streaming.download_to_path(client, url, archive))
    except Exception as error:  # rattler's errors have no narrower class in common.
        cause = " ".join(str(error).split())
        raise RecipeError(f"{package} could not be downloaded from conda-forge: {cause}") from error


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
