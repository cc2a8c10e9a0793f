"""`ssl.SSLObject` and `ssl.MemoryBIO`: TLS with no I/O."""

import re
from collections.abc import Buffer, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import _host

from .. import lacking
from ..net import hellos
from . import certificates, errors

if TYPE_CHECKING:
    from _host import Agreement

# The most that the runner takes at once.
PIECE = 64 << 10


@dataclass
class Options:
    """As `runner:system/tls` describes them."""

    name: str
    sends_name: bool
    authorities: str
    trusts_system: bool
    requires_trust: bool
    requires_name: bool
    identity: tuple[str, str] | None
    protocols: list[str]
    allows_version12: bool
    allows_version13: bool


class Context(Protocol):
    def _options_for(self, name: str, sends_name: bool) -> Options: ...


class MemoryBIO:
    __module__ = "ssl"

    def __init__(self) -> None:
        self._unread = bytearray()
        self._has_ended = False

    @property
    def pending(self) -> int:
        return len(self._unread)

    @property
    def eof(self) -> bool:
        return self._has_ended and not self._unread

    def write(self, data: Buffer) -> int:
        self._unread += bytes(data)
        return memoryview(data).nbytes

    def write_eof(self) -> None:
        self._has_ended = True

    def read(self, size: int = -1) -> bytes:
        data = bytes(self._unread[:size] if size >= 0 else self._unread)
        del self._unread[: len(data)]
        return data


class SSLObject:
    """On a socket for HTTP it passes everything on as it is, and the runner's client encrypts that."""

    __module__ = "ssl"
    server_side = session_reused = False
    session = None

    def __init__(
        self, context: Context, incoming: MemoryBIO, outgoing: MemoryBIO, name: str | None
    ) -> None:
        self.context = context
        self.server_hostname = name
        # Whom the connection was made to, for when it has been given no name.
        self.connected_name = "localhost"
        self._incoming = incoming
        self._outgoing = outgoing
        self._session: _host.TlsSession | None = None
        self._agreement: Agreement | None = None
        self._plain = MemoryBIO()
        self._is_for_http = False
        self._awaits_reply = False
        self._has_ended = False

    def leave_to_the_runner(self) -> None:
        if self._options().identity:
            advice = "it has that on a connection of its own, with --allow-tcp HOST:PORT"
            raise lacking.error("a client certificate for HTTP", advice)
        self._awaits_reply = self._session is not None
        self._session = None
        self._is_for_http = True

    def do_handshake(self) -> None:
        if self._is_for_http:
            self._take_reply()
            return
        if self._session is None:
            self._session = self._ask(_host.TlsSession, self._options())
            self._outgoing.write(self._session.hello)
            hellos.waiting[self._session.hello] = self
        while self._agreement is None:
            self._receive(self._session)
            self._agreement = self._session.agreement()

    def write(self, data: Buffer) -> int:
        self.do_handshake()
        if self._session is None:
            return self._outgoing.write(data)
        view = memoryview(data).cast("B")
        for start in range(0, len(view), PIECE):
            piece = bytes(view[start : start + PIECE])
            self._outgoing.write(self._ask(self._session.encrypt, piece))
        return len(view)

    def read(self, size: int = 1024, buffer: Buffer | None = None) -> Any:
        self.do_handshake()
        view = None if buffer is None else memoryview(buffer).cast("B")
        if view is not None:
            size = min(size, len(view)) if size > 0 else len(view)
        source = self._plain if self._session else self._incoming
        while size > 0 and not source.pending and not source.eof:
            if self._session is None:
                raise errors.wants_read()
            self._receive(self._session)
        data = source.read(size)
        if view is None:
            return data
        view[: len(data)] = data
        return len(data)

    def unwrap(self) -> None:
        """It says that it has ended, and wants to read until the server has too."""
        if self._session is None:
            return
        if not self._has_ended:
            self._has_ended = True
            self._outgoing.write(self._session.end())
        while not self._plain._has_ended:
            self._receive(self._session)

    def pending(self) -> int:
        return self._plain.pending

    def getpeercert(self, binary_form: bool = False) -> Any:
        if self._is_for_http:
            # For libraries that match the name themselves. The runner matches the real certificate.
            return b"" if binary_form else certificates.naming([self._options().name])
        if self._agreement is None:
            raise ValueError("handshake not done yet")
        summary = self._agreement["summary"]
        if binary_form:
            return self._agreement["certificates"][0]
        return certificates.described(summary) if summary and self._options().requires_trust else {}

    def get_unverified_chain(self) -> list[bytes]:
        return self._agreement["certificates"] if self._agreement else []

    def selected_alpn_protocol(self) -> str | None:
        return "http/1.1" if self._is_for_http else self._agreement and self._agreement["protocol"]

    def version(self) -> str | None:
        return "TLSv1.3" if self._is_for_http else self._agreement and self._agreement["version"]

    def cipher(self) -> tuple[str, str, int] | None:
        if self._agreement is None:
            return ("unknown", "TLSv1.3", 0) if self._is_for_http else None
        name, version = self._agreement["cipher"], self._agreement["version"]
        bits = 128 if "AES_128" in name else 256
        if version != "TLSv1.3":
            name = re.sub(r"^TLS_|WITH_|(?<=POLY1305)_SHA256|(?<=AES)_", "", name).replace("_", "-")
        return name, version, bits

    def compression(self) -> None: ...
    def shared_ciphers(self) -> None: ...
    def selected_npn_protocol(self) -> None: ...
    def get_channel_binding(self, cb_type: str = "") -> None: ...

    def _options(self) -> Options:
        name = self.server_hostname
        return self.context._options_for(name or self.connected_name, sends_name=bool(name))

    def _take_reply(self) -> None:
        if self._awaits_reply and not self._incoming.read(len(hellos.REPLY)):
            raise errors.wants_read()
        self._awaits_reply = False

    def _receive(self, session: _host.TlsSession) -> None:
        if not self._incoming.pending:
            raise errors.cut_short() if self._incoming.eof else errors.wants_read()
        plain, reply, has_ended = self._ask(session.receive, self._incoming.read(PIECE))
        self._plain.write(plain)
        self._outgoing.write(reply)
        if has_ended:
            self._plain.write_eof()

    def _ask[A, T](self, function: Callable[[A], T], argument: A) -> T:
        try:
            return function(argument)
        except ConnectionError as failure:
            raise errors.from_engine(failure, self._options().name) from None
