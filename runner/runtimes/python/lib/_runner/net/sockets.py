"""`socket.socket`. Unless TCP is granted, each request that is written to it goes to the host.

Reading, waiting and timeouts are CPython's own, over the engine's descriptors.
"""

import errno
import os
import select
import socket
import sys
import time
import weakref
from collections.abc import Buffer, Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import _host

from .. import lacking
from ..patching import replace, supply
from . import connections, exchanges, hellos, names
from .requests import NotHttp, Reader, Request

# wasi-libc's number. This build of CPython does not know the family.
AF_UNIX = 3

# Those that wasi-libc does not declare, with Linux's values.
CONSTANTS = {"SO_BROADCAST": 6, "SO_LINGER": 13, "SOCK_RAW": 3}

MAX_PORT = 65_535

MAX_SECONDS_TO_SEND = 30


@dataclass
class Link:
    """What a socket is connected to. The duplicates of a socket share it."""

    peer: Any = None
    # The name under which it has a real connection.
    name: str = ""
    # Its own address, once it has been bound or has a real connection.
    own: connections.Address | None = None
    # Whether it has a port of the machine's.
    has_port: bool = False
    # Whether its requests are for HTTPS.
    is_secure: bool = False
    # Set for as long as it is taken to speak HTTP, and so has no connection of its own.
    requests: Reader | None = None
    # Whom its last request went to.
    authority: str = ""
    # Whether nothing has tried to read since that request.
    is_unread: bool = False
    # Why a request was refused. Some libraries pass over an error in writing, and go on to read.
    refusal: OSError | None = None


# By the inodes of their sockets.
_links: weakref.WeakValueDictionary[int, Link] = weakref.WeakValueDictionary()

# Those whose descriptors have no socket object for now.
_detached: dict[int, Link] = {}


