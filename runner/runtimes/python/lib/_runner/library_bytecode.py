"""The bytecode of the standard library, which is made once, as the runtime is built."""

import marshal
import os
from types import CodeType

SOURCES = "/opt/python/lib/"
COMPILED = "/opt/python/bytecode/"

# The runner takes it from here.
OUTPUT = "/opt/runner/cache/"


def make_all() -> None:
    for folder, _, names in os.walk(SOURCES):
        for path in (os.path.join(folder, name) for name in names if name.endswith(".py")):
            with open(path, "rb") as source:
                code = compile(source.read(), path, "exec", dont_inherit=True)
            compiled = _place(path, OUTPUT)
            os.makedirs(os.path.dirname(compiled), exist_ok=True)
            with open(compiled, "wb") as file:
                file.write(marshal.dumps(code))


def load(path: str) -> CodeType:
    """`path` is that of its source."""
    with open(_place(path, COMPILED), "rb") as file:
        code: CodeType = marshal.loads(file.read())
    return code


def _place(path: str, root: str) -> str:
    return f"{root}{path.removeprefix(SOURCES)}c"
