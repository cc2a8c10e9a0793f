"""The functions of `os` on descriptors which this build of CPython lacks."""

import os
from collections.abc import Buffer, Sequence

import _host

from .patching import replace


def install() -> None:
    replace(os, pipe=_host.pipe, dup=_host.duplicate, dup2=dup2, readv=readv, writev=writev)


def dup2(fd: int, fd2: int, inheritable: bool = True) -> int:
    _host.redirect(fd, fd2)
    return fd2


def readv(fd: int, buffers: Sequence[Buffer], /) -> int:
    views = [memoryview(buffer).cast("B") for buffer in buffers]
    data = unread = memoryview(os.read(fd, sum(map(len, views))))
    for view in views:
        piece, unread = unread[: len(view)], unread[len(view) :]
        view[: len(piece)] = piece
    return len(data)


def writev(fd: int, buffers: Sequence[Buffer], /) -> int:
    return os.write(fd, b"".join(buffers))
