"""`threading`, thread pools and `time.sleep`, as jobs and waits."""

import _thread
import concurrent.futures
import contextvars
import queue
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from . import lacking, locks, waiting
from .patching import replace

# A daemon thread usually loops for ever, and would then hold up whatever it ran on top of. So it
# runs only if there is a wait for a thread before the event loop's next turn, or if it is joined,
# and only for as long as that wait lasts.
daemons: list[waiting.Job] = []

NOT_RUNNING = "This server has started a background thread, which does not run in the sandbox."


class _Pool:
    """What a `ThreadPoolExecutor` has been given."""

    def __init__(self, workers: int) -> None:
        self.unfinished: set[concurrent.futures.Future[Any]] = set()
        self._idle, self._queued = workers, deque[waiting.Job]()

    def add(self, work: waiting.Job) -> None:
        if self._idle:
            self._idle -= 1
            waiting.add_job(lambda: self._run(work))
        else:
            self._queued.append(work)

    def _run(self, work: waiting.Job) -> None:
        """The next is a job of its own, so that whatever is beneath this one can go on first."""
        work()
        self._idle += 1
        if self._queued:
            self.add(self._queued.popleft())


def install() -> None:
    replace(threading.Thread, start=_start, join=_join, is_alive=_is_alive)
    replace(threading.Condition, wait=_wait_for_notice)
    replace(concurrent.futures.ThreadPoolExecutor, submit=_submit, shutdown=_shut_down)
    replace(time, sleep=_sleep)
    # The one in C waits without a condition.
    replace(queue, SimpleQueue=vars(queue)["_PySimpleQueue"])
    locks.install()


def pass_over_daemons() -> None:
    daemons.clear()
    lacking.log(NOT_RUNNING)


def _start(thread: Any) -> None:
    if thread._started.is_set():
        raise RuntimeError("threads can only be started once")
    thread._started.set()
    thread._ident = id(thread)
    thread._has_begun = thread._has_ended = False
    add = daemons.append if thread.daemon else waiting.add_job
    add(lambda: _run(thread))


def _run(thread: Any) -> None:
    if thread._has_begun:
        return
    thread._has_begun = True
    try:
        contextvars.Context().run(thread.run)
    except SystemExit:
        pass
    except waiting.Abandoned:
        lacking.log(NOT_RUNNING)
    except Exception:  # noqa: BLE001 - the hook reports it, as for a real thread
        threading.excepthook(threading.ExceptHookArgs((*sys.exc_info(), thread)))
    finally:
        thread._has_ended = True


def _join(thread: Any, timeout: float | None = None) -> None:
    if not hasattr(thread, "_has_begun"):
        raise RuntimeError("cannot join thread before it is started")
    wait = _wait_for_others(lambda: thread._has_ended, timeout)
    waiting.run_job(lambda: _run(thread), wait if thread.daemon else None)
    waiting.wait_for(wait)


def _is_alive(thread: Any) -> bool:
    return thread._started.is_set() and not getattr(thread, "_has_ended", False)


def _wait_for_notice(condition: Any, timeout: float | None = None) -> bool:
    """Events, queues, semaphores and futures all wait through this."""
    if not condition._is_owned():
        raise RuntimeError("cannot wait on un-acquired lock")
    notice = _thread.allocate_lock()
    notice.acquire()
    condition._waiters.append(notice)
    state = condition._release_save()
    wait = _wait_for_others(lambda: not notice.locked(), timeout)
    try:
        while daemons and notice.locked():
            waiting.run_job(daemons.pop(0), wait)
        return waiting.wait_for(wait)
    finally:
        condition._acquire_restore(state)
        if notice in condition._waiters:
            condition._waiters.remove(notice)


def _wait_for_others(is_over: Callable[[], object], timeout: float | None) -> waiting.Wait:
    return waiting.Wait(is_over, deadline=waiting.deadline_in(timeout), is_for_others=True)


def _submit[T](
    pool: Any, function: Callable[..., T], /, *arguments: object, **options: object
) -> concurrent.futures.Future[T]:
    if pool._shutdown:
        raise RuntimeError("cannot schedule new futures after shutdown")
    future = concurrent.futures.Future[T]()
    unfinished = _state_of(pool).unfinished
    unfinished.add(future)
    future.add_done_callback(unfinished.discard)

    def work() -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            result = contextvars.Context().run(function, *arguments, **options)
        except BaseException as error:  # noqa: BLE001 - the future carries it
            future.set_exception(error)
        else:
            future.set_result(result)

    _state_of(pool).add(work)
    return future


def _shut_down(pool: Any, wait: bool = True, *, cancel_futures: bool = False) -> None:
    pool._shutdown = True
    unfinished = _state_of(pool).unfinished
    if cancel_futures:
        for future in list(unfinished):
            future.cancel()
    if wait:
        waiting.wait_until(lambda: not unfinished)


def _state_of(pool: Any) -> _Pool:
    state: _Pool = vars(pool).setdefault("_state", _Pool(pool._max_workers))
    return state


def _sleep(seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    waiting.wait_until(lambda: False, timeout=seconds)
