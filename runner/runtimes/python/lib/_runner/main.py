"""What the engine calls. Modules are imported within functions, since their order matters."""

import contextlib
import os
import sys

import _host

PACKAGES = "/opt/package/site"
LOCAL = "/opt/package/local"
METADATA = "/opt/package/metadata"
# What the author has installed in a project's own environment. Only `runner build` has it.
INSTALLED = "/opt/package/installed"
CACHE = "/opt/runner/cache"

# The host makes every connection itself, so a library has no use for these.
PROXIES = ("all_proxy", "http_proxy", "https_proxy")

_embedded_executable = ""


def prepare() -> None:
    _install()
    _forget_other_versions()


def preload() -> list[str] | None:
    """See `preloading.preload` for the result."""
    from . import preloading

    return preloading.preload()


def run_package() -> None:
    _name, _key, executable, *arguments = _host.arguments()
    _start(executable, arguments)


def embed() -> None:
    global _embedded_executable
    from . import embedding

    _embedded_executable = _host.arguments()[1]
    embedding.install()
    if _embedded_executable.startswith("/"):
        # So that a mistake in its syntax fails the build.
        with open(_embedded_executable, "rb") as file:
            compile(file.read(), _embedded_executable, "exec")
    _install()
    if preload() is None:
        raise RuntimeError(
            "a library made a key as it was imported, which every instance would share"
        )


def run_embedded() -> None:
    _start(_embedded_executable, _host.arguments()[1:])


def _install() -> None:
    from . import imports

    imports.install()
    from . import descriptors, files, stdio  # noqa: F401

    stdio.install()
    files.install()
    from .net import sockets

    sockets.install()
    import site
    import zoneinfo

    from . import loop, processes, program, threads, zones  # noqa: F401 - to have it ready

    for part in (loop, processes, threads, zones):
        part.install()
    zoneinfo.reset_tzpath([zones.FOLDER])
    site.setquit()
    for folder in filter(os.path.isdir, (PACKAGES, INSTALLED)):
        site.addsitedir(folder)


def _forget_other_versions() -> None:
    import shutil

    key = os.path.basename(sys.pycache_prefix or "").partition(".")[0]
    for entry in os.scandir(CACHE):
        if not entry.name.startswith(f"{key}."):
            # Another instance may be doing the same.
            with contextlib.suppress(OSError):
                (shutil.rmtree if entry.is_dir() else os.unlink)(entry.path)


def _start(executable: str, arguments: list[str]) -> None:
    from . import preloading, program, zones

    os.environ.update(pair for pair in _host.environment() if pair[0].lower() not in PROXIES)
    _host.watch_memory()
    preloading.reseed()
    zones.set_local()
    with contextlib.suppress(OSError, KeyError):
        os.chdir(os.environ.get("PWD") or os.environ["HOME"])
    # After the libraries that a package installs, as if it were one of them.
    sys.path.extend(filter(os.path.isdir, (f"{LOCAL}/src", LOCAL, METADATA)))
    program.run(executable, arguments)
