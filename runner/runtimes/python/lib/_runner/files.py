"""The functions of `os` on modes and owners, which this build of CPython lacks."""

import errno
import operator
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import _host

from .patching import replace


def install() -> None:
    replace(os, chmod=chmod, fchmod=fchmod, chown=chown, fchown=fchown, lchown=lchown)
    replace(os, umask=_host.set_umask, getgroups=lambda: [_group()])
    replace(os, getuid=_user, geteuid=_user, getgid=_group, getegid=_group)
    os.supports_fd.update({chmod, chown})
    os.supports_dir_fd.update({chmod, chown})
    os.supports_follow_symlinks.add(chown)


def chmod(path: Any, mode: int, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> None:
    try:
        with _naming(path):
            _host.set_mode(_target(path, dir_fd, follow_symlinks), mode)
    except OSError as error:
        if follow_symlinks or error.errno != errno.ENOTSUP:
            raise
        raise NotImplementedError("chmod: follow_symlinks unavailable on this platform") from None


def fchmod(fd: int, mode: int) -> None:
    _host.set_mode(operator.index(fd), mode)


def chown(
    path: Any, uid: int, gid: int, *, dir_fd: int | None = None, follow_symlinks: bool = True
) -> None:
    user, group = (None if number == -1 else number for number in map(operator.index, (uid, gid)))
    with _naming(path):
        _host.set_owner(_target(path, dir_fd, follow_symlinks), user, group)


def fchown(fd: int, uid: int, gid: int) -> None:
    chown(operator.index(fd), uid, gid)


def lchown(path: Any, uid: int, gid: int) -> None:
    chown(path, uid, gid, follow_symlinks=False)


def _user() -> int:
    return _host.own_ids()[0]


def _group() -> int:
    return _host.own_ids()[1]


def _target(path: Any, folder: int | None, follows: bool) -> int | tuple[bytes, int | None, bool]:
    return path if isinstance(path, int) else (os.fsencode(path), folder, bool(follows))


@contextmanager
def _naming(path: Any) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.filename = path if isinstance(path, int) else os.fspath(path)
        raise
