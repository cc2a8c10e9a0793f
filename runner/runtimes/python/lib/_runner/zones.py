"""The local time zone, from `TZ`."""

import os
import sysconfig
import time

import _host

from . import lacking
from .patching import replace

FOLDER = "/opt/python/zoneinfo"

DAY = 86_400


def install() -> None:
    replace(time, tzset=set_local)
    # `zoneinfo` reads it when it is imported, and when it is reset.
    sysconfig.get_config_vars()["TZPATH"] = FOLDER


def set_local() -> None:
    name = os.environ.get("TZ", "").removeprefix(":") or "UTC"
    try:
        with open(os.path.join(FOLDER, name), "rb") as file:
            rules = file.read()
    except OSError:
        rules = None
    if not _host.set_time_zone(name, rules):
        lacking.log(f"TZ is {name}, which is no time zone, so UTC is used.")
    now = time.time()
    seasons = (time.localtime(now + days * DAY) for days in (0, 90, 180, 270))
    winter, *_, summer = sorted(seasons, key=lambda season: season.tm_gmtoff)
    replace(time, timezone=-winter.tm_gmtoff, altzone=-summer.tm_gmtoff)
    replace(time, daylight=int(winter.tm_gmtoff != summer.tm_gmtoff))
    replace(time, tzname=(winter.tm_zone, summer.tm_zone))
