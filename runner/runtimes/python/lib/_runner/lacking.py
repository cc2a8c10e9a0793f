"""Says, in one sentence, that a server needs what the sandbox does not have."""

import errno
import sys
from collections.abc import Callable
from types import FrameType
from typing import Literal, NoReturn

import _host

MAX_LOGGED = 32

IMPORTER = "<frozen importlib._bootstrap>"

# These try programs to learn about the machine, and have an answer without them.
INQUIRERS = ("platform", "uuid")

logged: list[str] = []


class Lacking(Exception):
    """If nothing handles it, only its sentence is printed."""

    need = ""
    advice = ""

    def __str__(self) -> str:
        return _sentence(self.need, self.advice)

    def report(self, role: Literal["met", "used", "suspected", "fatal"]) -> None:
        """Tells the runner, as `runner:system/lacks` describes."""
        _host.report_lack(_well_formed(self.need), _well_formed(self.advice), role)


class Unsupported(Lacking, OSError):
    pass


class NoProgram(Lacking, FileNotFoundError):
    """As if the program were not installed, which callers tend to handle."""


def log(text: str) -> None:
    """Once for each text, since servers often hide the errors that they catch."""
    if text not in logged and len(logged) < MAX_LOGGED:
        logged.append(text)
        _host.log(_well_formed(text))


def error(need: str, advice: str = "", kind: type[Lacking] = Unsupported) -> Lacking:
    """Logs and reports it too."""
    text = _sentence(need, advice)
    made = kind(errno.ENOENT if kind is NoProgram else errno.ENOTSUP, text)
    made.need = need
    made.advice = advice
    made.report("met" if _is_only_looking(sys._getframe(1)) else "used")
    log(text)
    return made


def refusal(need: str) -> Callable[..., NoReturn]:
    """A function that fails when it is called."""

    def refuse(*_arguments: object, **_options: object) -> NoReturn:
        raise error(need)

    return refuse


def is_importing(frame: FrameType | None) -> bool:
    """Whether `frame` runs as part of an import, other than that which starts the server."""
    is_within = False
    while frame is not None and frame.f_globals.get("__name__") != "asyncio.events":
        file = frame.f_code.co_filename
        if is_within and not file.startswith(("<frozen ", "/opt/python/")):
            return True
        is_within |= file == IMPORTER
        frame = frame.f_back
    return False


def find_in(failure: BaseException | None, is_certain: bool = False) -> Lacking | None:
    """The `Lacking` that led to `failure`, if one did. It `is_certain` only by `raise ... from`."""
    while failure is not None and not isinstance(failure, Lacking):
        if isinstance(failure, BaseExceptionGroup):
            return next(filter(None, map(find_in, failure.exceptions)), None)
        # It went on to try something else, and the system refused that.
        is_of_the_system = isinstance(failure, OSError) and failure.errno is not None
        context = None if is_of_the_system or is_certain else failure.__context__
        failure = failure.__cause__ or context
    return failure


def _is_only_looking(frame: FrameType) -> bool:
    """Modules try things out as they load. If one fails for it, its importer reports that."""
    caller: FrameType | None = frame
    while caller is not None and caller.f_code.co_filename.startswith("/opt/python/"):
        if caller.f_globals.get("__name__") in INQUIRERS:
            return True
        caller = caller.f_back
    return is_importing(frame)


def _sentence(need: str, advice: str) -> str:
    ending = f"; {advice}" if advice else ""
    return f"This server needs {need}, which the sandbox does not have{ending}."


def _well_formed(text: str) -> str:
    return text.encode(errors="replace").decode()
