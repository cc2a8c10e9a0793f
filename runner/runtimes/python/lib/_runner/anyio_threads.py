"""anyio's worker threads, as jobs."""

import asyncio
import contextvars
import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import stdio, waiting
from .loop import EventLoop, call_on_stream
from .patching import replace


def adapt(backend: ModuleType) -> None:
    """`backend` is `anyio._backends._asyncio`."""
    core = importlib.import_module("anyio._core._eventloop")

    def call_as_worker(loop: object, scope: object, call: Callable[[], object]) -> object:
        """These thread-locals let `anyio.from_thread` find its way back."""
        try:
            with core.claim_worker_thread(backend.AsyncIOBackend, loop):
                core.threadlocals.current_cancel_scope = scope
                return call()
        finally:
            vars(core.threadlocals).clear()

    async def run_sync_in_worker_thread(
        cls: Any,
        func: Callable[..., object],
        args: tuple[object, ...],
        abandon_on_cancel: bool = False,
        limiter: Any = None,
    ) -> object:
        if stdio.stream_of(func):
            await cls.checkpoint_if_cancelled()
            return await call_on_stream(func, *args)
        await cls.checkpoint()
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()
        if forget_library := getattr(backend, "set_current_async_library", None):
            context.run(forget_library, None)
        async with limiter or cls.current_default_thread_limiter():
            with backend.CancelScope(shield=not abandon_on_cancel) as scope:
                seen_scope = scope if abandon_on_cancel else scope._parent_scope or scope
                future = loop.create_future()

                def call() -> object:
                    return call_as_worker(loop, seen_scope, lambda: context.run(func, *args))

                jobs = loop.jobs_after_turn if isinstance(loop, EventLoop) else waiting.jobs
                jobs.append(lambda: _settle(future, call))
                return await future
        return None

    replace(
        backend.AsyncIOBackend, run_sync_in_worker_thread=classmethod(run_sync_in_worker_thread)
    )


def _settle(future: asyncio.Future[object], call: Callable[[], object]) -> None:
    if future.cancelled():
        return
    try:
        result = call()
    except BaseException as error:  # noqa: BLE001 - the future carries it
        if not future.cancelled():
            future.set_exception(error)
    else:
        if not future.cancelled():
            future.set_result(result)
