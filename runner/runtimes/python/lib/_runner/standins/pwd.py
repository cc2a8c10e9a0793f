"""`pwd`, with the guest as the one user."""

import os
from typing import NamedTuple

from _runner.processes import HOME, USER


class struct_passwd(NamedTuple):
    pw_name: str
    pw_passwd: str
    pw_uid: int
    pw_gid: int
    pw_gecos: str
    pw_dir: str
    pw_shell: str


def getpwuid(uid: int) -> struct_passwd:
    return {os.getuid(): _guest()}[uid]


def getpwnam(name: str) -> struct_passwd:
    return {USER: _guest()}[name]


def getpwall() -> list[struct_passwd]:
    return [_guest()]


def _guest() -> struct_passwd:
    return struct_passwd(USER, "x", os.getuid(), os.getgid(), "", os.environ.get("HOME", HOME), "")
