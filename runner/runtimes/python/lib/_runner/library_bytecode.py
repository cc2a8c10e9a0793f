"""The bytecode of the standard library, which is made once, as the runtime is built."""

import marshal
import os

SOURCES = "/opt/python/lib/"
COMPILED = "/opt/python/bytecode/"

# The runner takes it from here.
OUTPUT = "/opt/runner/cache/"


def make_all() -> None:
    for folder, _, names in os.walk(SOURCES):
        for path in (os.path.join(folder, name) for name in names if name.endswith(".py")):
            with open(path, "rb") as source:
                code = compile(source.read(), path, "exec", dont_inherit=True)
            compiled = place_of(path, OUTPUT)
            os.makedirs(os.path.dirname(compiled), exist_ok=True)
            with open(compiled, "wb") as file:
                file.write(marshal.dumps(code))


def place_of(source: str, root: str = COMPILED) -> str:
    return f"{root}{source.removeprefix(SOURCES)}c"
