"""Which libraries may be imported ahead of a server, and which of those it has been seen to use.

The runner makes the saved memory again whenever the list in `FILE` has grown.
"""

import contextlib
import sys
from importlib.machinery import ModuleSpec

FILE = "/opt/runner/cache/libraries"

# What is in these never changes.
STORED = ("/opt/python/", "/opt/package/site/")

# Nearly every server uses these, so even a first start has them ahead, if they are installed.
USUAL = (
    *("argparse", "encodings.idna", "importlib.metadata", "json", "runpy", "zoneinfo"),
    *("concurrent.futures.thread", "queue"),
    *("anyio._backends._asyncio", "anyio.streams.memory", "anyio.to_thread"),
    *("pydantic.main", "pydantic.networks", "pydantic.type_adapter", "pydantic_settings"),
    *("mcp.server", "mcp.server.stdio", "mcp.server.mcpserver", "mcp.server.fastmcp"),
)

# A guest from `runner build` has no earlier start to go by, and so has these too.
LIKELY = (
    *("click", "httpx", "httpx2", "requests", "rich.console", "rich.logging", "yaml"),
    *("bs4", "html5lib", "lxml.etree", "markdownify", "regex"),
)

# As they are imported, these read no file of the user's and change nothing but themselves.
HARMLESS = frozenset(
    (
        *(name.partition(".")[0] for name in (*USUAL, *LIKELY)),
        *("fastmcp", "mcp_types", "fastapi", "starlette", "uvicorn", "jsonschema", "typer"),
        *("aiohttp", "h2", "h11", "httpcore", "httpcore2", "httplib2", "urllib3", "websockets"),
        *("authlib", "cryptography", "joserfc", "jwt", "oauthlib", "requests_oauthlib"),
        *("boto3", "botocore", "s3transfer", "google.auth", "google.oauth2", "googleapiclient"),
        *(
            "atlassian",
            "opensearchpy",
            "redis",
            "key_value",
            "docket",
            "beartype",
            "cachetools",
            "griffe",
        ),
        *("docx", "openpyxl", "pptx", "xlsxwriter", "PIL", "fontTools", "pypdf"),
        *("dateutil", "jinja2", "markdown", "markdown_it", "pygments", "pyparsing", "soupsieve"),
    )
)

# Of the standard library, these look at their surroundings or act.
NOT_HARMLESS = ("__main__", "_strptime", "antigravity", "site", "this", "webbrowser", "wsgiref")

# Fewer modules than this save less than making the memory again costs.
WORTH_NOTING = 8

# Those that there is no need to note. It is `None` unless a package is running.
_settled: set[str] | None = None
_counted = 0


def noted() -> list[str]:
    try:
        with open(FILE, encoding="ascii", errors="replace") as file:
            return list(filter(_is_harmless, file.read().split()))
    except OSError:
        return []


def begin_noting() -> None:
    global _settled, _counted
    _settled, _counted = set(sys.modules), len(sys.modules)


def note() -> None:
    """Call it when no import is under way."""
    global _counted
    if _settled is None or len(sys.modules) < _counted + WORTH_NOTING:
        return
    _counted = len(sys.modules)
    new = [name for name in list(sys.modules) if name not in _settled and _is_library(name)]
    if len(new) >= WORTH_NOTING:
        _settled.update(noted())
        new = [name for name in new if name not in _settled]
    if len(new) >= WORTH_NOTING:
        _settled.update(new)
        with contextlib.suppress(OSError), open(FILE, "a", encoding="utf-8") as file:
            file.write("".join(f"{name}\n" for name in new))


def _packages_of(name: str) -> list[str]:
    """With the module itself."""
    parts = name.split(".")
    return [".".join(parts[: count + 1]) for count in range(len(parts))]


def _is_harmless(name: str) -> bool:
    top = name.partition(".")[0]
    is_standard = top in sys.stdlib_module_names and top not in NOT_HARMLESS
    return is_standard or any(package in HARMLESS for package in _packages_of(name))


def _is_library(name: str) -> bool:
    """A server may have a module of its own by a library's name."""
    # A package that failed to be imported leaves some of its modules behind.
    if not _is_harmless(name) or not all(package in sys.modules for package in _packages_of(name)):
        return False
    try:
        # A lazy module would be run by an ordinary look at it.
        spec = object.__getattribute__(sys.modules[name], "__spec__")
    except AttributeError, KeyError:
        return False
    return isinstance(spec, ModuleSpec) and (spec.origin or "").startswith(STORED)
