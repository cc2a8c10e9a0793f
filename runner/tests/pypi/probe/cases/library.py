"""The standard library: text, time, files and data."""

import datetime
import hashlib
import inspect
import json
import mmap
import os
import shutil
import sqlite3
import tempfile
import time
import unittest
import zipfile
import zoneinfo
from pathlib import Path
from xml.etree import ElementTree

check = unittest.TestCase()


def in_zone(name):
    os.environ["TZ"] = name
    time.tzset()


def case_codecs_load_when_they_are_first_used():
    assert b"\x80 caf\xe9".decode("cp1252") == "€ café"
    assert "茶".encode("shift_jis") == b"\x92\x83"
    assert "bücher.example".encode("idna") == b"xn--bcher-kva.example"


def case_dates_are_parsed():
    parsed = datetime.datetime.strptime("3 Feb 2026 +0100", "%d %b %Y %z")
    assert parsed.isoformat() == "2026-02-03T00:00:00+01:00"


def case_named_zones_have_their_rules():
    summer = datetime.datetime(2026, 7, 1, tzinfo=zoneinfo.ZoneInfo("Europe/Paris"))
    assert summer.utcoffset() == datetime.timedelta(hours=2)
    assert "Asia/Tokyo" in zoneinfo.available_timezones()


def case_the_local_zone_follows_tz():
    in_zone("America/New_York")
    assert (time.tzname, time.timezone, time.altzone, time.daylight) == (("EST", "EDT"), 18000, 14400, 1)
    assert time.strftime("%F %T %Z %z %j %a", time.localtime(1_783_000_000)) == "2026-07-02 09:46:40 EDT -0400 183 Thu"
    assert time.mktime((2026, 7, 2, 9, 46, 40, 0, 0, -1)) == 1_783_000_000
    assert time.mktime((2026, 6, 32, 9, 46, 40, 0, 0, -1)) == 1_783_000_000
    twice = [time.mktime((2026, 11, 1, 1, 30, 0, 0, 0, is_summer)) for is_summer in (1, 0)]
    assert twice[1] - twice[0] == 3600
    in_zone("XYZ-5:30")
    assert datetime.datetime.fromtimestamp(0).isoformat() == "1970-01-01T05:30:00"
    in_zone("UTC")


def case_files_can_be_copied_packed_and_resolved():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve(strict=True)
        (folder / "a/b").mkdir(parents=True)
        (folder / "a/b/thé.txt").write_text("tea")
        shutil.copytree(folder / "a", folder / "c")
        archive = shutil.make_archive(folder / "packed", "zip", folder / "c")
        assert zipfile.ZipFile(archive).read("b/thé.txt") == b"tea"
        assert len(list(folder.rglob("*.txt"))) == 2
    assert not folder.exists()
    assert Path(__file__).resolve(strict=True).is_file()


def case_the_null_device_takes_anything():
    with open(os.devnull, "w") as sink, open(os.devnull) as source:
        assert (sink.write("gone"), source.read()) == (4, "")


def case_a_database_is_kept_in_a_file():
    with tempfile.TemporaryDirectory() as folder:
        for statement in ("create table t (a)", "insert into t values ('thé')", "select a from t"):
            with sqlite3.connect(f"{folder}/a.db") as database:
                rows = database.execute(statement).fetchall()
            database.close()
        assert rows == [("thé",)]


def case_sqlite_has_text_search_rectangles_and_local_time():
    database = sqlite3.connect(":memory:")
    for version in ("fts4", "fts5"):
        database.execute(f"create virtual table {version} using {version}(body)")
        database.execute(f"insert into {version} values ('green tea'), ('black coffee')")
        assert database.execute(f"select rowid from {version} where body match 'tea'").fetchall() == [(1,)]
    database.execute("create virtual table boxes using rtree(id, low, high)")
    database.execute("insert into boxes values (1, 0, 5), (2, 6, 9)")
    assert database.execute("select id from boxes where low > 5").fetchall() == [(2,)]
    in_zone("Asia/Tokyo")
    assert database.execute("select datetime(0, 'unixepoch', 'localtime')").fetchone() == ("1970-01-01 09:00:00",)
    in_zone("UTC")
    database.create_function("twice", 1, lambda number: 2 * number)
    assert database.execute("select twice(:n), pow(2, 3)", {"n": 2**40}).fetchone() == (2**41, 8.0)
    squares = "select 3037000499 * -3037000499, 3037000500 * 3037000500, 1.25e300 || ''"
    assert database.execute(squares).fetchone() == (-(3037000499**2), 3037000500.0**2, "1.25e+300")
    assert database.serialize().startswith(b"SQLite format 3") and sqlite3.threadsafety == 3
    database.close()


def case_a_file_is_read_and_rewritten_in_append_mode():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "state.json")
        path.write_text('{"old": 1}')
        with open(path, "a+") as file:
            file.seek(0)
            assert file.read() == '{"old": 1}'
            file.seek(0)
            file.truncate()
            file.write('{"new": 2}')
        assert path.read_text() == '{"new": 2}'


def case_hashes_and_xml():
    # From RFC 6070.
    key = hashlib.pbkdf2_hmac("sha1", b"password", b"salt", 2)
    assert key.hex() == "ea6c014dc72d6f8ccd1ed92ace1d41f0d8de8957"
    assert ElementTree.fromstring("<a><b c='é'/></a>")[0].get("c") == "é"


def case_the_page_size_is_a_number():
    assert mmap.PAGESIZE % 4096 == mmap.ALLOCATIONGRANULARITY % mmap.PAGESIZE == 0


def case_a_native_module_lacks_names_as_any_other_does():
    with check.assertRaises(ImportError):
        from mmap import __version__  # noqa: F401


def case_deep_recursion_is_an_error_that_can_be_caught():
    def forever():
        forever()

    check.assertRaises(RecursionError, forever)
    nested = []
    for _ in range(100_000):
        nested = [nested]
    check.assertRaises(RecursionError, repr, nested)
    assert repr(json.loads("[" * 500 + "]" * 500)).count("[") == 500


def case_a_frozen_module_has_its_file_and_its_source():
    assert os.path.dirname(os.__file__) == os.path.dirname(shutil.__file__)
    assert inspect.getsource(os.makedirs).startswith("def makedirs(")
