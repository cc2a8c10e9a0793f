"""What the engine calls. Modules are imported within functions, since their order matters."""

import _thread
import contextlib
import os
import sys

import _host

PACKAGES = "/opt/package/site"
LOCAL = "/opt/package/local"
METADATA = "/opt/package/metadata"

# The host makes every connection itself, so a library has no use for these.
PROXIES = ("all_proxy", "http_proxy", "https_proxy")

_embedded_executable = ""


def prepare() -> None:
    _install()


def preload() -> list[str] | None:
    """See `preloading.preload` for the result."""
    from . import libraries, preloading

    is_basic = _host.arguments()[4:] == ["basic"]
    home = dict(_host.environment()).get("HOME")
    return preloading.preload(libraries.USUAL, [] if is_basic else libraries.noted(), home)


def run_package() -> None:
    from . import libraries

    libraries.begin_noting()
    _name, _key, layout, executable, *arguments = _host.arguments()
    _start(executable, arguments, layout if layout.startswith("/") else LOCAL)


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
    from . import libraries, preloading

    if preloading.preload([*libraries.USUAL, *libraries.LIKELY], [], home=None) is None:
        raise RuntimeError(
            "a library made a key as it was imported, which every instance would share"
        )


def compile_library() -> None:
    from . import library_bytecode

    library_bytecode.make_all()


def run_embedded() -> None:
    _start(_embedded_executable, _host.arguments()[1:], LOCAL)


def _install() -> None:
    from . import imports

    imports.install()
    from . import errors

    errors.install()
    # `threading` looks for it as it is imported.
    vars(_thread)["get_native_id"] = _thread.get_ident
    from . import descriptors, files, processes, time_formats

    for part in (descriptors, files, processes, time_formats):
        part.install()
    from .net import sockets

    sockets.install()
    import asyncio  # noqa: F401 - to have it ready
    import site

    from . import program, zones  # noqa: F401 - to have it ready

    zones.install()
    site.setquit()
    if os.path.isdir(PACKAGES):
        site.addsitedir(PACKAGES)


def _start(executable: str, arguments: list[str], project: str) -> None:
    """`project` is the folder of a local server. It is one of the user's if that runs in place."""
    from . import preloading, processes, program, zones

    processes.start_clock()
    os.environ.update(pair for pair in _host.environment() if pair[0].lower() not in PROXIES)
    _host.watch_memory()
    preloading.reseed()
    zones.set_local()
    with contextlib.suppress(OSError, KeyError):
        os.chdir(os.environ.get("PWD") or os.environ["HOME"])
    # After the libraries that a package installs, as if it were one of them.
    sys.path.extend(filter(os.path.isdir, (f"{project}/src", project, METADATA)))
    first = _python_path()
    if executable.startswith("/"):
        first.insert(0, os.path.dirname(executable))
    elif project != LOCAL and executable.endswith(":"):
        # As `python -m` does when it is started there.
        first.insert(0, project)
    sys.path[:0] = first
    for folder in first:
        if not folder.startswith(PACKAGES):
            preloading.give_way_to(folder)
    program.run(executable, arguments)


def _python_path() -> list[str]:
    """It may have been written for Windows, whose folders are parted by semicolons."""
    value = os.environ.get("PYTHONPATH", "")
    folders = value.split(";" if ";" in value else ":") if value else []
    return [os.path.abspath(folder) for folder in folders]
