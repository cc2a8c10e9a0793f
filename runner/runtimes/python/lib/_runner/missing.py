"""Decides what an import gets when the sandbox lacks the module, or something that it needs.

- One that the author has made optional gets `ModuleNotFoundError`, as if nothing were installed.
- One in a function is a use, and gets the same error.
- Any other gets a placeholder. That is never in `sys.modules`, so each import is judged by itself.
"""

import functools
import importlib.util
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from types import FrameType
from typing import Any

from . import absent, extensions, fastmcp_settings, handlers, lacking, libraries
from .patching import replace

CO_OPTIMIZED = 1

# Parts of the standard library that CPython does not have on Linux either.
NOT_ON_LINUX = (
    *("msvcrt", "nt", "winreg", "winsound", "_overlapped", "_winapi", "_wmi"),
    "_scproxy",
)

# Those of its modules that are here as Python, but cannot work without a native module that is not.
NEED_MORE = ("ctypes", "curses", "pty", "tty")

# What a native package raises when it does not know the system, before it imports its native code.
REFUSALS = (NotImplementedError, OSError, RuntimeError)

_bootstrap: Any = sys.modules["_frozen_importlib"]
_real_find_and_load = _bootstrap._find_and_load
_real_find_spec = importlib.util.find_spec

# What has been given a placeholder, and why. Trying it again would only take time.
_replaced: dict[str, absent.Need] = {}

# What an import last had to go without.
_latest: absent.Need | None = None

# How many imports have begun and not ended.
_under_way = 0


class NoModule(lacking.Lacking, ModuleNotFoundError):
    """It is not logged, since most such imports are of a speed-up that has a fallback."""

    find_need: absent.Need

    def __str__(self) -> str:
        # Finding whose it is takes time, so that waits until it is shown.
        if not self.need:
            self.need = self.find_need()
            self.report("met")
        return super().__str__()


def install() -> None:
    # Tracebacks and warnings pass over a frame with this name.
    for function in (_find_and_load, _go_without):
        function.__code__ = function.__code__.replace(co_filename=lacking.IMPORTER)
    replace(_bootstrap, _find_and_load=_find_and_load)
    replace(importlib.util, find_spec=find_spec)


def find_spec(name: str, package: str | None = None) -> ModuleSpec | None:
    """Finds nothing that cannot be imported. Only importing a native package can tell that."""
    try:
        spec = _real_find_spec(name, package)
    except NoModule:
        return None
    if spec is None or spec.name in sys.modules:
        return spec
    if spec.name in NEED_MORE or extensions.unlinked_in(spec.name):
        try:
            importlib.import_module(spec.name)
        except Exception as failure:  # noqa: BLE001 - any other is for whoever imports it
            return None if isinstance(failure, NoModule) else spec
    return spec


def _find_and_load(name: str, import_: object) -> Any:
    """The interpreter calls this for any module that is not in `sys.modules`."""
    global _under_way
    need, cause, before = _replaced.get(name), None, _latest
    if need is None:
        _under_way += 1
        try:
            fastmcp_settings.before_import(name)
            return _real_find_and_load(name, import_)
        except Exception as failure:
            need = _need_behind(failure, name, None if _latest is before else _latest)
            if need is None:
                raise
            # The server's own Python is never replaced, since it may have tools to register.
            if _is_own(name) and not extensions.native_file(name):
                _report_if_used(need, sys._getframe(1))
                raise
            cause = None if type(failure) is ModuleNotFoundError else failure
        finally:
            _under_way -= 1
            if _under_way == 0:
                libraries.note()
    return _go_without(name, need, cause, sys._getframe(1))


def _need_behind(failure: Exception, name: str, met: absent.Need | None) -> absent.Need | None:
    """What the sandbox lacks, if that is why `name` could not be imported. `met` is the last thing
    that its code had to go without."""
    if type(failure) is ModuleNotFoundError and failure.name == name:
        if name in sys.stdlib_module_names and name not in NOT_ON_LINUX:
            return lambda: f"the standard module {name.lstrip('_')}"
        file = extensions.native_file(name)
        return (lambda: extensions.describe(name, file)) if file else None
    if lack := lacking.find_in(failure, is_certain=not isinstance(failure, ImportError)):
        return lack.find_need if isinstance(lack, NoModule) else lambda: lack.need
    if met and isinstance(failure, TypeError) and absent.Absent.__name__ in str(failure):
        return met
    is_suspect = met or isinstance(failure, REFUSALS)
    if is_suspect and not _is_own(name) and (unlinked := extensions.unlinked_in(_top_of(name))):
        return lambda: extensions.describe(name, unlinked)
    return None


