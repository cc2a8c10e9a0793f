"""`time.strftime` as on Linux. wasi-libc's gives an empty string for a directive that it does not know."""

import re
import time
from collections.abc import Callable

from .patching import replace

_DIRECTIVE = re.compile(r"%([-_0^#]*)(\d{0,4})[EO]?(.?)", re.DOTALL)

# What wasi-libc does as Linux does.
_PLAIN = re.compile(r"(?:[^%]|%[aAbBcdDegHhIjMmnpRrSTtUuVWwXxy%])*+")

# Those that give a number, with its width and what that is filled with.
_NUMBERS = {
    **dict.fromkeys("CdgHIMmSUVWy", (2, "0")),
    **dict.fromkeys("ekl", (2, " ")),
    **dict.fromkeys("GsuwY", (1, "0")),
    "j": (3, "0"),
}

_WORDS = "aAbBcDFhnpPRrTtXxzZ%"

_real_strftime = time.strftime


def install() -> None:
    # As a function in C, it does not become a method of a class that keeps it.
    replace(time, strftime=staticmethod(strftime))


def strftime(format: str, moment: time.struct_time | None = None, /) -> str:
    moment = time.localtime() if moment is None else moment
    if not isinstance(format, str) or _PLAIN.fullmatch(format):
        return _real_strftime(format, moment)
    # It checks the fields.
    _real_strftime("", moment)
    whole = moment if isinstance(moment, time.struct_time) else time.struct_time(moment)
    return _DIRECTIVE.sub(lambda directive: _expand(directive, whole), format)


def _expand(directive: re.Match[str], moment: time.struct_time) -> str:
    flags, digits, letter = directive.groups()
    if not letter or (letter not in _NUMBERS and letter not in _WORDS):
        return directive[0]
    text = _OWN[letter](moment) if letter in _OWN else _real_strftime(f"%{letter}", moment)
    width, filling = _NUMBERS.get(letter, (0, " "))
    if letter in _NUMBERS:
        text = str(int(text))
    for flag in flags:
        filling = {"-": "", "_": " ", "0": "0"}.get(flag, filling)
    if "#" in flags and letter in "pZ":
        text = text.lower()
    elif ("^" in flags and letter != "P") or ("#" in flags and letter in "aAbBh"):
        text = text.upper()
    return text.rjust(max(width if filling else 0, int(digits or 0)), filling or " ")


def _zone(moment: time.struct_time) -> str:
    if moment.tm_zone is not None:
        return moment.tm_zone
    return "" if moment.tm_isdst < 0 else time.tzname[moment.tm_isdst > 0]


def _offset(moment: time.struct_time) -> str:
    if moment.tm_isdst < 0:
        return ""
    east = moment.tm_gmtoff or 0
    return "{}{:02}{:02}".format("-" if east < 0 else "+", *divmod(abs(east) // 60, 60))


_OWN: dict[str, Callable[[time.struct_time], str]] = {
    "C": lambda moment: str(moment.tm_year // 100),
    "F": lambda moment: str(moment.tm_year) + _real_strftime("-%m-%d", moment),
    "k": lambda moment: _real_strftime("%H", moment),
    "l": lambda moment: _real_strftime("%I", moment),
    "P": lambda moment: _real_strftime("%p", moment).lower(),
    "s": lambda moment: str(int(time.mktime(moment))),
    "z": _offset,
    "Z": _zone,
}
