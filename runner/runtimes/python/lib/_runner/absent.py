"""Placeholders for what the sandbox does not have. Every name in one exists, and fails when used.

Each is a class, so that it can be an annotation or a base, or follow `except` or `isinstance`.
"""

import abc
import struct
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from . import lacking

# Says what is missing, when that is first needed. It completes "this server needs".
type Need = Callable[[], str]

OPERATORS = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and xor"
USES = (
    *(f"{side}{name}" for name in OPERATORS.split() for side in ("", "r")),
    *("neg", "pos", "abs", "invert", "round", "trunc", "floor", "ceil", "lt", "le", "gt", "ge"),
    *("bool", "int", "float", "complex", "index", "str", "bytes", "format", "fspath"),
    *("len", "iter", "next", "reversed", "contains", "setitem", "delitem"),
    *("enter", "exit", "aenter", "aexit", "await", "aiter", "anext"),
)

# What is missing may well have been equal to one of these.
VALUES = (int, float, complex, str, bytes, bytearray, tuple, list, dict, set, frozenset)

# Programs look for these to tell whether they are on Windows.
ON_WINDOWS = tuple(
    f"ctypes.{name}"
    for name in ("windll", "oledll", "WinDLL", "OleDLL", "WinError", "WINFUNCTYPE", "HRESULT")
)

# Libraries, such as SymPy, ask `ctypes` for these sizes as they load, and use nothing else of it.
C_TYPES = {
    "c_char": "c",
    "c_short": "h",
    "c_int": "i",
    "c_long": "l",
    "c_longlong": "q",
    "c_ushort": "H",
    "c_uint": "I",
    "c_ulong": "L",
    "c_ulonglong": "Q",
    "c_size_t": "N",
    "c_ssize_t": "n",
    "c_void_p": "P",
    "c_float": "f",
    "c_double": "d",
}


class Absent(abc.ABCMeta):
    __need__: Need
    __is_module__: bool

    def __new__(mcs, name: str, bases: tuple[type, ...], members: Any, **_options: object) -> Any:
        """A class is missing if one of its bases is."""
        base = next(base for base in bases if isinstance(base, Absent))
        made = placeholder(members.get("__qualname__", name), base.__need__)
        if "__classcell__" in members:
            members["__classcell__"].cell_contents = made
        return made

    def __init__(cls, *_arguments: object, **_options: object) -> None: ...

    def __getattr__(cls, name: str) -> Any:
        path = f"{cls.__qualname__}.{name}"
        if name == "__all__":
            _refuse(cls)
        # Libraries tell kinds of classes apart by private names.
        is_private = name.startswith("__" if cls.__is_module__ else "_")
        if (is_private and name != "__version__") or path in ON_WINDOWS:
            raise AttributeError(name)
        member = placeholder(path, cls.__need__)
        setattr(cls, name, member)
        return member

    def __call__(cls, *arguments: Any, **_options: object) -> Any:
        if cls.__qualname__ == "ctypes.sizeof" and arguments and isinstance(arguments[0], Absent):
            code = C_TYPES.get(arguments[0].__qualname__.removeprefix("ctypes."))
            return struct.calcsize(code) if code else _refuse(cls)
        if not _is_decorating():
            _refuse(cls)
        return placeholder(f"{cls.__qualname__}()", cls.__need__)

    def __getitem__(cls, _key: object) -> Any:
        return cls

    def __or__(cls, other: Any) -> Any:
        """It may join types, or flags."""
        if isinstance(other, VALUES):
            _refuse(cls)
        return cls if isinstance(other, Absent) else type.__or__(cls, other)

    __ror__ = __or__

    def __eq__(cls, other: object) -> bool:
        if isinstance(other, VALUES):
            _refuse(cls)
        return cls is other

    __hash__ = type.__hash__

    def __instancecheck__(cls, _instance: object) -> bool:
        return False

    def __subclasscheck__(cls, other: type) -> bool:
        return cls is other

    def __repr__(cls) -> str:
        return f"<{cls.__qualname__}, which the sandbox does not have>"


def placeholder(path: str, need: Need, is_module: bool = False) -> Any:
    members: dict[str, object] = {"__module__": "builtins", "__qualname__": path}
    members |= {"__need__": need, "__is_module__": is_module}
    return abc.ABCMeta.__new__(Absent, path.rpartition(".")[2], (_Base,), members)


def fill(module: ModuleType) -> None:
    """Gives `module` a placeholder for each name that it lacks."""

    def find(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        path = f"{module.__name__}.{name}"
        member = placeholder(path, lambda: f"the native code behind {path}", is_module=True)
        setattr(module, name, member)
        return member

    vars(module)["__getattr__"] = find


class _Base(BaseException):
    """Only an exception can follow `except`."""


def _refuse(missing: Absent, *_arguments: object) -> NoReturn:
    raise lacking.error(missing.__need__())


def _is_decorating() -> bool:
    """Whether the caller's caller is at a line such as `@jit` or `@jit(cache=True)`."""
    import linecache

    frame = sys._getframe(2)
    return linecache.getline(frame.f_code.co_filename, frame.f_lineno).lstrip().startswith("@")


for _name in USES:
    setattr(Absent, f"__{_name}__", _refuse)

# Code in C gives this name in its error, where it wants a value of one exact type.
Absent.__name__ = "something that the sandbox does not have"
