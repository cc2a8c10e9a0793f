"""asyncio's event loop, and `select`, over the runtime's own descriptors."""

import asyncio
import select
import selectors
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from . import descriptors, processes, stdio, threads, waiting
from .patching import replace


class Selector(selectors.SelectSelector):
    """A write never has to wait, since a socket takes a whole request before sending it."""

    _readers: set[int]
    _writers: set[int]

    # Set while the loop is turned for a job, whose wait must end the loop's too.
    outer_wait: waiting.Wait | None = None
    has_work: Callable[[], object] = staticmethod(lambda: False)

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if not self._readers and not self._writers and timeout == 0:
            return []
        sources = {number: _source(number) for number in self._readers}
        events: dict[int, int] = {}

        def is_over() -> object:
            events.update(dict.fromkeys(self._writers, selectors.EVENT_WRITE))
            for number, source in sources.items():
                if source.is_readable():
                    events[number] = events.get(number, 0) | selectors.EVENT_READ
            return events or self.has_work()

        wait = waiting.Wait(is_over, list(sources.values()), waiting.deadline_in(timeout))
        waiting.wait_for(wait.joined(self.outer_wait) if self.outer_wait else wait)
        return [(self.get_key(number), mask) for number, mask in events.items()]


class EventLoop(asyncio.selector_events.BaseSelectorEventLoop):
    _selector: Selector
    _ready: Iterable[object]
    _stopping: bool

    def __init__(self, selector: object = None) -> None:
        super().__init__(Selector())
        # These call back into the loop, so they must not start while one of its tasks is blocking.
        self.jobs_after_turn: list[waiting.Job] = []
        self._selector.has_work = lambda: self._ready or waiting.can_start_job()

    def can_turn(self) -> bool:
        return not self._stopping

    def has_callbacks_ready(self) -> bool:
        return bool(self._ready)

    def turn(self, wait: waiting.Wait) -> None:
        asyncio.events._set_running_loop(self)
        self._run_once(wait)

    def _run_once(self, outer_wait: waiting.Wait | None = None) -> None:
        self._selector.outer_wait = outer_wait
        super()._run_once()  # type: ignore[misc]
        if threads.daemons:
            threads.pass_over_daemons()
        if self.jobs_after_turn:
            for job in self.jobs_after_turn:
                waiting.add_job(job)
            self.jobs_after_turn.clear()
        if waiting.jobs:
            waiting.run_jobs_over(self)

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        if stdio.stream_of(func):
            return self.create_task(call_on_stream(func, *args))
        return super().run_in_executor(executor, func, *args)

    async def shutdown_default_executor(self, timeout: float | None = None) -> None:
        """Jobs have no threads to join."""

    def add_signal_handler[*Ts](self, sig: int, callback: Callable[[*Ts], Any], *args: *Ts) -> None:
        """No signal ever comes."""

    def remove_signal_handler(self, sig: int) -> bool:
        return False

    def _make_read_pipe_transport(
        self, pipe: Any, protocol: Any, waiter: Any, extra: Any = None
    ) -> Any:
        return PipeTransport(self, pipe, protocol, waiter, reads=True)

    def _make_write_pipe_transport(
        self, pipe: Any, protocol: Any, waiter: Any, extra: Any = None
    ) -> Any:
        return PipeTransport(self, pipe, protocol, waiter, reads=False)

    async def _make_subprocess_transport(
        self, _protocol: Any, args: Any, *_: Any, **__: Any
    ) -> NoReturn:
        raise processes.error(args)

    # With one thread, nothing can need to wake the loop.
    def _make_self_pipe(self) -> None: ...
    def _close_self_pipe(self) -> None: ...
    def _write_to_self(self) -> None: ...


class PipeTransport(asyncio.Transport):
    """A standard stream, for `connect_read_pipe` and `connect_write_pipe`."""

    def __init__(
        self, loop: EventLoop, pipe: Any, protocol: asyncio.Protocol, waiter: Any, reads: bool
    ) -> None:
        super().__init__({"pipe": pipe})
        self._loop, self._protocol, self._is_closing = loop, protocol, False
        self._stream = stdio.Stream(pipe.fileno(), "rb" if reads else "wb")
        loop.call_soon(protocol.connection_made, self)
        if reads:
            loop.call_soon(self.resume_reading)
        loop.call_soon(waiter.set_result, None)

    def resume_reading(self) -> None:
        self._loop.add_reader(self._stream, self._receive)

    def pause_reading(self) -> None:
        self._loop.remove_reader(self._stream)

    def write(self, data: bytes | bytearray | memoryview) -> None:
        self._stream.write(data)

    def get_write_buffer_size(self) -> int:
        return 0

    def is_closing(self) -> bool:
        return self._is_closing

    def close(self) -> None:
        if not self._is_closing:
            self._is_closing = True
            self.pause_reading()
            self._loop.call_soon(self._protocol.connection_lost, None)

    def _receive(self) -> None:
        if data := self._stream.read1():
            self._protocol.data_received(data)
        else:
            self._protocol.eof_received()
            self.close()


def install() -> None:
    replace(selectors, DefaultSelector=Selector)
    replace(select, select=_select)
    # Libraries prefer it where it exists, and it would ask libc.
    vars(select).pop("poll", None)
    replace(asyncio, SelectorEventLoop=EventLoop, EventLoop=EventLoop)
    replace(vars(asyncio.unix_events)["_DefaultEventLoopPolicy"], _loop_factory=EventLoop)


async def call_on_stream[T](method: Callable[..., T], *arguments: object) -> T:
    """For a method of a standard stream, which SDKs would call on a thread.

    As a job, a read would be stuck beneath any later job that waited, and no cancel could be heard.
    """
    stream = stdio.stream_of(method)
    if stream and stream.readable() and not stream.target().has_line():
        loop, source, line = asyncio.get_running_loop(), stream.target(), asyncio.Event()
        number = descriptors.add(_Lines(source))
        loop.add_reader(number, line.set)
        try:
            await line.wait()
        finally:
            loop.remove_reader(number)
            del descriptors.table[number]
    return method(*arguments)


class _Lines:
    """Standard input, counted as readable only when it has a whole line."""

    def __init__(self, source: stdio.Input) -> None:
        self.is_readable, self.awaited = source.has_line, source.awaited


class _AlwaysReady:
    """A plain file, or a descriptor that has been closed."""

    def is_readable(self) -> bool:
        return True

    def awaited(self) -> bool:
        return False


def _source(file: Any) -> Any:
    return descriptors.table.get(file if isinstance(file, int) else file.fileno(), _AlwaysReady())


def _select(
    readers: Iterable[Any], writers: Iterable[Any], _errors: object, timeout: float | None = None
) -> tuple[list[Any], list[Any], list[Any]]:
    sources, writers = [(file, _source(file)) for file in readers], list(writers)

    def readable() -> list[Any]:
        return [file for file, source in sources if source.is_readable()]

    waiting.wait_until(lambda: writers or readable(), [source for _, source in sources], timeout)
    return readable(), writers, []
