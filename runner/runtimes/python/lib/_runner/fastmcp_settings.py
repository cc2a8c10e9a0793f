"""Lets FastMCP be imported ahead, although it reads its settings as it is imported.

They come from variables and from a `.env` file, which a server may change before it imports FastMCP. So
its modules are held back until then, and the settings are read again. If one that was used during the
import turns out to differ, FastMCP is imported afresh.
"""

import contextlib
import importlib.util
import sys
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import Any

PACKAGE = "fastmcp"
SETTINGS = "fastmcp.settings"

_held_back: dict[str, ModuleType] = {}
_used: set[str] = set()


@contextlib.contextmanager
def watching() -> Iterator[None]:
    """For while libraries are imported ahead. It notes which settings they use."""
    base = getattr(sys.modules.get("pydantic_settings"), "BaseSettings", None)

    def look_up(settings: object, name: str) -> object:
        if type(settings).__module__ == SETTINGS:
            _used.add(name)
        return object.__getattribute__(settings, name)

    if base is not None:
        base.__getattribute__ = look_up
    yield
    if base is not None:
        del base.__getattribute__
    for name in [name for name in sys.modules if name.partition(".")[0] == PACKAGE]:
        module = sys.modules.pop(name)
        if base is not None:
            _held_back[name] = module


def is_reading_them(frame: FrameType | None) -> bool:
    """Whether `frame` runs for the sake of those settings."""
    is_within_settings = False
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if frame.f_code.co_name == "<module>":
            return module == SETTINGS or (module == PACKAGE and is_within_settings)
        is_within_settings |= module.startswith("pydantic_settings.")
        frame = frame.f_back
    return False


def before_import(name: str) -> None:
    if not _held_back or name.partition(".")[0] != PACKAGE:
        return
    modules = dict(_held_back)
    _held_back.clear()
    sys.modules.update(modules)
    # Whatever is wrong with the settings, importing it afresh says so in its own words.
    with contextlib.suppress(Exception):
        if _bring_up_to_date(modules[PACKAGE]):
            return
    for held in modules:
        del sys.modules[held]
    logger = sys.modules["logging"].getLogger(PACKAGE)
    logger.handlers.clear()
    logger.propagate = True
    logger.setLevel("NOTSET")


def _bring_up_to_date(package: Any) -> bool:
    spec: Any = sys.modules[SETTINGS].__spec__
    module: Any = importlib.util.module_from_spec(spec)
    sys.modules[SETTINGS] = module
    spec.loader.exec_module(module)
    old, new = package.settings, module.Settings()
    if any(vars(old).get(name) != vars(new).get(name) for name in _used):
        return False
    # Its other modules hold this very object.
    object.__setattr__(old, "__class__", module.Settings)
    vars(old).update(vars(new))
    old.model_fields_set.update(new.model_fields_set)
    package.Settings = module.Settings
    return True
