"""The standard streams and the null device, under descriptors that can be duplicated.

The official SDK moves stdout to a descriptor of its own, and points 1 at stderr, so that a stray
`print` cannot break a message.
"""

import builtins
import errno
import io
import os
import stat
import sys
from collections.abc import Buffer
from typing import Any

import _host

from . import descriptors, lacking, waiting
from .patching import replace

NULL_PATH = "/dev/null"


class Input:
    def __init__(self, has_ended: bool) -> None:
        self._unread = bytearray()
        self._has_ended = has_ended
        # How much of what is unread is known to have no line feed.
        self._searched = 0

    def is_readable(self) -> bool:
        return bool(self._unread) or self._receive()

    def has_line(self) -> bool:
        while self._unread.find(b"\n", self._searched) < 0 and not self._has_ended:
            self._searched = len(self._unread)
            if not self._receive():
                return False
        return True

    def awaited(self) -> bool:
        return True

    def read(self, size: int) -> bytes:
        """Never past the end of a line, so that no wrapper holds one back from the event loop."""
        if not self._unread:
            waiting.wait_until(self.is_readable, [self])
        size = len(self._unread) if size < 0 else size
        data = bytes(self._unread[: self._unread.find(b"\n", 0, size) + 1 or size])
        del self._unread[: len(data)]
        self._searched = max(0, self._searched - len(data))
        return data

    def _receive(self) -> bool:
        """Returns whether more has come, or the end has."""
        data = None if self._has_ended else _host.read_stdin()
        self._has_ended = data is None
        self._unread += data or b""
        return data != b""


class Output:
    def __init__(self, number: int) -> None:
        self._number = number

    def write(self, data: bytes) -> None:
        if not _host.write(self._number, data):
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE))


class Null(Input):
    def write(self, data: bytes) -> None:
        pass


class Stream(io.BufferedIOBase):
    """A file over one of these descriptors. It follows the descriptor when that is redirected."""

    def __init__(self, number: int, mode: str) -> None:
        self._number, self.name, self.mode = number, number, mode

    def target(self) -> Any:
        if self._number not in descriptors.table:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        return descriptors.table[self._number]

    def fileno(self) -> int:
        return self._number

    def readable(self) -> bool:
        return "r" in self.mode

    def writable(self) -> bool:
        return not self.readable()

    def read1(self, size: int = -1) -> bytes:
        data: bytes = self.target().read(size)
        return data

    def read(self, size: int | None = -1) -> bytes:
        return self._collect(size, stops_at_line_feed=False)

    def readline(self, size: int | None = -1) -> bytes:
        return self._collect(size, stops_at_line_feed=True)

    def write(self, data: Buffer) -> int:
        data = bytes(data)
        self.target().write(data)
        return len(data)

    def _collect(self, size: int | None, stops_at_line_feed: bool) -> bytes:
        left, parts = sys.maxsize if size is None or size < 0 else size, []
        while left > 0 and (part := self.read1(left)):
            parts.append(part)
            left -= len(part)
            if stops_at_line_feed and part.endswith(b"\n"):
                break
        return b"".join(parts)


def install() -> None:
    descriptors.table.update({0: Input(has_ended=False), 1: Output(1), 2: Output(2)})
    stdin = io.TextIOWrapper(Stream(0, "rb"), "utf-8", "surrogateescape", "\n")
    stdout = io.TextIOWrapper(Stream(1, "wb"), "utf-8", "surrogateescape", "\n")
    stderr = io.TextIOWrapper(Stream(2, "wb"), "utf-8", "backslashreplace", "\n", True)
    replace(sys, stdin=stdin, stdout=stdout, stderr=stderr)
    replace(sys, __stdin__=stdin, __stdout__=stdout, __stderr__=stderr)
    replace(builtins, open=_open)
    replace(io, open=_open)
    replace(os, open=_open_descriptor, close=_close, read=_read, write=_write, fstat=_describe)
    # Libraries choose how to work on a tree by whether the function is among these.
    os.supports_dir_fd.add(_open_descriptor)
    replace(os, dup=duplicate, dup2=_redirect)


def stream_of(method: object) -> Stream | None:
    """The stream that a bound method of a file works on, if it is one of these."""
    file = getattr(method, "__self__", None)
    if isinstance(file, io.TextIOWrapper):
        file = file.buffer
    return file if isinstance(file, Stream) else None


def duplicate(number: int) -> int:
    if number not in descriptors.table:
        return _host.duplicate(number)
    return descriptors.add(descriptors.table[number])


def _redirect(number: int, other: int, inheritable: bool = True) -> int:
    if number not in descriptors.table:
        raise lacking.error("a file under another descriptor's number")
    descriptors.table[other] = descriptors.table[number]
    return other


_real_open = io.open
_real: dict[str, Any] = dict(vars(os))


def _open(
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: Any = None,
) -> Any:
    if file == NULL_PATH:
        file = _open_descriptor(file, os.O_RDWR)
    if not isinstance(file, int) or file not in descriptors.table:
        return _real_open(file, mode, buffering, encoding, errors, newline, closefd, opener)
    stream = Stream(file, mode)
    if "b" in mode:
        return stream
    return io.TextIOWrapper(stream, encoding or "utf-8", errors, newline, buffering == 1)


def _open_descriptor(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> Any:
    if path == NULL_PATH:
        return descriptors.add(Null(has_ended=True))
    return _real["open"](path, flags, mode, dir_fd=dir_fd)


def _close(number: int) -> None:
    if descriptors.table.pop(number, None) is None:
        _real["close"](number)


def _read(number: int, size: int) -> Any:
    if number in descriptors.table:
        return Stream(number, "rb").read1(size)
    return _real["read"](number, size)


def _write(number: int, data: Buffer) -> Any:
    if number in descriptors.table:
        return Stream(number, "wb").write(data)
    return _real["write"](number, data)


def _describe(number: int) -> Any:
    if number in descriptors.table:
        return os.stat_result((stat.S_IFIFO | 0o600, 0, 0, 1, 0, 0, 0, 0, 0, 0))
    return _real["fstat"](number)
