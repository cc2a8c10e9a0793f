"""Pages for the user, by way of `webbrowser` or of a program that would open one."""

import os
from collections.abc import Sequence
from types import ModuleType

import _host

from . import lacking

OPENERS = ("open", "sensible-browser", "www-browser", "x-www-browser", "xdg-open")


def opens_page(words: Sequence[str]) -> bool:
    """Has the runner do it, if this command would open a web page. Returns whether it would."""
    is_opener = bool(words) and os.path.basename(words[0]) in OPENERS
    return is_opener and any(_host.show_page(word) for word in words[1:])


def adapt(webbrowser: ModuleType) -> None:
    class Browser(webbrowser.BaseBrowser):  # type: ignore[misc,name-defined]
        def open(self, url: str, new: int = 0, autoraise: bool = True) -> bool:
            is_shown = _host.show_page(url)
            if not is_shown:
                lacking.error("to have something other than a web page opened")
            return is_shown

    # With a list there, it looks for no programs.
    vars(webbrowser)["_tryorder"] = []
    webbrowser.register("runner", None, Browser("runner"))
