"""The parts of `os` that WASI lacks: other processes fail by name, and the user's name is made up."""

import os
import re
import shlex
import signal
import subprocess
import time
from typing import Any, NoReturn

import _host

from . import lacking, pages
from .patching import replace, supply

USER = "guest"
HOME = "/home/guest"

SIGNALS = {"SIGHUP": 1, "SIGINT": 2, "SIGQUIT": 3, "SIGKILL": 9, "SIGPIPE": 13, "SIGTERM": 15}

# A shell's command may begin by setting variables, whose values are not to be shown.
SETTINGS = re.compile(r"""^\s*(\w+=("[^"]*"|'[^']*'|[^\s"'])*\s+)*""")

_started = 0


def install() -> None:
    replace(subprocess.Popen, __init__=_start)
    supply(os, system=_system)
    for name in ("execv", "execve", "execvp", "posix_spawn"):
        supply(os, **{name: _run})
    supply(os, getppid=lambda: 1, getlogin=lambda: USER)
    supply(os, kill=_kill)
    # A handler runs between two bytecodes, and no signal interrupts a wait.
    supply(signal, **SIGNALS, siginterrupt=lambda _number, _interrupts: None)
    supply(signal, valid_signals=lambda: set(range(1, signal.NSIG)))
    # wasi-libc's count the time spent waiting too.
    replace(time, process_time_ns=_process_time_ns, process_time=lambda: _process_time_ns() / 1e9)
    replace(os, times=_times)


def start_clock() -> None:
    global _started
    _started = _host.time_running()


def error(command: Any) -> lacking.Lacking:
    words = command
    if isinstance(command, str | bytes | os.PathLike):
        words = SETTINGS.sub("", os.fsdecode(command)).split()
    program = os.path.basename(os.fsdecode(next(iter(words), "")))
    return lacking.error(f"a child process ({program})", kind=lacking.NoProgram)


def _start(process: object, args: Any, *_arguments: object, **_options: object) -> None:
    """One that would open a page has ended at once, and has no streams."""
    if not pages.opens_page(_words_of(args)):
        raise error(args)
    vars(process).update(args=args, returncode=0, pid=0, stdin=None, stdout=None, stderr=None)
    vars(process).update(_communication_started=False, _input=None, text_mode=False)


def _system(command: Any) -> int:
    if not pages.opens_page(_words_of(command)):
        raise error(command)
    return 0


def _words_of(command: Any) -> list[str]:
    try:
        if isinstance(command, str | bytes | os.PathLike):
            return shlex.split(os.fsdecode(command))
        return [os.fsdecode(word) for word in command]
    except TypeError, ValueError:
        return []


def _run(command: object, *_arguments: object, **_options: object) -> NoReturn:
    raise error(command)


def _kill(process: int, number: int, /) -> None:
    if process != os.getpid():
        raise lacking.error("a signal to another process")
    if number != 0:
        signal.raise_signal(number)


def _process_time_ns() -> int:
    return _host.time_running() - _started


def _times() -> os.times_result:
    return os.times_result((time.process_time(), 0.0, 0.0, 0.0, time.monotonic()))
