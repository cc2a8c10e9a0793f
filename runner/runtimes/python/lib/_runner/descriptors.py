"""The functions of `os` that make descriptors, which this build of CPython lacks."""

import os

import _host

from .patching import replace


def install() -> None:
    replace(os, pipe=_host.pipe, dup=_host.duplicate, dup2=dup2)


def dup2(fd: int, fd2: int, inheritable: bool = True) -> int:
    _host.redirect(fd, fd2)
    return fd2