class Socket(socket.socket):
    def __init__(
        self, family: int = -1, type: int = -1, proto: int = -1, fileno: int | None = None
    ) -> None:
        super().__init__(family, type, proto, fileno)
        inode = os.fstat(self.fileno()).st_ino
        known = None if fileno is None else _links.get(inode)
        self.link = _links[inode] = known or Link()
        _detached.pop(self.fileno(), None)

    def connect(self, address: Any, /) -> None:
        host, port = self._check_connectable(address)
        link = self.link
        name = connections.granted_name(host, port)
        link.peer = address
        if name is None:
            link.requests = Reader()
            return
        link.name = name
        _host.start_connecting(self.fileno(), name, port)
        if self.gettimeout() == 0:
            raise BlockingIOError(errno.EINPROGRESS, os.strerror(errno.EINPROGRESS))
        began = time.monotonic()
        try:
            while not self._has_connected():
                connections.wait(self, began, is_for_writing=True)
        except OSError:
            link.peer = None
            raise

    def connect_ex(self, address: Any, /) -> int:
        """Its caller wants to know whether the port is open, which only a real connection can tell."""
        self._check_connectable(address)
        try:
            self.connect(address)
        except OSError as error:
            return error.errno or errno.EAGAIN
        if not self.link.requests:
            return 0
        self._report_probe()
        self.link.peer = self.link.requests = None
        return errno.EACCES

    def bind(self, address: Any, /) -> None:
        """Libraries bind to any port to find out what the system has, so that much needs no grant."""
        if not isinstance(address, tuple):
            raise lacking.error("a Unix socket to listen on")
        host, port = os.fsdecode(address[0]), address[1]
        if port != 0 or (self.type == socket.SOCK_STREAM and _host.may_listen(port)):
            self._take_port(host, port)

    def listen(self, _backlog: int = 0, /) -> None:
        if not self.link.has_port:
            self._take_port("", 0)

    def _accept(self) -> tuple[int, Any]:
        if not self.link.has_port or self.link.peer is not None:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        began = time.monotonic()
        with Socket(self.family, self.type) as visitor:
            while not _host.accept(self.fileno(), visitor.fileno()):
                connections.wait(self, began, is_for_writing=False)
            own, other = _host.addresses_of(visitor.fileno()) or (None, ("", 0))
            visitor.link.own = own
            visitor.link.peer = self._for_family(other)
            return visitor.detach(), visitor.link.peer

    def getsockopt(self, level: int, option: int, *size: int) -> Any:
        """It is how a socket that does not block learns whether it has connected."""
        if (level, option) != (socket.SOL_SOCKET, socket.SO_ERROR) or not self.link.name:
            return super().getsockopt(level, option, *size)
        try:
            self._has_connected()
        except OSError as error:
            return error.errno
        return 0

    def send(self, data: Buffer, flags: int = 0, /) -> int:
        if self._send_as_request(data):
            return memoryview(data).nbytes
        return super().send(data, flags)

    def sendall(self, data: Buffer, flags: int = 0, /) -> None:
        if not self._send_as_request(data):
            super().sendall(data, flags)

    def sendto(self, *_arguments: Any) -> NoReturn:
        raise lacking.error("a socket that is not TCP")

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        return self._receive(super().recv, size, flags)

    def recv_into(self, buffer: Buffer, nbytes: int = 0, flags: int = 0) -> int:
        return self._receive(super().recv_into, buffer, nbytes, flags)

    def getpeername(self) -> Any:
        if self.link.peer is None or self.fileno() == -1:
            number = errno.EBADF if self.fileno() == -1 else errno.ENOTCONN
            raise OSError(number, os.strerror(number))
        return self.link.peer

    def getsockname(self) -> Any:
        if self.family == AF_UNIX:
            return ""
        return self._for_family(self.link.own) if self.link.own else super().getsockname()

    def detach(self) -> int:
        _detached[self.fileno()] = self.link
        return super().detach()

    def _real_close(self) -> None:
        if self.link.requests and self.fileno() != -1 and sys.exception() is None:
            if not self.link.authority:
                self._report_probe()
            elif self.link.is_unread and self.getblocking():
                # Closing cancels a request, and this one may have yet to leave.
                select.select([self], [], [], self.gettimeout() or MAX_SECONDS_TO_SEND)
        super()._real_close()  # type: ignore[misc]

    def _has_connected(self) -> bool:
        link = self.link
        addresses = connections.addresses_of(self, f"{link.name}:{link.peer[1]}")
        if addresses:
            link.own = addresses[0]
        return addresses is not None

    def _take_port(self, host: str, port: int) -> None:
        if self.type != socket.SOCK_STREAM:
            raise lacking.error("a socket that is not TCP")
        self.link.own = connections.listen(self, host, port)
        self.link.has_port = True

    def _for_family(self, address: connections.Address) -> tuple[Any, ...]:
        return (*address, 0, 0) if self.family == socket.AF_INET6 else address

    def _report_probe(self) -> None:
        """A program that connects and sends nothing believes that it has learnt whether a port is open."""
        if self.link.peer:
            target = f"{names.names_of(self.link.peer[0])[0]}:{self.link.peer[1]}"
            advice = f"the user can allow it with --allow-tcp {target}"
            lacking.error(f"a TCP connection to {target}", advice)

    def _check_connectable(self, address: Any) -> tuple[str, int]:
        if self.type != socket.SOCK_STREAM or self.family == AF_UNIX:
            raise lacking.error("a socket that is not TCP")
        if not isinstance(address, tuple) or len(address) < 2 or not isinstance(address[1], int):
            raise TypeError(f"{self.family.name} address must be a tuple of a host and a port")
        if not 0 <= address[1] <= MAX_PORT:
            raise OverflowError(f"connect(): port must be 0-{MAX_PORT}.")
        if self.link.peer is not None or self.fileno() == -1:
            number = errno.EBADF if self.fileno() == -1 else errno.EISCONN
            raise OSError(number, os.strerror(number))
        return os.fsdecode(address[0]), address[1]

    def _send_as_request(self, data: Buffer) -> bool:
        """Returns whether it has dealt with the data."""
        link, view = self.link, memoryview(data).cast("B")
        if link.requests is None:
            return False
        if session := hellos.sender_of(view):
            session.leave_to_the_runner()
            link.is_secure = True
            _host.supply(self.fileno(), hellos.REPLY)
            return True
        try:
            request = link.requests.feed(bytes(view))
        except NotHttp:
            self._refuse()
        if request:
            self._start(request)
        return True

    def _start(self, request: Request) -> None:
        link = self.link
        # Even if it is refused, this was no test of the port.
        link.authority = str(link.peer[0])
        try:
            link.authority = exchanges.send(self.fileno(), request, link.peer[:2], link.is_secure)
        except lacking.Unsupported as refusal:
            link.refusal = refusal
            self.shutdown(socket.SHUT_RD)
            raise
        link.is_unread = True
        if request.opens_websocket:
            link.requests = None

    def _receive[T](self, method: Callable[..., T], *arguments: object) -> T:
        link = self.link
        link.is_unread = False
        if link.refusal:
            raise link.refusal
        if link.peer is None and self.type == socket.SOCK_STREAM:
            self.getpeername()
        if link.requests and not link.authority and self.getblocking():
            self._refuse()
        try:
            return method(*arguments)
        except ConnectionResetError:
            if not link.authority:
                raise
            raise exchanges.failure(self.fileno(), link.authority) from None

    def _refuse(self) -> NoReturn:
        """For what turns out not to be HTTP. The user is told what to grant."""
        link = self.link
        link.requests = None
        link.refusal = connections.refusal(os.fsdecode(link.peer[0]), link.peer[1])
        self.shutdown(socket.SHUT_RD)
        raise link.refusal from None


def socketpair(
    family: int = AF_UNIX, type: int = socket.SOCK_STREAM, proto: int = 0
) -> tuple[Socket, Socket]:
    if type != socket.SOCK_STREAM:
        raise lacking.error("a socket that is not TCP")
    one, other = (Socket(family, type, proto, number) for number in _host.socket_pair(family))
    for end in (one, other):
        end.link = _links[os.fstat(end.fileno()).st_ino] = Link(peer="")
    return one, other


def install() -> None:
    supply(socket, **CONSTANTS, AF_UNIX=AF_UNIX)
    replace(Socket, __module__="socket", __name__="socket", __qualname__="socket")
    replace(socket, SHUT_RD=0, SHUT_WR=1, SHUT_RDWR=2)
    replace(socket, socket=Socket, socketpair=socketpair, dup=os.dup)
    replace(socket, getaddrinfo=names.getaddrinfo, gethostbyname=names.gethostbyname)
    replace(socket, gethostbyname_ex=names.gethostbyname_ex, getnameinfo=names.getnameinfo)
    replace(socket, gethostname=lambda: names.HOSTNAME, getfqdn=names.getfqdn)
    replace(socket, gethostbyaddr=lacking.refusal(names.REVERSE_LOOKUP))
