"""Locks and thread-locals that keep jobs apart, as they would threads."""

import threading
from types import TracebackType
from typing import Any, Self

from . import lacking, waiting
from .patching import replace

_acquire_semaphore = threading.Semaphore.acquire


class Lock:
    """While a job holds one, it lets no other start: see `waiting.Worker.locks`."""

    __slots__ = ("__weakref__", "_holder")

    def __init__(self) -> None:
        self._holder: waiting.Worker | None = None

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._holder and not (blocking and self._wait(self._holder, timeout)):
            return False
        self._holder = waiting.current
        self._holder.locks.add(id(self))
        return True

    __enter__ = acquire

    def release(self) -> None:
        if not self._holder:
            raise RuntimeError("release unlocked lock")
        self._holder.locks.discard(id(self))
        self._holder = None

    def __exit__(self, _kind: object, _error: object, _trace: TracebackType | None) -> None:
        self.release()

    def __del__(self) -> None:
        if self._holder:
            self.release()

    def locked(self) -> bool:
        return self._holder is not None

    def _wait(self, holder: waiting.Worker, timeout: float) -> bool:
        # A job beneath this one cannot go on to release it.
        if (
            timeout < 0
            and holder not in (waiting.MAIN, waiting.current)
            and id(self) in holder.locks
        ):
            raise lacking.error(waiting.NEEDS_THREADS, kind=lacking.NoThread)
        deadline = waiting.deadline_in(None if timeout < 0 else timeout)
        return waiting.wait_for(
            waiting.Wait(lambda: not self._holder, deadline=deadline, is_for_others=True)
        )


class Local:
    """Its `__dict__` is changed for that of whichever worker uses it."""

    __slots__ = ("__dict__", "__weakref__", "_local_arguments", "_local_dicts")

    def __new__(cls, /, *arguments: object, **options: object) -> Self:
        local = object.__new__(cls)
        own = object.__getattribute__(local, "__dict__")
        object.__setattr__(local, "_local_dicts", {waiting.current: own})
        object.__setattr__(local, "_local_arguments", (arguments, options))
        return local

    def __getattribute__(self, name: str) -> Any:
        return object.__getattribute__(_as_current_worker(self), name)

    def __setattr__(self, name: str, value: object) -> None:
        object.__setattr__(_as_current_worker(self), name, value)

    def __delattr__(self, name: str) -> None:
        object.__delattr__(_as_current_worker(self), name)


def install() -> None:
    # `RLock` is then the one in Python, which is made of these.
    replace(threading, Lock=Lock, _allocate_lock=Lock, _CRLock=None, local=Local)
    replace(
        threading, get_ident=lambda: waiting.current.ident, current_thread=threading.main_thread
    )
    replace(threading.Semaphore, acquire=_take_permit, __enter__=_take_permit)


def _as_current_worker(local: Local) -> Local:
    dicts = object.__getattribute__(local, "_local_dicts")
    is_first_use = waiting.current not in dicts
    object.__setattr__(local, "__dict__", dicts.setdefault(waiting.current, {}))
    if is_first_use:
        arguments, options = object.__getattribute__(local, "_local_arguments")
        type(local).__init__(local, *arguments, **options)
    return local


def _take_permit(semaphore: Any, blocking: bool = True, timeout: float | None = None) -> bool:
    """It counts as a lock until the job ends, since whoever releases it need not be its holder."""
    is_taken = _acquire_semaphore(semaphore, blocking, timeout)
    if is_taken and waiting.current is not waiting.MAIN:
        waiting.current.locks.add(id(semaphore))
    return is_taken
