"""Runs the server as `python` or its own launcher would, and exits as they would."""

import atexit
import contextlib
import importlib
import os
import runpy
import sys
import threading
import traceback
from functools import reduce
from typing import NoReturn

from . import lacking


def run(executable: str, arguments: list[str]) -> NoReturn:
    """`executable` is a file, or `MODULE:FUNCTION`, or `MODULE:` for what `python -m` takes."""
    name = executable if executable.startswith("/") else executable.partition(":")[0]
    sys.argv[:] = [name, *arguments]
    try:
        status = _status_of(_call(executable))
    except SystemExit as stop:
        status = _status_of(stop.code)
        if status != 0:
            _blame(stop.__cause__ or stop.__context__)
    except BaseException as failure:  # noqa: BLE001 - it is the end of the program
        _report(failure)
        status = 1
    # It waits for those that are not daemons.
    vars(threading)["_shutdown"]()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)


def _call(executable: str) -> object:
    if executable.startswith("/"):
        runpy.run_path(executable, run_name="__main__")
        return None
    module, _, path = executable.partition(":")
    if not path:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
        return None
    function = reduce(getattr, path.split("."), importlib.import_module(module))
    return function()  # type: ignore[operator]


def _status_of(code: object) -> int:
    if code is None or isinstance(code, int):
        return code or 0
    print(code, file=sys.stderr)
    return 1


def _blame(failure: BaseException | None) -> bool:
    """Logs and reports the lack behind what the program ends with. Returns whether there is one."""
    if lack := lacking.find_in(failure):
        lacking.log(str(lack))
        # What was raised while a lack was being handled may have another reason.
        is_certain = failure is not None and lack in (failure, failure.__cause__)
        lack.report("fatal" if is_certain else "suspected")
    elif isinstance(failure, ModuleNotFoundError) and failure.name in sys.stdlib_module_names:
        lacking.error(f"the standard module {failure.name.lstrip('_')}").report("fatal")
    else:
        return False
    return True


def _report(failure: BaseException) -> None:
    """Where the sandbox lacks something, a traceback would only hide that."""
    if _blame(failure):
        return
    if lacking.logged and isinstance(failure, ImportError):
        print(f"{type(failure).__name__}: {failure}".partition("\n")[0], file=sys.stderr)
    else:
        traceback.print_exception(failure)
