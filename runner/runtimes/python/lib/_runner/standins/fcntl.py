"""`fcntl`. Its locks are the system's own, which other programs see."""

import errno
import os
import struct
import time
from collections.abc import Buffer, Callable
from contextlib import ExitStack
from typing import Any

import _host

from _runner import lacking

F_DUPFD, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD_CLOEXEC = 0, 1, 2, 3, 4, 1030
F_GETLK, F_SETLK, F_SETLKW = 5, 6, 7
F_RDLCK, F_WRLCK, F_UNLCK = 0, 1, 2
FD_CLOEXEC = 1
LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN = 1, 2, 4, 8

# Linux's `struct flock`: the kind, the origin, the start and the length. A process follows.
_FLOCK = struct.Struct("hhqq")

# Whether each is exclusive. To unlock is neither.
_OPERATIONS = {LOCK_SH: False, LOCK_EX: True, LOCK_UN: None}
_KINDS = {F_RDLCK: False, F_WRLCK: True, F_UNLCK: None}

_LONGEST_PAUSE = 0.02

ioctl = lacking.refusal("a device")


def fcntl(file: Any, command: int, argument: Any = 0, /) -> int | bytes:
    number = _number_of(file)
    if command in (F_DUPFD, F_DUPFD_CLOEXEC):
        return _duplicate_from(number, argument)
    if command in (F_GETLK, F_SETLK, F_SETLKW):
        return _control_lock(number, command, argument)
    if command not in (F_GETFD, F_SETFD, F_GETFL, F_SETFL):
        raise lacking.error(f"command {command} of fcntl")
    return _host.control(number, command, argument)


def flock(file: Any, operation: int, /) -> None:
    if operation & ~LOCK_NB not in _OPERATIONS:
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
    number = _number_of(file)
    is_exclusive = _OPERATIONS[operation & ~LOCK_NB]
    _acquire(lambda: _host.lock(number, is_exclusive), waits=not operation & LOCK_NB)


def lockf(file: Any, operation: int, length: int = 0, start: int = 0, origin: int = 0, /) -> None:
    if operation & ~LOCK_NB not in _OPERATIONS:
        raise ValueError("unrecognized lockf argument")
    number = _number_of(file)
    span = _span(number, origin, start, length)
    is_exclusive = _OPERATIONS[operation & ~LOCK_NB]
    _acquire(lambda: _host.lock_range(number, *span, is_exclusive), waits=not operation & LOCK_NB)


def _duplicate_from(number: int, lowest: int) -> int:
    with ExitStack() as too_low:
        while (duplicate := os.dup(number)) < lowest:
            too_low.callback(os.close, duplicate)
    return duplicate


def _control_lock(number: int, command: int, argument: Buffer) -> bytes:
    packed = bytearray(argument)
    if len(packed) < _FLOCK.size:
        raise lacking.error("a lock that is not laid out as on 64-bit Linux")
    kind, origin, start, length = _FLOCK.unpack_from(packed)
    if kind not in _KINDS or (command, kind) == (F_GETLK, F_UNLCK):
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
    span = _span(number, origin, start, length)
    if command != F_GETLK:
        _acquire(lambda: _host.lock_range(number, *span, _KINDS[kind]), waits=command == F_SETLKW)
    elif found := _host.find_conflict(number, *span, kind == F_WRLCK):
        _FLOCK.pack_into(packed, 0, F_WRLCK if found[2] else F_RDLCK, os.SEEK_SET, *found[:2])
    else:
        _FLOCK.pack_into(packed, 0, F_UNLCK, origin, start, length)
    return bytes(packed)


def _acquire(attempt: Callable[[], None], waits: bool) -> None:
    """It tries again and again, since a wait within the runner could not be interrupted."""
    pause = 0.001
    while True:
        try:
            return attempt()
        except BlockingIOError:
            if not waits:
                raise
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)


def _span(number: int, origin: int, start: int, length: int) -> tuple[int, int]:
    """From the start of the file, and forwards."""
    if origin == os.SEEK_CUR:
        start += os.lseek(number, 0, os.SEEK_CUR)
    elif origin == os.SEEK_END:
        start += os.fstat(number).st_size
    start += min(length, 0)
    if start < 0:
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
    return start, abs(length)


def _number_of(file: Any) -> int:
    number: int = file if isinstance(file, int) else file.fileno()
    return number
