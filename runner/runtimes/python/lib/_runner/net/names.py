"""Name lookups. The host answers them for granted names only.

A library connects to the address that it was given, but the host goes by names. So each address is
remembered with the names that led to it.
"""

import errno
import ipaddress
import os
import socket
import threading
from typing import Any

import _host

from .. import lacking

HOSTNAME = "localhost"

REVERSE_LOOKUP = "the name of an address"

MAX_REMEMBERED = 1024

# A name that is looked up for one of these is not wanted for HTTP.
DATABASE_PORTS = (1433, 3306, 5432, 6379, 27017)

# The names of each address, the latest last.
_names: dict[str, dict[str, None]] = {}
_names_lock = threading.Lock()


def getaddrinfo(
    host: str | bytes | None,
    port: Any,
    family: int = 0,
    type: int = 0,
    proto: int = 0,
    flags: int = 0,
) -> list[tuple[socket.AddressFamily, int, int, str, tuple[Any, ...]]]:
    name = host.decode() if isinstance(host, bytes) else host or "127.0.0.1"
    port = port.decode() if isinstance(port, bytes) else port or 0
    number = int(port) if str(port).isdigit() else socket.getservbyname(port)
    kind = type or socket.SOCK_STREAM
    found: list[tuple[socket.AddressFamily, int, int, str, tuple[Any, ...]]] = []
    has_tcp = any(_host.may_connect(meant, number) for meant in names_of(name))
    if number in DATABASE_PORTS and not has_tcp and not flags & socket.AI_PASSIVE:
        _host.require_connection(name, number)
        raise PermissionError(errno.EACCES, f"{os.strerror(errno.EACCES)}: TCP to {name}:{number}")
    for address in _look_up(name):
        if ":" in address and family != socket.AF_INET:
            found.append((socket.AF_INET6, kind, socket.IPPROTO_TCP, "", (address, number, 0, 0)))
        elif ":" not in address and family != socket.AF_INET6:
            found.append((socket.AF_INET, kind, socket.IPPROTO_TCP, "", (address, number)))
    if not found:
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    return found


def gethostbyname(name: str) -> str:
    return str(getaddrinfo(name, 0, socket.AF_INET)[0][4][0])


def gethostbyname_ex(name: str) -> tuple[str, list[str], list[str]]:
    return name, [], [str(entry[4][0]) for entry in getaddrinfo(name, 0, socket.AF_INET)]


def getfqdn(name: str = "") -> str:
    return HOSTNAME if name.strip() in ("", "0.0.0.0", "::") else name.strip()


def getnameinfo(address: tuple[Any, ...], flags: int) -> tuple[str, str]:
    if not isinstance(address, tuple):
        raise TypeError("getnameinfo() argument 1 must be a tuple")
    if not flags & socket.NI_NUMERICHOST:
        raise lacking.error(REVERSE_LOOKUP)
    return str(ipaddress.ip_address(address[0])), str(address[1])


def names_of(peer: str) -> list[str]:
    """All that a connection to `peer` may be meant for, the likeliest first."""
    with _names_lock:
        return [*reversed(_names.get(peer, {})), peer]


def name_for(peer: str, claimed: str) -> str:
    """Whom a connection to `peer` is meant for, when its request says that it is for `claimed`."""
    names = names_of(peer)
    return claimed if claimed in names else names[0]


def _look_up(name: str) -> list[str]:
    try:
        return [str(ipaddress.ip_address(name))]
    except ValueError:
        name = name.encode("idna").decode().lower()
    try:
        # It needs no grant to learn this, which it may only want for listening.
        addresses = ["127.0.0.1"] if name == HOSTNAME else list(dict.fromkeys(_host.look_up(name)))
    except OSError:
        text = f"{name} is not known, or the sandbox does not allow it"
        raise socket.gaierror(socket.EAI_NONAME, text) from None
    for address in addresses:
        with _names_lock:
            _remember(_remember(_names, address, {}), name, None)
    return addresses


def _remember[T](table: dict[str, T], key: str, default: T) -> T:
    """Makes `key` the latest, and forgets the oldest if there are too many."""
    value = table[key] = table.pop(key, default)
    if len(table) > MAX_REMEMBERED:
        del table[next(iter(table))]
    return value
