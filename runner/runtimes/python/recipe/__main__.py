"""Builds the Python runtime from pinned registry packages: `python recipe WORK`.

It leaves runtime.wasm, lib and zoneinfo in WORK/out. Each line on stdout is progress for a person.
If it fails, the last line of stderr says why.

With --lint it checks the Rust code, and with --update it moves the tables to the newest releases.
"""

import sys
from pathlib import Path


def main(arguments: list[str]) -> None:
    # The runner embeds this folder, so importing from it must leave nothing behind.
    sys.dont_write_bytecode = True
    import runtime
    import update
    from commands import RecipeError
    from folders import Work

    try:
        match arguments:
            case [work]:
                runtime.build(Work(Path(work).resolve()))
            case [work, "--lint"]:
                runtime.lint(Work(Path(work).resolve()))
            case [work, "--update"]:
                update.update_all(Work(Path(work).resolve()))
            case _:
                raise RecipeError("usage: recipe WORK [--lint | --update]")
    except (RecipeError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
