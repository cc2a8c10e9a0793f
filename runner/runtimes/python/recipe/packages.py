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
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import tools
from commands import UV, RecipeError, run
from folders import Work

NETWORK_TIMEOUT_SECONDS = 120

# A release of Debian moves from the first to the second some years after its end.
DEBIAN_ARCHIVES = ("https://deb.debian.org/debian", "https://archive.debian.org/debian")

# It keeps every file that Debian ever had, under its SHA-1 hash.
DEBIAN_SNAPSHOTS = "https://snapshot.debian.org/file"


@dataclass(frozen=True)
class Package:
    registry: str
    """One of "pypi" (for a source distribution), "crates", "conda-forge" and "debian" (for the
    source as its makers released it)."""
    name: str
    version: str
    """On conda-forge, the version and the build, as in the package's file name."""
    sha256: str
    sha1: str = field(default="", repr=False)
    """On Debian, for a file that may leave the archive. It finds the file, and is not trusted."""
    compression: str = field(default="xz", repr=False)
    """On Debian, how the file's name ends."""

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


def fetch(work: Work, package: Package) -> Path:
    """Returns the package's archive, whose hash has been checked."""
    archive = work.folder("downloads") / f"{package.registry}-{package.name}-{package.version}"
    if archive.is_file() and _sha256(archive) == package.sha256:
        return archive
    fetch_unchecked(work, package, archive)
    found = _sha256(archive)
    if found != package.sha256:
        raise RecipeError(f"{package} has the SHA-256 hash {found}, not {package.sha256} as pinned")
    return archive


def fetch_unchecked(work: Work, package: Package, archive: Path) -> None:
    match package.registry:
        case "pypi":
            _fetch_source_distribution(package, archive)
        case "crates":
            _fetch_crate(package, archive)
        case "conda-forge":
            _fetch_conda_package(work, package, archive)
        case "debian":
            _fetch_debian_source(package, archive)
        case _:
            raise RecipeError(f"{package} names the unknown registry {package.registry!r}")


def unpack(work: Work, package: Package, folder: Path, *, part: str = "") -> None:
    """Fills `folder` with the one top folder of the package's archive, or with its folder `part`."""
    with tarfile.open(fetch(work, package)) as archive:
        extract(archive, folder, lies_under=f"*/{part}")


def debian_archives() -> list[str]:
    mirror = os.environ.get("DEBIAN_MIRROR")
    return [mirror.rstrip("/")] if mirror else list(DEBIAN_ARCHIVES)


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


def resolve(requirement: str, option: str) -> str:
    """Returns a pylock.toml, from the user's own index."""
    options = ["--quiet", option, "--format=pylock.toml", "--python-version=3.14"]
    # Otherwise uv downloads a Python 3.14, which it has no use for.
    options.append(f"--python={sys.executable}")
    return run(
        [UV, "pip", "compile", *options, "-"],
        stdin=requirement,
        capture=True,
        failure=f"uv could not find {requirement}; check the network and uv's index settings",
    )


def download(title: str, url: str, file: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=NETWORK_TIMEOUT_SECONDS) as response:
            file.write_bytes(response.read())
    except (OSError, http.client.HTTPException) as error:
        raise RecipeError(f"{title} could not be downloaded: {error}") from error


def _fetch_source_distribution(package: Package, archive: Path) -> None:
    # With --no-deps uv reads no metadata, and so runs no build backend. With --no-build it would
    # leave the source distribution out of its answer.
    lock = resolve(f"{package.name}=={package.version}", "--no-deps")
    url = tomllib.loads(lock)["packages"][0].get("sdist", {}).get("url")
    if url is None:
        raise RecipeError(f"the package index has no source distribution of {package}")
    download(str(package), url, archive)


def _fetch_debian_source(package: Package, archive: Path) -> None:
    name = package.name
    initial = name[:4] if name.startswith("lib") else name[0]
    path = f"pool/main/{initial}/{name}/{name}_{package.version}.orig.tar.{package.compression}"
    urls = [f"{root}/{path}" for root in debian_archives()]
    if package.sha1:
        urls.append(f"{DEBIAN_SNAPSHOTS}/{package.sha1}")
    failures = []
    for url in urls:
        try:
            return download(str(package), url, archive)
        except RecipeError as error:
            failures.append(error)
    raise RecipeError(f"{failures[0]}; check the network, or set DEBIAN_MIRROR")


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
