"""Tells a socket for HTTP that what is written to it is meant to be encrypted.

asyncio and anyio put TLS over a connection without showing it the socket. So it begins a real
handshake in every case. If the socket that is given those bytes is for HTTP, it finds their session
here, and has that leave the encrypting to the runner's own client.
"""

import weakref
from typing import Protocol

# The first byte of a record of the handshake.
HANDSHAKE = 0x16

# What the socket gives the session to read in place of the server's reply, so that its owner wakes.
REPLY = b"\0"


class Greeter(Protocol):
    def leave_to_the_runner(self) -> None: ...


# By their first bytes, which are random.
waiting: weakref.WeakValueDictionary[bytes, Greeter] = weakref.WeakValueDictionary()


def sender_of(data: memoryview) -> Greeter | None:
    return waiting.pop(bytes(data), None) if data and data[0] == HANDSHAKE else None
