"""How one thread does the work of several.

What would have gone to another thread becomes a job. Jobs run between two turns of the event loop,
or when their starter waits. When a job waits in its turn, the loop beneath it is turned meanwhile.
So waits nest: one that began later must end before an earlier one goes on. For that reason
no job is started on top of one that holds a lock, or of one that is ready to go on, if that can be helped.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

import _host

from . import lacking

type Job = Callable[[], object]

# Each job that waits keeps its frames on the stack, which Python limits to a thousand.
MAX_DEPTH = 12

NEEDS_THREADS = "threads that run at the same time"


class Source(Protocol):
    """Standard input, or a socket."""

    def is_readable(self) -> bool:
        """Takes in what has arrived, and says whether a read would return at once."""

    def awaited(self) -> _host.Exchange | _host.Connection | bool:
        """What it waits for, or else whether it waits for standard input."""


@dataclass(slots=True)
class Wait:
    is_over: Callable[[], object]
    sources: Sequence[Source] = ()
    deadline: float | None = None
    # Whether it is for something that another thread is to do.
    is_for_others: bool = False

    def needs_no_others(self) -> bool:
        """Whether only the network or the clock can end it."""
        if self.is_for_others or any(source.awaited() is True for source in self.sources):
            return False
        return bool(self.sources) or self.deadline is not None

    def has_news(self) -> bool:
        return self.has_timed_out() or any(source.is_readable() for source in self.sources)

    def time_left(self) -> float | None:
        return None if self.deadline is None else max(0, self.deadline - time.monotonic())

    def has_timed_out(self) -> bool:
        return self.time_left() == 0

    def joined(self, other: Wait) -> Wait:
        """One that is over when either is."""
        deadlines = [wait.deadline for wait in (self, other) if wait.deadline is not None]
        sources = [*self.sources, *other.sources]
        return Wait(
            lambda: self.is_over() or other.is_over(),
            sources,
            min(deadlines, default=None),
            self.is_for_others or other.is_for_others,
        )


@dataclass(eq=False, slots=True)
class Worker:
    """Stands for a thread. Jobs at the same depth have the same one, as if from a pool."""

    ident: int
    # The ids of the locks that its job holds.
    locks: set[int] = field(default_factory=set)
    has_added_jobs: bool = False
    wait: Wait | None = None

    def can_do_without_jobs(self) -> bool:
        """Whether it is in a wait that no job which has yet to start can matter to."""
        if self is MAIN or (jobs and self.has_added_jobs):
            return False
        return self.wait is not None and self.wait.needs_no_others()


class Turnable(Protocol):
    def can_turn(self) -> bool: ...

    def has_callbacks_ready(self) -> bool: ...

    def turn(self, wait: Wait) -> None:
        """Runs what is ready. If nothing is, it sleeps, but only for as long as `wait` does."""


class Abandoned(BaseException):
    """Unwinds a job that gives way."""


jobs: deque[Job] = deque()

MAIN = Worker(threading.get_ident())

# Whose code is running. That of an event loop is the worker's that started the loop.
current = MAIN

# By depth.
_workers = [MAIN]

# The event loops that have a job running on top of them, innermost last, and whose they are.
_beneath: list[tuple[Turnable, Worker]] = []

# How many jobs are running, one on top of another.
_depth = 0

# The wait that the running job gives way to, if it is one that does.
_gives_way_to: Wait | None = None


def deadline_in(timeout: float | None) -> float | None:
    return None if timeout is None else time.monotonic() + timeout


def add_job(job: Job) -> None:
    current.has_added_jobs = True
    jobs.append(job)


def can_start_job() -> bool:
    return bool(jobs) and _depth < MAX_DEPTH and not _would_hold_up_a_job()


def wait_until(
    is_over: Callable[[], object], sources: Sequence[Source] = (), timeout: float | None = None
) -> bool:
    """Lets all else go on until `is_over`. Returns whether that came before the timeout."""
    return wait_for(Wait(is_over, sources, deadline_in(timeout)))


def wait_for(wait: Wait) -> bool:
    if _gives_way_to is None:
        return _wait_for(wait)
    _wait_for(wait.joined(_gives_way_to))
    is_over = bool(wait.is_over())
    if not is_over and not wait.has_timed_out():
        raise Abandoned
    return is_over


def run_job(job: Job, gives_way_to: Wait | None = None) -> None:
    """If the job would go on waiting once `gives_way_to` has ended, `Abandoned` is raised in it."""
    global _depth
    _depth += 1
    if _depth == len(_workers):
        _workers.append(Worker(MAIN.ident + _depth))
    worker = _workers[_depth]
    try:
        with _as_another_thread(worker, gives_way_to):
            job()
    finally:
        worker.locks.clear()
        worker.has_added_jobs = False
        _depth -= 1


def run_jobs_over(loop: Turnable) -> None:
    _beneath.append((loop, current))
    try:
        while can_start_job() and not _must_turn_first():
            run_job(jobs.popleft())
    finally:
        _beneath.pop()


def _wait_for(wait: Wait) -> bool:
    worker = current
    earlier, worker.wait = worker.wait, wait
    try:
        while not wait.is_over():
            if wait.has_timed_out():
                return False
            _pass_time(wait)
        return True
    finally:
        worker.wait = earlier


def _pass_time(wait: Wait) -> None:
    # A wait that only another job can end must start one, however deep it is.
    needs_job = jobs and not wait.sources and wait.deadline is None
    if current.locks and current.can_do_without_jobs():
        # Whatever ran now might need the lock. Input is not waited for, so no further call comes.
        _sleep(wait.sources, wait.time_left())
    elif (can_start_job() or needs_job) and not _must_turn_first():
        run_job(jobs.popleft())
    elif _beneath and _beneath[-1][0].can_turn():
        loop, owner = _beneath.pop()
        try:
            with _as_another_thread(owner, None):
                loop.turn(wait)
        finally:
            _beneath.append((loop, owner))
    else:
        _sleep(wait.sources, wait.time_left())


def _would_hold_up_a_job() -> bool:
    """Whether one is ready to go on as soon as any on top of it end, as they will by themselves."""
    waits = (worker.wait for worker in _workers[1 : _depth + 1])
    return _workers[_depth].can_do_without_jobs() and any(
        wait and wait.has_news() for wait in waits
    )


def _must_turn_first() -> bool:
    """A job that holds a lock may need only the loop, as when it reports progress."""
    holders = [worker for worker in _workers[1 : _depth + 1] if worker.locks]
    if not holders or not _beneath or not _beneath[-1][0].can_turn():
        return False
    wait = holders[-1].wait
    is_done = wait is not None and wait.is_for_others and bool(wait.is_over())
    return _beneath[-1][0].has_callbacks_ready() or (is_done and current is _beneath[-1][1])


def _sleep(sources: Sequence[Source], timeout: float | None) -> None:
    awaited = [source.awaited() for source in sources]
    exchanges = [item for item in awaited if isinstance(item, _host.Exchange)]
    connections = [item for item in awaited if isinstance(item, _host.Connection)]
    if timeout is None and not any(awaited):
        raise lacking.error(NEEDS_THREADS, kind=lacking.NoThread)
    _host.wait(True in awaited, exchanges, connections, timeout)


@contextmanager
def _as_another_thread(worker: Worker, gives_way_to: Wait | None) -> Iterator[None]:
    """Within it, no event loop and no task is running."""
    global _gives_way_to, current
    earlier_worker, current = current, worker
    earlier, _gives_way_to = _gives_way_to, gives_way_to
    loop = asyncio.events._get_running_loop()
    task = loop and asyncio.current_task()
    if loop and task:
        asyncio.tasks._leave_task(loop, task)
    asyncio.events._set_running_loop(None)
    try:
        yield
    finally:
        _gives_way_to = earlier
        current = earlier_worker
        asyncio.events._set_running_loop(loop)
        if loop and task:
            asyncio.tasks._enter_task(loop, task)