def _go_without(name: str, need: absent.Need, cause: Exception | None, caller: FrameType) -> Any:
    global _latest
    # A new object each time, so that it shows whether there has been another.
    _latest = functools.partial(need)
    importer = _importer_behind(caller)
    if importer and not _is_function(importer) and _may_replace(name, importer):
        return _replace(name, need)
    _report_if_used(need, caller)
    error = NoModule(f"No module named {name!r}")
    error.find_need = need
    # With its name, `from package import name` would put another error in its place.
    error.name = None if _is_called_by(caller, "_handle_fromlist") else name
    raise error from cause


def _report_if_used(need: absent.Need, caller: FrameType) -> None:
    importer = _importer_behind(caller)
    if importer is None or not _is_function(importer) or lacking.is_importing(importer):
        return
    if not _is_optional(importer):
        lacking.error(need()).report("used")


def _importer_behind(caller: FrameType) -> FrameType | None:
    """`None` if a package is being imported only on the way to something within it."""
    if _is_called_by(caller, "_find_and_load_unlocked"):
        return None
    return next((frame for frame in _outwards(caller) if not _is_machinery(frame)), None)


def _is_optional(importer: FrameType) -> bool:
    """Whether anything would catch an `ImportError` from `importer`, and go on without the module."""
    is_converted, is_only_importing = False, True
    for frame in _outwards(importer):
        if _is_machinery(frame):
            continue
        is_function = _is_function(frame)
        for catches, outcome, guards_more in handlers.around(frame):
            # A handler of everything around much else is there for failures, and is no fallback.
            is_for_import = is_only_importing and not (is_function and guards_more)
            if catches == "other" and not (is_converted and is_for_import):
                continue
            if outcome == "exits":
                return False
            if outcome == "goes on":
                return catches == "named" or is_for_import
            is_converted = True
        is_only_importing &= not is_function
    return False


def _may_replace(name: str, importer: FrameType) -> bool:
    """A library that lacks a part of itself is replaced whole, where it is imported from outside."""
    is_foreign = _top_of(name) != _top_of(_name_of(importer))
    is_whole = is_foreign or _is_own(name)
    return is_whole and not _is_standard(importer) and not _is_optional(importer)


def _replace(name: str, need: absent.Need) -> Any:
    if not any(_top_of(other) == _top_of(name) for other in _replaced):
        lacking.log(f"{name} cannot be imported in the sandbox, so whatever uses it will fail.")
    is_first = name not in _replaced
    _replaced[name] = need
    parent, _, child = name.rpartition(".")
    while parent and parent not in sys.modules:
        parent, _, child = parent.rpartition(".")
    if parent and is_first:
        _offer(sys.modules[parent], child, absent.placeholder(f"{parent}.{child}", need, True))
    return absent.placeholder(name, need, is_module=True)


def _offer(parent: Any, child: str, made: object) -> None:
    """Makes it an attribute of its package, but not for an import, which is to be judged afresh."""
    earlier: Callable[[str], object] | None = vars(parent).get("__getattr__")

    def find(name: str) -> object:
        if name == child and not _is_machinery(sys._getframe(1)):
            return made
        if name == child or earlier is None:
            raise AttributeError(f"module {parent.__name__!r} has no attribute {name!r}")
        return earlier(name)

    find.__code__ = find.__code__.replace(co_filename=lacking.IMPORTER)
    vars(parent)["__getattr__"] = find


def _is_own(name: str) -> bool:
    """Whether it is in the package that the server was started from, or is no library at all."""
    top = _top_of(name)
    if top in sys.stdlib_module_names:
        return False
    return top == _top_of(sys.argv[0]) or not extensions.is_fetched(top)


def _is_function(frame: FrameType) -> bool:
    return bool(frame.f_code.co_flags & CO_OPTIMIZED)


def _is_standard(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(("/opt/python/", "<frozen "))


def _is_machinery(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return file.startswith("<frozen importlib") or file == importlib.__file__


def _is_called_by(caller: FrameType, function: str) -> bool:
    """Whether that function of `importlib` has asked for the import."""
    for frame in _outwards(caller):
        if frame.f_code.co_name not in ("_gcd_import", "_call_with_frames_removed"):
            return _is_machinery(frame) and frame.f_code.co_name == function
    return False


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _name_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _top_of(name: str) -> str:
    return name.partition(".")[0]
