"""Sends a request through the host, and says why one has failed."""

import errno
from urllib.parse import urlsplit

import _host

from .. import lacking
from . import connections, names
from .requests import Outgoing, Request

# The host frames the body, and never waits to be asked for it.
LEFT_OUT = ("content-length", "expect")

# By WASI's name for the cause. Any other is a connection that broke.
FAILURES = {
    "HttpRequestDenied": (errno.EACCES, "the sandbox does not allow a request to {}"),
    "DestinationIpProhibited": (errno.EACCES, "the sandbox does not allow the address of {}"),
    "ConnectionRefused": (errno.ECONNREFUSED, "{} refused the connection"),
    "ConnectionTimeout": (errno.ETIMEDOUT, "the connection to {} timed out"),
    "ConnectionReadTimeout": (errno.ETIMEDOUT, "the response from {} timed out"),
    "DnsError": (errno.EHOSTUNREACH, "the name of {} is not known"),
    "TlsCertificateError": (errno.ECONNABORTED, "the certificate of {} is not trusted"),
}


def send(socket_number: int, request: Request, peer: tuple[str, int], is_secure: bool) -> str:
    """Returns whom it went to. The response is read from the socket."""
    if request.method == "CONNECT" or request.target.startswith(("http://", "https://")):
        raise lacking.error("a proxy of its own", "give the runner that proxy with --proxy")
    headers = [pair for pair in request.headers if pair[0].lower() not in LEFT_OUT]
    if request.body or request.header("content-length"):
        headers.append(("content-length", b"%d" % len(request.body)))
    authority = _authority(peer, request.header("host"), is_secure)
    closes = request.is_version_1_0 or "close" in request.header("connection")
    outgoing = Outgoing(request.method, is_secure, authority, request.target, headers, closes)
    if request.opens_websocket:
        _host.open_websocket(socket_number, outgoing)
    else:
        _host.send_request(socket_number, outgoing, bytes(request.body))
    return authority


def failure(socket_number: int, authority: str) -> OSError:
    cause = _host.failure_of(socket_number) or ""
    if hasattr(errno, cause):
        return connections.error(cause, authority)
    broke = errno.ECONNRESET, f"the connection to {{}} failed ({cause})"
    number, text = FAILURES.get(cause, broke)
    return OSError(number, text.format(authority))


def _authority(peer: tuple[str, int], claimed: str, is_secure: bool) -> str:
    address, port = peer
    name = names.name_for(address, urlsplit(f"//{claimed}").hostname or "")
    name = f"[{name}]" if ":" in name else name
    return name if port == (443 if is_secure else 80) else f"{name}:{port}"
