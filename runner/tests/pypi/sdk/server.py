"""A server on the official SDK, with the HTTP clients and the extensions that servers use."""

import dataclasses
import importlib.metadata
import io
import threading
import time
from typing import TypedDict

import aiohttp
import anyio
import httpx
import httpx2
import requests
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from pydantic import BaseModel

server = MCPServer("sdk")
released = []
cancelled = []
total = [0]
total_lock = threading.RLock()
own = threading.local()


@dataclasses.dataclass
class Cup:
    tea: str
    sugars: int


class Order(TypedDict):
    tea: str


class Taste(BaseModel):
    tea: str


@server.tool()
async def brew(order: Order, note: str | None = None) -> Cup:
    print("a stray line")
    return Cup(f"{order['tea']} {note} {importlib.metadata.version('sdk-probe')}", 2)


@server.tool()
async def wait(context: Context) -> None:
    await context.report_progress(1)
    try:
        await anyio.sleep_forever()
    finally:
        cancelled.append(True)


@server.tool()
def block(context: Context) -> str:
    """The SDK runs it on a thread."""
    anyio.from_thread.run(context.report_progress, 1)
    while not released:
        time.sleep(0.001)
    return "released"


@server.tool()
async def release() -> str:
    released.append(True)
    return "done"


@server.tool()
async def cancels() -> int:
    return len(cancelled)


@server.tool()
async def ask(context: Context) -> str:
    return (await context.elicit("Which?", Taste)).data.tea


@server.tool()
async def get(url: str) -> list[str]:
    async with httpx.AsyncClient(follow_redirects=True) as one, httpx2.AsyncClient(follow_redirects=True) as two:
        texts = [(await client.get(url)).text for client in (one, two)]
    async with aiohttp.ClientSession() as session, session.post(url, data="tea") as response:
        texts.append(await response.text())
    for module in (httpx, httpx2):
        texts.append(module.get(url, follow_redirects=True).text)
    return [*texts, (await anyio.to_thread.run_sync(requests.get, url)).text]


@server.tool()
async def get_awaiting(url: str) -> str:
    async with httpx.AsyncClient(timeout=None) as client:
        return (await client.get(url)).text


@server.tool()
def get_blocking(url: str) -> str:
    own.url = url
    requests.get(url)
    return "/" + own.url.rpartition("/")[2]


@server.tool()
def add_one(context: Context) -> int:
    with total_lock:
        seen = total[0]
        anyio.from_thread.run(context.report_progress, 1)
        time.sleep(0.05)
        total[0] = seen + 1
        return total[0]


@server.tool()
def native() -> list[str]:
    import jiter
    import orjson
    import regex
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF
    from lxml import etree, html
    from PIL import Image

    picture = io.BytesIO()
    Image.new("RGB", (4, 4), "red").resize((2, 2)).save(picture, "PNG")
    sheet = """<stylesheet xmlns="http://www.w3.org/1999/XSL/Transform" version="1.0"><output method="text"/>
        <template match="/"><value-of select="count(//b)"/></template></stylesheet>"""
    return [
        regex.findall(r"\p{Han}+", "a茶b")[0],
        html.fromstring("<p>thé<b>s").text_content(),
        str(etree.XSLT(etree.XML(sheet))(etree.XML("<a><b/><b/></a>"))),
        str(Image.open(picture).getpixel((1, 1))),
        orjson.dumps(jiter.from_json(b'{"a": [1]}')).decode(),
        # The third case of RFC 5869, and the second of the GCM specification.
        HKDF(SHA256(), 8, None, None).derive(b"\x0b" * 22).hex(),
        AESGCM(bytes(16)).encrypt(bytes(12), bytes(16), None).hex(),
    ]


@server.tool()
async def extension_cases() -> str:
    import extension_cases

    return extension_cases.run()


@server.tool()
async def draw_keys() -> list[str]:
    """Each is drawn by OpenSSL, and not by Python."""
    from cryptography.fernet import Fernet
    from cryptography.hazmat.primitives.asymmetric import ec, ed25519

    return [
        Fernet.generate_key().decode(),
        ed25519.Ed25519PrivateKey.generate().private_bytes_raw().hex(),
        str(ec.generate_private_key(ec.SECP256R1()).private_numbers().private_value),
    ]


@server.tool()
async def is_fit_to_save() -> list[bool]:
    """Before OpenSSL has drawn a key, and after."""
    from _runner import preloading

    before = preloading.preload([], [], None)
    await draw_keys()
    return [before is not None, preloading.preload([], [], None) is not None]


server.run()
