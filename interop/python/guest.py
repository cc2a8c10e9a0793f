"""A server on the module that `runner new` gives. It runs natively, and as a guest."""

import os
import time
from pathlib import Path

from guest_sdk import Context, Server, fetch

GREETING = os.environ.get("GREETING")
server = Server("python")
cancels: list[bool] = []


@server.tool
def echo(text: str) -> str:
    """Returns the text."""
    return text


@server.tool
def gather(url: str) -> str:
    """Reads a variable, a file and a page."""
    print("gathering")
    return f"{GREETING} {Path('/data/note').read_text()}0 {fetch(url).body.decode()}"


@server.tool
def toil(context: Context) -> None:
    """Works until it is cancelled."""
    context.progress(1)
    while not context.is_cancelled():
        time.sleep(0.01)
    cancels.append(True)


@server.tool
def cancelled() -> int:
    """How many calls were cancelled."""
    return len(cancels)


server.run()
