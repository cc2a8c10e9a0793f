"""The official Python client signs in at the address that it is given, and approves a call."""

import asyncio
import sys

import httpx2
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import (
    AuthorizationCodeResult,
    OAuthClientInformationFull,
    OAuthClientMetadata,
    OAuthToken,
)
from mcp.types import ElicitResult, TextContent

CALLBACK = "http://127.0.0.1:1/callback"


class User:
    """Keeps what the client is given, and stands in for the browser."""

    def __init__(self) -> None:
        self.tokens: OAuthToken | None = None
        self.client: OAuthClientInformationFull | None = None
        self.sent_back: dict[str, str] = {}
        self.questions = 0

    async def get_tokens(self) -> OAuthToken | None:
        return self.tokens

    async def set_tokens(self, tokens: OAuthToken) -> None:
        self.tokens = tokens

    async def get_client_info(self) -> OAuthClientInformationFull | None:
        return self.client

    async def set_client_info(self, client_info: OAuthClientInformationFull) -> None:
        self.client = client_info

    async def browse(self, start: str) -> None:
        address = httpx2.URL(start)
        async with httpx2.AsyncClient() as browser:
            while not str(address).startswith(CALLBACK):
                address = address.join((await browser.get(address)).headers["location"])
        self.sent_back = dict(address.params)

    async def code(self) -> AuthorizationCodeResult:
        return AuthorizationCodeResult.model_validate(self.sent_back)

    async def accept(self, context: object, params: object) -> ElicitResult:
        self.questions += 1
        return ElicitResult(action="accept")


async def main(url: str, mode: str) -> None:
    user = User()
    about = {"redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
    metadata = OAuthClientMetadata.model_validate(about | {"grant_types": ["authorization_code"]})
    auth = OAuthClientProvider(url, metadata, user, user.browse, user.code)
    async with httpx2.AsyncClient(auth=auth) as http:
        transport = streamable_http_client(url, http_client=http)
        async with Client(transport, mode=mode, elicitation_callback=user.accept) as client:
            block = (await client.call_tool("reach__count", {})).content[0]
    assert isinstance(block, TextContent)
    assert (block.text, user.questions) == ("1", 1), block


asyncio.run(main(*sys.argv[1:]))
