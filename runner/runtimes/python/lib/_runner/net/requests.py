"""Reads the HTTP/1.1 requests that a library writes to its socket."""

import re
from dataclasses import dataclass, field

MAX_HEAD = 1 << 20

# A whole first line, or else as much of one as has come.
_FIRST_LINE = re.compile(rb"([A-Z-]+) ([^ \r\n]+) HTTP/1\.([01])\r\n")
_START_OF_FIRST_LINE = re.compile(rb"[A-Z-]*( [^ \r\n]*( [HTP/1.0]{0,8}\r?)?)?")


class NotHttp(Exception):
    pass


@dataclass
class Request:
    method: str
    target: str
    is_version_1_0: bool
    headers: list[tuple[str, bytes]]
    body: bytearray = field(default_factory=bytearray)

    @property
    def opens_websocket(self) -> bool:
        return self.header("upgrade") == "websocket"

    def header(self, name: str) -> str:
        """In lower case, and empty if there is none."""
        values = (value for other, value in self.headers if other.lower() == name)
        return b",".join(values).decode("latin-1").lower()


@dataclass
class Outgoing:
    """All of a request but its body, as the host is given it."""

    method: str
    is_secure: bool
    authority: str
    path: str
    headers: list[tuple[str, bytes]]
    closes_connection: bool


class Reader:
    def __init__(self) -> None:
        self._unread = bytearray()
        self._request: Request | None = None

    def feed(self, data: bytes) -> Request | None:
        """Returns the request, once all of it has come."""
        self._unread += data
        request = self._request = self._request or self._read_head()
        if request is None:
            return None
        is_chunked = "chunked" in request.header("transfer-encoding")
        if not (self._read_chunks(request) if is_chunked else self._read_body(request)):
            return None
        self._request = None
        return request

    def _read_head(self) -> Request | None:
        first = _FIRST_LINE.match(self._unread)
        if not first and not _START_OF_FIRST_LINE.fullmatch(self._unread):
            raise NotHttp
        end = self._unread.find(b"\r\n\r\n")
        if not first or end < 0:
            if len(self._unread) > MAX_HEAD:
                raise NotHttp
            return None
        method, target, minor_version = (part.decode("latin-1") for part in first.groups())
        _, *lines = bytes(self._unread[:end]).split(b"\r\n")
        del self._unread[: end + 4]
        pairs = (line.partition(b":") for line in lines)
        headers = [(name.decode("latin-1"), value.strip()) for name, _, value in pairs]
        return Request(method, target, minor_version == "0", headers)

    def _read_body(self, request: Request) -> bool:
        length = int(request.header("content-length") or 0)
        if len(self._unread) < length:
            return False
        request.body = self._unread[:length]
        del self._unread[:length]
        return True

    def _read_chunks(self, request: Request) -> bool:
        while (line_end := self._unread.find(b"\r\n")) >= 0:
            size = int(self._unread[:line_end].partition(b";")[0], 16)
            start = line_end + 2
            # The last chunk is followed by any trailers, and then by an empty line.
            end = start + size + 2 if size else self._unread.find(b"\r\n\r\n", line_end) + 4
            if end < start or len(self._unread) < end:
                return False
            request.body += self._unread[start : start + size]
            del self._unread[:end]
            if size == 0:
                return True
        return False
