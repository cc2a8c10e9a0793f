"""Real TCP: connections to the hosts that are granted that, and ports of loopback."""

import errno
import os
import select
import socket
import time

import _host

from .. import lacking
from . import names

type Address = tuple[str, int]

ANY_HOST = ("", "0.0.0.0", "::")


def error(code: str, what: str) -> OSError:
    """`code` is the engine's."""
    number = getattr(errno, code, errno.EHOSTUNREACH)
    return OSError(number, f"{os.strerror(number)}: {what}")


def granted_name(host: str, port: int) -> str | None:
    """The name under which TCP to `host` is granted. That may be an address that was looked up."""
    return next((name for name in names.names_of(host) if _host.may_connect(name, port)), None)


def refusal(host: str, port: int) -> OSError:
    """The runner tells the user how to grant it."""
    name = names.names_of(host)[0]
    _host.require_connection(name, port)
    return error("EACCES", f"TCP to {name}:{port}")


def addresses_of(sock: socket.socket, target: str) -> tuple[Address, Address] | None:
    """Its own end and the other, or `None` while it is connecting."""
    try:
        return _host.addresses_of(sock.fileno())
    except ConnectionError as failure:
        raise error(str(failure), f"TCP to {target}") from None


def wait(sock: socket.socket, began: float, is_for_writing: bool) -> None:
    """Until it is ready, or its timeout has passed since `began`."""
    timeout = sock.gettimeout()
    if timeout == 0:
        raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
    left = None if timeout is None else began + timeout - time.monotonic()
    reading, writing = ([], [sock]) if is_for_writing else ([sock], [])
    if (left is not None and left <= 0) or not any(select.select(reading, writing, [], left)):
        raise TimeoutError("timed out")


def listen(sock: socket.socket, host: str, port: int) -> Address:
    """Whatever address of this machine it asks for, it is given loopback."""
    if not _host.may_listen(port):
        advice = "if it can speak on stdio, ask for that with --arg"
        grant = f"if it is signing in, grant it --allow-listen {port or 'any'}"
        raise lacking.error("a port to listen on", f"{advice}; {grant}")
    if host not in (*ANY_HOST, "localhost", "127.0.0.1", "::1"):
        raise OSError(errno.EADDRNOTAVAIL, os.strerror(errno.EADDRNOTAVAIL))
    if sock.family == socket.AF_INET:
        version, own = 4, "127.0.0.1" if host == "localhost" else host or "0.0.0.0"
    else:
        is_alone = sock.getsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY)
        version = 0 if host in ANY_HOST and not is_alone else 6
        own = "::" if host in ANY_HOST else "::1"
    try:
        return own, _host.listen(sock.fileno(), port, version)
    except ConnectionError as failure:
        number = getattr(errno, str(failure))
        raise OSError(number, os.strerror(number)) from None
