"""`ssl.SSLSocket`."""

import socket
from collections.abc import Buffer, Callable
from typing import Any

from ..net.sockets import Socket
from . import errors
from .objects import Context, MemoryBIO, SSLObject

# A record's last two bytes before its content say how long that is.
HEADER_SIZE = 5

# The most that one record holds.
RECORD_SIZE = 16 << 10

# Those of the session's that a socket has too.
SHARED = frozenset(
    [
        "cipher",
        "compression",
        "context",
        "get_channel_binding",
        "get_unverified_chain",
        "getpeercert",
        "pending",
        "selected_alpn_protocol",
        "selected_npn_protocol",
        "server_hostname",
        "server_side",
        "session",
        "session_reused",
        "shared_ciphers",
        "version",
    ]
)


class SSLSocket(Socket):
    __module__ = "ssl"

    def __init__(
        self,
        plain: socket.socket,
        context: Context,
        name: str | None,
        shakes_hands_at_once: bool,
        suppress_ragged_eofs: bool,
    ) -> None:
        timeout = plain.gettimeout()
        super().__init__(plain.family, plain.type, plain.proto, plain.detach())
        self.settimeout(timeout)
        self.do_handshake_on_connect = shakes_hands_at_once
        self.suppress_ragged_eofs = suppress_ragged_eofs
        self._incoming = MemoryBIO()
        self._outgoing = MemoryBIO()
        self._sslobj = SSLObject(context, self._incoming, self._outgoing, name)
        # Whether what is written goes to the socket as it is.
        self._is_direct = False
        self._record = bytearray()
        self._unsent = b""
        self._is_flushing = False
        # How much of the last `send` has been encrypted. It counts only once it has all gone.
        self._taken = 0
        if self.link.peer is not None:
            self._begin()

    def __getattr__(self, name: str) -> Any:
        if name not in SHARED:
            raise AttributeError(f"'SSLSocket' object has no attribute {name!r}")
        return getattr(self._sslobj, name)

    def connect(self, address: Any, /) -> None:
        super().connect(address)
        self._begin()

    def do_handshake(self, block: bool = False) -> None:
        self._drive(self._sslobj.do_handshake)

    def send(self, data: Buffer, flags: int = 0, /) -> int:
        if self._is_direct:
            return super().send(data, flags)
        if not self._taken:
            piece = memoryview(data).cast("B")[:RECORD_SIZE]
            self.do_handshake()
            self._taken = self._sslobj.write(piece)
        self._flush()
        taken, self._taken = self._taken, 0
        return taken

    def sendall(self, data: Buffer, flags: int = 0, /) -> None:
        if self._is_direct:
            super().sendall(data, flags)
            return
        view = memoryview(data).cast("B")
        while view:
            view = view[self.send(view) :]

    def recv(self, size: int = 1024, flags: int = 0, /) -> bytes:
        if self._is_direct:
            return super().recv(size, flags)
        if flags:
            raise ValueError(f"non-zero flags not allowed in calls to recv() on {type(self)}")
        return bytes(self.read(size))

    def recv_into(self, buffer: Buffer, nbytes: int = 0, flags: int = 0) -> int:
        if self._is_direct:
            return super().recv_into(buffer, nbytes or 0, flags)
        return int(self.read(nbytes or 0, buffer))

    def read(self, size: int = 1024, buffer: Buffer | None = None) -> Any:
        if self._is_direct:
            return self.recv(size) if buffer is None else self.recv_into(buffer, size)
        try:
            return self._drive(lambda: self._sslobj.read(size, buffer))
        except errors.SSLEOFError:
            if not self.suppress_ragged_eofs:
                raise
            return b"" if buffer is None else 0

    def write(self, data: Buffer) -> int:
        return self.send(data)

    def unwrap(self) -> SSLSocket:
        self._drive(self._sslobj.unwrap)
        self._is_direct = True
        return self

    def dup(self) -> Any:
        raise NotImplementedError("Can't dup() SSLSocket instances")

    def _begin(self) -> None:
        try:
            if self.link.requests:
                self._sslobj.leave_to_the_runner()
                self.link.is_secure = self._is_direct = True
                return
            self._sslobj.connected_name = self.link.name or "localhost"
            if self.do_handshake_on_connect:
                self.do_handshake()
        except BaseException:
            self.close()
            raise

    def _drive[T](self, step: Callable[[], T]) -> T:
        while True:
            try:
                result = step()
            except errors.SSLWantReadError:
                self._flush()
                self._fill()
            else:
                # What has been read must not be lost to an earlier write that has had to wait.
                if not self._taken:
                    self._flush()
                return result

    def _flush(self) -> None:
        """If another thread is at it, that one sends everything."""
        if self._is_flushing:
            return
        self._is_flushing = True
        try:
            while self._unsent or self._outgoing.pending:
                self._unsent += self._outgoing.read()
                self._unsent = self._unsent[super().send(self._unsent) :]
        except BlockingIOError:
            raise errors.wants_write() from None
        finally:
            self._is_flushing = False

    def _fill(self) -> None:
        """Reads one record and no more, so that `select` still tells whether there is another."""
        record = self._record
        while missing := HEADER_SIZE + _content_size(record) - len(record):
            try:
                data = super().recv(missing)
            except BlockingIOError:
                raise errors.wants_read() from None
            record += data
            if not data:
                self._incoming.write_eof()
                return
            if not _could_be_a_record(record):
                break
        self._incoming.write(record)
        record.clear()


def _content_size(record: bytearray) -> int:
    return int.from_bytes(record[3:HEADER_SIZE]) if len(record) >= HEADER_SIZE else 0


def _could_be_a_record(record: bytearray) -> bool:
    """If a server answers in another protocol, the rest of its supposed record would never come."""
    return record[0] in range(20, 24)
