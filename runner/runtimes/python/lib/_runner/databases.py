"""Keeps SQLite to the guest's own folders, since no other program would see its locks."""

import os
from types import ModuleType
from typing import Any
from urllib.parse import unquote, urlsplit

from . import lacking
from .processes import HOME


def keep_private(module: ModuleType) -> None:
    real_connect = module.connect

    def connect(database: Any, *arguments: Any, **options: Any) -> Any:
        name = os.fsdecode(database)
        path = unquote(urlsplit(name).path) if options.get("uri") else name
        is_private = os.path.realpath(path).startswith((f"{HOME}/", "/tmp/"))
        if path not in ("", ":memory:") and not is_private:
            raise lacking.error("a database that is locked against other programs")
        connection = real_connect(database, *arguments, **options)
        connection.setlimit(module.SQLITE_LIMIT_ATTACHED, 0)
        return connection

    vars(module)["connect"] = connect
