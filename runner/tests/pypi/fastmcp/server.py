"""A server on FastMCP, which says what settings that has, and whether it was imported ahead."""

import os
import sys

if late := os.environ.get("LATE"):
    os.environ.update([late.split("=")])
executed = []
sys.addaudithook(lambda event, values: event == "exec" and executed.append(values[0].co_filename))

import fastmcp

server = fastmcp.FastMCP("probe")


@server.tool
def see() -> str:
    was_ahead = not any(file.endswith("fastmcp/server/server.py") for file in executed)
    settings = fastmcp.settings
    assert isinstance(settings, sys.modules["fastmcp.settings"].Settings)
    return f"{was_ahead} {settings.log_level} {settings.port} {settings.home}"


server.run(show_banner=False)
