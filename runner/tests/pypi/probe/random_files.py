"""Does seeded operations on files, and tells of each outcome and of the tree that is left.

The same seed must give the same text here and on CPython: `python random_files.py FOLDER SEED STEPS`.
"""

import errno
import os
import shutil
import stat
import sys
import tempfile
import zlib

NAMES = ["a", "b", "c", "d", "é", os.fsdecode(b"caf\xe9")]
MODES = [0o600, 0o640, 0o644, 0o700, 0o755, 0o777]
LENGTHS = [0, 1, 7, 100, 5000, 70_000, 200_000]
OPENINGS = ["rb", "r+b", "wb", "w+b", "ab", "a+b", "xb"]


class Walk:
    def __init__(self, root, seed):
        self.root, self.state = root, seed
        self.files = []

    def below(self, limit):
        self.state = (self.state * 1103515245 + 12345) % 2**31
        return (self.state >> 8) % limit

    def pick(self, choices):
        return choices[self.below(len(choices))]

    def path(self):
        """It climbs no higher than it has gone down, though a link may make that untrue."""
        names = [self.pick(NAMES) for _ in range(self.pick([1, 1, 1, 1, 2, 2, 3]))]
        path = "/".join(names) + self.pick([""] * 16 + ["/", "/.", "/../a", "//b"])
        return self.pick(["", "", "./", f"{self.root}/"]) + path

    def data(self):
        return (b"%d\n" % self.below(10**6) * 40_000)[: self.pick(LENGTHS)]

    def file(self):
        return self.pick(self.files) if self.files else None

    def open(self):
        path, mode, buffering = self.path(), self.pick(OPENINGS), self.pick([0, 0, 512])
        self.files.append(open(path, mode, buffering))  # noqa: SIM115 - it stays open
        if len(self.files) > 4:
            self.files.pop(0).close()

    def create(self):
        flags = os.O_WRONLY | os.O_CREAT | self.pick([0, os.O_EXCL, os.O_TRUNC, os.O_NOFOLLOW])
        number = os.open(self.path(), flags, self.pick(MODES))
        try:
            return os.write(number, self.data())
        finally:
            os.close(number)

    def temporary(self):
        number, name = tempfile.mkstemp(dir=self.root)
        os.write(number, self.data())
        os.close(number)
        try:
            os.replace(name, self.path())
        except OSError:
            os.unlink(name)
            raise

    def link(self):
        """Versions of CPython differ on whether to follow a link here."""
        source, target = self.path(), self.path()
        return os.path.islink(source) or os.link(source, target)

    def set_times(self):
        path = self.path()
        os.utime(path, ns=(1, self.below(10**6) * 1_000_000_007))
        return os.stat(path).st_mtime_ns

    def scan(self):
        with os.scandir(self.path()) as entries:
            return sorted((entry.name, entry.is_dir(), entry.is_symlink()) for entry in entries)

    def operations(self):
        path, file = self.path, self.file
        return {
            "open": self.open,
            "open again": self.open,
            "create": self.create,
            "temporary": self.temporary,
            "write": lambda: (file() or self).write(self.data()),
            "read": lambda: digest((file() or self).read(self.pick(LENGTHS))),
            "readline": lambda: digest((file() or self).readline()),
            "seek": lambda: (file() or self).seek(self.below(300) - 20, self.below(3)),
            "tell": lambda: (file() or self).tell(),
            "truncate": lambda: (file() or self).truncate(self.pick([None, 0, 3, 900])),
            "pread": lambda: digest(os.pread((file() or self).fileno(), 50, self.below(99))),
            "pwrite": lambda: os.pwrite((file() or self).fileno(), b"P", self.below(99)),
            "fstat": lambda: describe(os.fstat((file() or self).fileno())),
            "fchmod": lambda: os.fchmod((file() or self).fileno(), self.pick(MODES)),
            "mkdir": lambda: os.mkdir(path(), self.pick([0o700, 0o755, 0o777])),
            "makedirs": lambda: os.makedirs(path(), exist_ok=bool(self.below(2))),
            "rmdir": lambda: os.rmdir(path()),
            "unlink": lambda: os.unlink(path()),
            "rename": lambda: os.rename(path(), path()),
            "link": self.link,
            "symlink": lambda: os.symlink(self.pick([*NAMES, "a/b", f"{self.root}/c"]), path()),
            "readlink": lambda: os.readlink(path()),
            "realpath": lambda: os.path.realpath(path()),
            "stat": lambda: describe(os.stat(path())),
            "lstat": lambda: describe(os.lstat(path())),
            "access": lambda: os.access(path(), self.pick([os.F_OK, os.W_OK, os.X_OK])),
            "chmod": lambda: os.chmod(path(), self.pick([0o700, 0o750, 0o755])),
            "umask": lambda: os.umask(self.pick([0, 0o022, 0o077])),
            "utime": self.set_times,
            "cut": lambda: os.truncate(path(), self.pick(LENGTHS)),
            "scandir": self.scan,
            "copy": lambda: shutil.copy(path(), path()),
            "rmtree": lambda: shutil.rmtree(self.pick(NAMES), ignore_errors=True),
        }


def digest(data):
    return len(data), zlib.crc32(data)


def describe(status):
    is_file = stat.S_ISREG(status.st_mode)
    return oct(status.st_mode), is_file and (status.st_size, status.st_nlink)


def tree(folder):
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        yield f"{path!a} {describe(os.lstat(path))}"
        if os.path.islink(path):
            yield ascii(os.readlink(path))
        elif os.path.isdir(path):
            yield from tree(path)
        else:
            with open(path, "rb") as file:
                yield str(digest(file.read()))


def run(root, seed, steps):
    os.chdir(root)
    os.umask(0o022)
    walk, lines = Walk(root, int(seed)), []
    operations = walk.operations()
    for step in range(int(steps)):
        name = walk.pick(list(operations))
        try:
            outcome = ascii(operations[name]())
        except OSError as error:
            outcome = errno.errorcode.get(error.errno, type(error).__name__)
        except AttributeError:
            outcome = "no file is open"
        lines.append(f"{step} {name}: {outcome}")
    for file in walk.files:
        file.close()
    return "\n".join([*lines, *tree(root)]).replace(root, "")


if __name__ == "__main__":
    print(run(*sys.argv[1:]))
