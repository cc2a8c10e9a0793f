"""The parts of `os` that WASI lacks: other processes fail by name, and the user's name is made up."""

import os
import signal
import subprocess
from typing import Any, NoReturn

from . import lacking
from .patching import replace, supply

USER = "guest"
HOME = "/home/guest"

SIGNALS = {"SIGHUP": 1, "SIGINT": 2, "SIGQUIT": 3, "SIGKILL": 9, "SIGPIPE": 13, "SIGTERM": 15}


def install() -> None:
    replace(subprocess.Popen, __init__=_start)
    for name in ("system", "execv", "execve", "execvp", "posix_spawn"):
        supply(os, **{name: _run})
    supply(os, getppid=lambda: 1, getlogin=lambda: USER)
    supply(os, pipe=lacking.refusal("a pipe"), kill=lacking.refusal("signals"))
    supply(signal, **SIGNALS)


def error(command: Any) -> lacking.Lacking:
    words = (
        os.fsdecode(command).split() if isinstance(command, str | bytes | os.PathLike) else command
    )
    program = os.path.basename(os.fsdecode(next(iter(words), "")))
    return lacking.error(f"a child process ({program})", kind=lacking.NoProgram)


def _start(_process: object, args: object, *_arguments: object, **_options: object) -> NoReturn:
    raise error(args)


def _run(command: object, *_arguments: object, **_options: object) -> NoReturn:
    raise error(command)
