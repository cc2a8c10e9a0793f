"""Runs one module of CPython's tests: as a server in the sandbox, or natively with `--native JOB`.

A job is a JSON file that names the module, the folder that holds the package `test`, the tests to
leave out, and a file to which a line is added as each test begins and ends. After a crash, that file
tells which test it was.
"""

import _thread
import concurrent.futures
import importlib
import json
import os
import sys
import time
import unittest
from collections.abc import Iterator
from typing import Any, TextIO

PATIENCE_SECONDS = 60

# They are built only for CPython's tests, and no server has them.
TEST_ONLY_MODULES = ("_testcapi", "_testinternalcapi", "_testlimitedcapi", "_testmultiphase")

# In these, CPython 3.14.0 uses memory that it has freed, so on either side they pass or crash by luck.
CORRUPT_MEMORY = (
    "test.test_asyncio.test_tasks.CIntrospectionTests.test_register_task_resurrection",
    "test.test_json.test_speedups.TestEncode.test_mutate_dict_items_during_encode",
)

# The audit events of starting a child process, and of taking a port.
OUT_OF_SCOPE = {
    *("_posixsubprocess.fork_exec", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn"),
    *("os.spawn", "os.system", "subprocess.Popen", "socket.bind"),
}


class Recorder(unittest.TestResult):
    def __init__(self, journal: TextIO) -> None:
        super().__init__()
        self.journal = journal
        self.last_news = time.monotonic()
        self.is_out_of_scope = False

    def startTest(self, test: unittest.TestCase) -> None:
        self.is_out_of_scope = False
        self.note(test, "crashed", "")

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.note(test, "out of scope" if self.is_out_of_scope else "passed", "")

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        self.addSuccess(test)

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self.note(test, "failed", "it was expected to fail")

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        self.note(getattr(test, "test_case", test), "skipped", reason)

    def addFailure(self, test: unittest.TestCase, err: Any) -> None:
        self.note(test, "failed", self._exc_info_to_string(err, test))

    addError = addFailure

    def addSubTest(self, test: unittest.TestCase, subtest: unittest.TestCase, err: Any) -> None:
        if err is not None:
            self.note(test, "failed", f"{subtest}\n{self._exc_info_to_string(err, test)}")

    def note(self, test: unittest.TestCase, outcome: str, cause: str) -> None:
        self.last_news = time.monotonic()
        print(json.dumps([test.id(), outcome, cause[-2000:]]), file=self.journal, flush=True)

    def refuse_what_is_out_of_scope(self, event: str, _arguments: object) -> None:
        if event in OUT_OF_SCOPE:
            self.is_out_of_scope = True
            raise unittest.SkipTest("it needs a child process or a port")


def run(job_file: str, is_native: bool) -> None:
    with open(job_file) as file:
        job = json.load(file)
    os.chdir(job["work"])
    sys.path.insert(0, job["tests"])
    sys.modules.update(dict.fromkeys(TEST_ONLY_MODULES))
    prepare_support()
    module = importlib.import_module(f"test.{job['module']}")
    suite = unittest.defaultTestLoader.loadTestsFromModule(module)
    left_out = {*job["left_out"], *CORRUPT_MEMORY}
    tests = [test for test in flatten(suite) if test.id() not in left_out]
    with open(job["journal"], "a") as journal:
        recorder = Recorder(journal)
        if is_native:
            sys.addaudithook(recorder.refuse_what_is_out_of_scope)
        # Tests count the threads, so this one is kept from `threading`, and has started before them.
        _thread.start_new_thread(exit_when_stuck, (recorder,))
        time.sleep(0.1)
        unittest.TestSuite(tests).run(recorder)


def prepare_support() -> None:
    """The tests would skip all that CPython usually lacks on WASI, such as threads and sockets."""
    from test import support

    support.is_wasi = support.is_wasm32 = False
    support.has_socket_support = support.has_subprocess_support = True
    # It asks `resource`, and neither side has a stack without a limit.
    support.skip_if_unlimited_stack_size = lambda test: test
    support.verbose = 0
    support.use_resources = {}
    from test.support import threading_helper

    threading_helper.can_start_thread = True
    # The tests of every pool name this one as they are imported.
    if not hasattr(concurrent.futures, "InterpreterPoolExecutor"):
        concurrent.futures.InterpreterPoolExecutor = None


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def exit_when_stuck(recorder: Recorder, sleep=time.sleep, now=time.monotonic) -> None:
    """It keeps its own functions, since tests replace those of `time`."""
    while now() - recorder.last_news < PATIENCE_SECONDS:
        sleep(1)
    os._exit(1)


def serve() -> None:
    """The tests get other standard streams than those of the protocol."""
    requests, replies = open(os.dup(0)), open(os.dup(1), "w")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for request in map(json.loads, requests):
        match request["method"]:
            case "initialize":
                reply = {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}}
            case "tools/list":
                reply = {"result": {"tools": [{"name": "run", "inputSchema": {"type": "object"}}]}}
            case "tools/call":
                run(request["params"]["arguments"]["job"], is_native=False)
                reply = {"result": {"content": []}}
            case _:
                reply = {"error": {"code": -32601, "message": "Method not found"}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), file=replies, flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--native"]:
        run(sys.argv[2], is_native=True)
    else:
        serve()
    # A test may have left a thread behind.
    os._exit(0)
