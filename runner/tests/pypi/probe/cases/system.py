"""What programs expect of Linux: its errors, its dates, pipes and sockets."""

import datetime
import errno
import os
import select
import socket
import tempfile
import threading
import time
import unittest

check = unittest.TestCase()


def case_errors_have_the_numbers_and_the_words_of_linux():
    assert (type(OSError(2, "mine")), type(OSError(44, "mine"))) == (FileNotFoundError, OSError)
    assert (errno.ECONNREFUSED, errno.errorcode[13], os.strerror(28)) == (111, "EACCES", "No space left on device")


def case_dates_take_the_directives_of_linux():
    os.environ["TZ"] = "America/New_York"
    time.tzset()
    moment = datetime.datetime(2026, 7, 2, 9, 5, 3)
    for directives, text in [
        ("%l:%M %p|%k|%P|%s", " 9:05 AM| 9|am|1782997503"),
        ("%-d %-I %_m %0e %-l %-j %3d %_5Y", "2 9  7 02 9 183 002  2026"),
        ("%^a %^B %#p %#b %10A", "THU JULY am JUL   Thursday"),
        ("%Ey %Od %C %G %F %%l %Q %", "26 02 20 2026 2026-07-02 %l %Q %"),
    ]:
        check.assertEqual(moment.strftime(directives), text)
    assert time.strftime("%Z %z %s", moment.astimezone().timetuple()[:8] + (1,)) == "EDT +0000 1782997503"
    os.environ["TZ"] = "UTC"
    time.tzset()


def case_time_asleep_is_not_the_processors():
    computed, began = time.process_time(), time.monotonic()
    time.sleep(0.05)
    assert time.process_time() - computed < time.monotonic() - began - 0.04


def case_a_pipe_fills_up_and_ends():
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    assert os.write(writing, bytes(100_000)) == 65_536
    check.assertRaises(BlockingIOError, os.write, writing, b"x")
    assert select.select([reading], [writing], [], 0) == ([reading], [], [])
    os.set_blocking(writing, True)
    threading.Thread(target=lambda: (os.write(writing, bytes(300_000)), os.close(writing))).start()
    with open(reading, "rb") as file:
        assert len(file.read()) == 365_536
    reading, writing = os.pipe()
    os.close(reading)
    with check.assertRaisesRegex(BrokenPipeError, r"\[Errno 32\] Broken pipe"):
        os.write(writing, b"x")
    os.close(writing)


def case_a_file_can_take_the_place_of_a_standard_stream():
    with tempfile.TemporaryFile() as file:
        saved = os.dup(2)
        os.dup2(file.fileno(), 2)
        os.write(2, b"caught")
        os.dup2(saved, 2)
        os.close(saved)
        assert os.pread(file.fileno(), 10, 0) == b"caught"


def case_a_socket_can_be_peeked_at_and_times_out():
    one, other = socket.socketpair()
    with one, other:
        one.sendall(b"tea")
        assert (other.recv(2, socket.MSG_PEEK), other.recv(9)) == (b"te", b"tea")
        other.settimeout(0.001)
        check.assertRaises(TimeoutError, other.recv, 1)
        one.shutdown(1)
        assert (other.recv(1), other.send(b"x"), one.recv(1), socket.SHUT_WR) == (b"", 1, b"x", 1)


def case_a_socket_that_could_not_connect_takes_no_bytes():
    with socket.socket() as closed:
        assert closed.connect_ex(("127.0.0.1", 1)) in (errno.ECONNREFUSED, errno.EACCES, errno.ENETUNREACH)
        check.assertRaises(BrokenPipeError, closed.sendall, b"PING\r\n")
        check.assertRaises(OSError, closed.recv, 1)
