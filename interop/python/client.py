"""The official Python client, against the server that the arguments start."""

import asyncio
import sys

from mcp import Client, StdioServerParameters
from mcp.types import ImageContent, ResourceLink, TextContent


async def text(client: Client, tool: str, **arguments: object) -> str:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    assert isinstance(result.content[0], TextContent)
    return result.content[0].text


async def exercise(mode: str, revision: str) -> None:
    server = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:])
    async with Client(server, mode=mode) as client:
        assert client.protocol_version == revision
        assert "echo__echo" in [tool.name for tool in (await client.list_tools()).tools]
        assert await text(client, "echo__echo", text="héllo") == "héllo"
        assert await text(client, "rmcp__add", a=2, b=3) == "5"
        assert await text(client, "go__sleep", ms=50) == "slept"

        await text(client, "slides__create_presentation", title="Interop")
        await text(client, "slides__add_slide", presentation=1, title="Hello")
        slide = {"presentation": 1, "slide": 1}
        preview = await client.call_tool("slides__preview_slide", slide)
        assert [type(it) for it in preview.content] == [ImageContent, ResourceLink]
    print(f"ok: Python SDK, {revision}")


asyncio.run(exercise("legacy", "2025-11-25"))
asyncio.run(exercise("auto", "2026-07-28"))
