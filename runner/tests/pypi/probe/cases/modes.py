"""The modes of files, which Windows does not have."""

import os
import tarfile
import tempfile


def case_an_archive_has_the_true_modes():
    with tempfile.TemporaryDirectory() as folder:
        number, name = tempfile.mkstemp(dir=folder)
        assert os.write(number, bytes(200_000)) == 200_000
        os.close(number)
        with tarfile.open(f"{folder}/a.tar", "w") as archive:
            archive.add(name)
        with tarfile.open(f"{folder}/a.tar") as archive:
            assert [(member.mode, member.size) for member in archive] == [(0o600, 200_000)]
