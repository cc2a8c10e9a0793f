"""Files as Unix has them and Windows does not: with modes, links and the errors of Linux."""

import os
import tarfile
import tempfile
import unittest

check = unittest.TestCase()


def case_an_archive_has_the_true_modes():
    with tempfile.TemporaryDirectory() as folder:
        number, name = tempfile.mkstemp(dir=folder)
        assert os.write(number, bytes(200_000)) == 200_000
        os.close(number)
        with tarfile.open(f"{folder}/a.tar", "w") as archive:
            archive.add(name)
        with tarfile.open(f"{folder}/a.tar") as archive:
            assert [(member.mode, member.size) for member in archive] == [(0o600, 200_000)]


def case_errors_of_files_have_the_numbers_and_the_words_of_linux():
    with tempfile.TemporaryDirectory() as folder:
        os.symlink("loop", f"{folder}/loop")
        for action, path, kind, text in [
            (os.stat, "none", FileNotFoundError, "[Errno 2] No such file or directory"),
            (os.mkdir, ".", FileExistsError, "[Errno 17] File exists"),
            (open, ".", IsADirectoryError, "[Errno 21] Is a directory"),
            (os.stat, "x" * 300, OSError, "[Errno 36] File name too long"),
            (os.stat, "loop", OSError, "[Errno 40] Too many levels of symbolic links"),
        ]:
            with check.assertRaises(OSError) as caught:
                action(f"{folder}/{path}")
            assert (type(caught.exception), str(caught.exception)) == (kind, f"{text}: '{folder}/{path}'")
