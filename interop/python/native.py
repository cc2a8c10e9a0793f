"""The benchmark's two tools, on the official Python SDK."""

from mcp.server import MCPServer

server = MCPServer("python", log_level="WARNING")


@server.tool(structured_output=False)
async def echo(text: str) -> str:
    return text


@server.tool(structured_output=False)
async def blob(bytes: int) -> str:
    return ("abcdefghijklmnopqrstuvwxyz" * (bytes // 26 + 1))[:bytes]


server.run()
