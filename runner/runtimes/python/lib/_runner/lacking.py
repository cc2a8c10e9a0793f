"""Says, in one sentence, that a server needs what the sandbox does not have."""

import errno
from collections.abc import Callable
from typing import Literal, NoReturn

import _host

MAX_LOGGED = 32

logged: list[str] = []


class Lacking(Exception):
    """If nothing handles it, only its sentence is printed."""

    need = ""
    advice = ""

    def __str__(self) -> str:
        return _sentence(self.need, self.advice)

    def report(self, role: Literal["met", "suspected", "fatal"]) -> None:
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
    made.report("met")
    log(text)
    return made


def refusal(need: str) -> Callable[..., NoReturn]:
    """A function that fails when it is called."""

    def refuse(*_arguments: object, **_options: object) -> NoReturn:
        raise error(need)

    return refuse


def find_in(failure: BaseException | None) -> Lacking | None:
    """The `Lacking` that led to `failure`, if one did."""
    while failure is not None and not isinstance(failure, Lacking):
        if isinstance(failure, BaseExceptionGroup):
            return next(filter(None, map(find_in, failure.exceptions)), None)
        # It went on to try something else, and the system refused that.
        is_of_the_system = isinstance(failure, OSError) and failure.errno is not None
        failure = failure.__cause__ or (None if is_of_the_system else failure.__context__)
    return failure


def _sentence(need: str, advice: str) -> str:
    ending = f"; {advice}" if advice else ""
    return f"This server needs {need}, which the sandbox does not have{ending}."


def _well_formed(text: str) -> str:
    return text.encode(errors="replace").decode()
