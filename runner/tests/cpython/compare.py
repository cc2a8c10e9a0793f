"""Runs CPython's tests natively and in the sandbox, and holds the sandbox to the lists in `passing`.

usage: compare.py TESTS WORK FILTER RUNNER [FLAG...]

TESTS is CPython's `Lib/test`. Only the modules whose names have FILTER in them are run. It prints the
manual's table, and leaves each failure with its cause in WORK/failures.txt.
"""

import hashlib
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
HARNESS = HERE / "harness.py"

# A name that ends in a dot stands for each module of that package.
AREAS = {
    "threading": ["test_thread", "test_threading", "test_threading_local", "test_threadedtempfile"],
    "queue": ["test_queue"],
    "concurrent.futures": ["test_concurrent_futures."],
    "asyncio": ["test_asyncio."],
    "io": ["test_io", "test_bufio", "test_file", "test_fileio", "test_memoryio"],
    "os": ["test_os", "test_genericpath", "test_posixpath"],
    "pathlib": ["test_pathlib"],
    "shutil": ["test_shutil"],
    "tempfile": ["test_tempfile"],
    "sqlite3": ["test_sqlite3"],
    "time": ["test_time", "test_strftime", "test_strptime"],
    "datetime": ["test_datetime"],
    "zoneinfo": ["test_zoneinfo"],
    "json": ["test_json"],
    "re": ["test_re"],
    "hashlib": ["test_hashlib"],
    "zipfile": ["test_zipfile"],
    "tarfile": ["test_tarfile"],
    "logging": ["test_logging"],
    "socket": ["test_socket", "test_select", "test_selectors"],
    "http.client": ["test_httplib"],
    "urllib": ["test_urllib", "test_urllib2", "test_urllib_response", "test_urlparse"],
}

# How each test ended and why, by its name.
type Outcomes = dict[str, tuple[str, str]]


@dataclass(frozen=True)
class Comparison:
    counted: list[str]
    """The tests that pass natively, with no child process and no port."""
    failures: dict[str, str]


@dataclass(frozen=True)
class Bench:
    tests: Path
    work: Path
    runner: list[str]

    def compare(self, module: str) -> Comparison:
        native = self.natively(module)
        counted = sorted(name for name, (outcome, _) in native.items() if outcome == "passed")
        if not counted:
            return Comparison([], {})
        found, log = self.run(module, set(native) - set(counted), self.sandboxed_command)
        ends = {name: found.get(name, ("not run", log)) for name in counted}
        failures = {name: f"{outcome}: {cause}" for name, (outcome, cause) in ends.items() if outcome != "passed"}
        print(f"{module}: {len(counted) - len(failures)} of {len(counted)}", file=sys.stderr)
        return Comparison(counted, failures)

    def natively(self, module: str) -> Outcomes:
        """They are kept for as long as nothing that they depend on changes."""
        sources = [self.tests / "support/__init__.py", HARNESS]
        key = hashlib.sha256(repr([sys.version, *(path.stat().st_mtime for path in sources)]).encode())
        kept = self.work / f"native/{key.hexdigest()[:16]}/{module}.json"
        if not kept.is_file():
            kept.parent.mkdir(parents=True, exist_ok=True)
            outcomes, log = self.run(module, set(), self.native_command)
            if not outcomes and "SkipTest" not in log:
                sys.exit(f"{module} does not run natively:\n{log}")
            kept.write_text(json.dumps(outcomes))
        return json.loads(kept.read_text())

    def native_command(self, job: Path) -> list[str]:
        return [sys.executable, "-B", "-X", "utf8", str(HARNESS), "--native", str(job)]

    def sandboxed_command(self, job: Path) -> list[str]:
        program, *flags = self.runner
        grants = [f"--dir={self.tests.parent}", f"--dir-rw={job.parent}", "--env=TZ=UTC"]
        limits = ["--timeout=20min", "--memory=1GiB"]
        return [program, "call", f"pypi:{HARNESS}", "run", f"job={job}", *grants, *limits, *flags]

    def run(self, module: str, left_out: set[str], command: Callable[[Path], list[str]]) -> tuple[Outcomes, str]:
        """After a crash it goes on with the next test. It also returns the end of the last log."""
        folder = self.work / "modules" / module
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "work").mkdir(parents=True)
        job, journal = folder / "job.json", folder / "journal"
        journal.touch()
        outcomes: Outcomes = {}
        while True:
            places = {"tests": str(self.tests.parent), "work": str(folder / "work"), "journal": str(journal)}
            job.write_text(json.dumps({"module": module, "left_out": [*left_out, *outcomes], **places}))
            ran = subprocess.run(command(job), stdin=subprocess.DEVNULL, capture_output=True, check=False)
            log, known = ran.stderr.decode(errors="replace")[-2000:], len(outcomes)
            for name, outcome, cause in map(json.loads, journal.read_text().splitlines()):
                outcomes[name] = outcome, log if outcome == "crashed" else cause
            journal.write_text("")
            if ran.returncode == 0 or len(outcomes) == known:
                return outcomes, log


def main(tests: str, work: str, wanted: str, *runner: str) -> None:
    bench = Bench(Path(tests).resolve(), Path(work).resolve(), list(runner))
    if bench.tests.name != "test" or not (bench.tests / "support").is_dir():
        sys.exit(f"{tests} is not CPython's Lib/test, with `support` in it")
    rows, failures, lost = [], {}, []
    with ThreadPoolExecutor(2) as pool:
        started = {
            area: [pool.submit(bench.compare, module) for module in modules_of(names, bench.tests) if wanted in module]
            for area, names in AREAS.items()
        }
        for area, futures in started.items():
            counted = [name for future in futures for name in future.result().counted]
            failed = {name: why for future in futures for name, why in future.result().failures.items()}
            lost += update_list(area, counted, failed)
            failures.update(failed)
            rows.append((f"`{area}`", len(counted) - len(failed), len(counted)))

    report = bench.work / "failures.txt"
    report.write_text("".join(f"== {name}\n{why}\n" for name, why in failures.items()))
    if lost:
        sys.exit("These tests no longer pass:\n" + "\n".join(lost) + f"\nThe causes are in {report}.")
    rows.append(("All", sum(row[1] for row in rows), sum(row[2] for row in rows)))
    print("| Tests of | Pass here | Pass natively | Share |\n|---|--:|--:|--:|")
    for title, passed, total in (row for row in rows if row[2]):
        print(f"| {title} | {passed:,} | {total:,} | {passed * 1000 // total / 10}% |")


def modules_of(names: list[str], tests: Path) -> list[str]:
    modules = []
    for name in names:
        within = sorted((tests / name.rstrip(".")).glob("test_*.py"))
        modules += [name + path.stem for path in within] if name.endswith(".") else [name]
    return modules


def update_list(area: str, counted: list[str], failed: dict[str, str]) -> list[str]:
    """Adds the tests that now pass, and removes none. Returns those on the list that have failed."""
    path = HERE / f"passing/{area}.txt"
    listed, group = set(), ""
    for line in path.read_text().splitlines() if path.is_file() else []:
        if line.startswith(" "):
            listed.add(f"{group}.{line[1:]}")
        else:
            group = line
    lines, group = [], ""
    for owner, _, test in sorted(name.rpartition(".") for name in listed | (set(counted) - set(failed))):
        lines += [f" {test}"] if owner == group else [owner, f" {test}"]
        group = owner
    path.write_text("".join(f"{line}\n" for line in lines))
    return sorted(listed & set(failed))


if __name__ == "__main__":
    main(*sys.argv[1:])
