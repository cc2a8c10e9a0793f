"""Real TCP connections, to the hosts and ports that are granted that."""

import errno
import os

import _host

# The runner lists the grants in this.
VARIABLE = "RUNNER_ALLOWED_TCP"

# A name that is looked up for one of these is not wanted for HTTP.
DATABASE_PORTS = (1433, 3306, 5432, 6379, 27017)

# By WASI's name for the cause. Any other is a connection that broke.
FAILURES = {
    "access-denied": errno.EACCES,
    "connection-refused": errno.ECONNREFUSED,
    "name-unresolvable": errno.EHOSTUNREACH,
    "remote-unreachable": errno.EHOSTUNREACH,
    "timeout": errno.ETIMEDOUT,
}


def is_granted(name: str, port: int) -> bool:
    target = f"[{name}]:{port}" if ":" in name else f"{name.lower()}:{port}"
    return target in os.environ.get(VARIABLE, "").split(",")


def connect(socket_number: int, name: str, port: int) -> None:
    """If that is not granted, the runner tells the user how to grant it."""
    try:
        _host.connect(socket_number, name, port)
    except ConnectionError as error:
        number = FAILURES.get(str(error), errno.ECONNRESET)
        raise OSError(number, f"{os.strerror(number)}: TCP to {name}:{port}") from None
