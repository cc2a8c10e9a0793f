"""The official Python client, on stdio to the server that the arguments start, and at MCP_URL."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.types import (
    CreateMessageResult,
    ElicitResult,
    ImageContent,
    ListRootsResult,
    ResourceLink,
    TextContent,
)


async def elicit(context: object, params: object) -> ElicitResult:
    return ElicitResult(action="accept", content={"name": "Ada"})


async def sample(context: object, params: object) -> CreateMessageResult:
    answer = TextContent(type="text", text="Paris")
    return CreateMessageResult(role="assistant", content=answer, model="none")


async def roots(context: object) -> ListRootsResult:
    return ListRootsResult.model_validate({"roots": [{"uri": "file:///work"}]})


async def text(client: Client, tool: str, **arguments: object) -> str:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    assert isinstance(result.content[0], TextContent)
    return result.content[0].text


async def exercise(server: StdioServerParameters | str, mode: str, revision: str) -> None:
    async with Client(
        server,
        mode=mode,
        elicitation_callback=elicit,
        sampling_callback=sample,
        list_roots_callback=roots,
    ) as client:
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

        asked = await text(client, "new__test_input_required_result_multiple_inputs")
        assert asked == "Hello, Ada! LLM response: Paris file:///work"
        form = {"message": "?", "requestedSchema": {"type": "object", "properties": {}}}
        assert "Ada" in await text(client, "old__ask", method="elicitation/create", params=form)
        assert len((await client.get_prompt("old__say")).messages) == 3
        assert len((await client.read_resource("test://static-text")).contents) == 1
    print(f"ok: Python SDK, {revision}, {'HTTP' if isinstance(server, str) else 'stdio'}")


stdio = StdioServerParameters(command=sys.argv[1], args=sys.argv[2:])
for target in (stdio, os.environ["MCP_URL"]):
    asyncio.run(exercise(target, "legacy", "2025-11-25"))
    asyncio.run(exercise(target, "auto", "2026-07-28"))
