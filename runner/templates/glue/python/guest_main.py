"""Starts a Python server as a WASI command.

This module is imported while the component is built, and only what has been imported by then is
inside it. The server itself is run later, when it has its environment.
"""

import ast
import encodings.ascii
import encodings.idna
import encodings.latin_1  # noqa: F401 - Python loads codecs when they are first used
import importlib
import linecache
import sys
import traceback
import types

import guest_http  # noqa: F401 - a server may import it late
from guest_source import NAME, TEXT
from wit_world import exports

TREE = ast.parse(TEXT, NAME)


def load_imports() -> None:
    """One that fails is an error only at the top level: elsewhere it may be guarded."""
    for node in ast.walk(TREE):
        try:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    importlib.import_module(alias.name)
            elif isinstance(node, ast.ImportFrom) and node.module:
                __import__(node.module, fromlist=[alias.name for alias in node.names])
        except ImportError:
            if node in TREE.body:
                raise


class Run(exports.Run):
    def run(self) -> None:
        linecache.cache[NAME] = (len(TEXT), None, TEXT.splitlines(keepends=True), NAME)
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        try:
            exec(compile(TREE, NAME, "exec"), main.__dict__)  # noqa: S102 - it is the program
        except SystemExit as stop:
            if stop.code:
                traceback.print_exc()
                raise
        finally:
            sys.stdout.flush()


load_imports()
