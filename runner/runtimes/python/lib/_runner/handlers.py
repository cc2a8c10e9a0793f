"""Tells what a running function would do with an `ImportError`, by reading its bytecode.

The source may be missing, and takes far longer to parse. The bytecode is that of CPython 3.14.
"""

import builtins
import opcode
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Literal, NamedTuple

EXITS = ("exit", "_exit", "quit", "abort", "SystemExit")

# What the expression after `except` may be made of.
NAMING = ("LOAD_", "BUILD_TUPLE")
NAMED = ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_ATTR")


class Handler(NamedTuple):
    """An `except` clause, or a `with suppress(...)`."""

    # "named" if it names `ImportError`, "broad" if it takes any exception, and else "other".
    catches: Literal["named", "broad", "other"]
    outcome: Literal["goes on", "raises", "exits"]
    # Whether it guards any call besides what is running now.
    guards_more: bool


class _Step(NamedTuple):
    offset: int
    name: str
    argument: int
    next: int


class _Range(NamedTuple):
    start: int
    end: int
    target: int


def around(frame: FrameType) -> Iterator[Handler]:
    """Those around what `frame` is running, in the order in which an exception meets them."""
    code, offset = frame.f_code, frame.f_lasti
    ranges = list(_ranges(code))
    for _ in ranges:
        target = next((it.target for it in ranges if it.start <= offset < it.end), None)
        if target is None:
            return
        first = _step_at(code, target)
        if first.name == "PUSH_EXC_INFO":
            guarded = (
                step
                for within in ranges
                if within.target == target
                for step in _steps(code, within.start, within.end)
            )
            guards_more = any(
                step.name.startswith("CALL") and not step.offset <= frame.f_lasti < step.next
                for step in guarded
            )
            yield from _clauses(frame, _step_at(code, first.next), guards_more)
        offset = target


def _clauses(frame: FrameType, step: _Step, guards_more: bool) -> Iterator[Handler]:
    code = frame.f_code
    if step.name == "WITH_EXCEPT_START":
        names = _names_in_with(code, step)
        if "suppress" in names:
            yield Handler(_catches(frame, names), "goes on", guards_more)
        return
    while step.name != "POP_TOP":
        names = []
        while step.name.startswith(NAMING):
            names.append(_name_in(code, step))
            step = _step_at(code, step.next)
        if step.name != "CHECK_EXC_MATCH":
            return
        jump = _step_at(code, step.next)
        yield Handler(_catches(frame, names), _outcome(code, jump.next), guards_more)
        step = _step_at(code, _destination(jump))
    yield Handler("broad", _outcome(code, step.offset), guards_more)


def _catches(frame: FrameType, names: list[str]) -> Literal["named", "broad", "other"]:
    kinds: list[object] = []
    for name in names:
        value = frame.f_globals.get(name, vars(builtins).get(name))
        kinds.extend(value if type(value) is tuple else [value])
    if any(kind is ImportError or kind is ModuleNotFoundError for kind in kinds):
        return "named"
    return "broad" if any(kind is Exception or kind is BaseException for kind in kinds) else "other"


def _outcome(code: CodeType, start: int) -> Literal["goes on", "raises", "exits"]:
    """It goes on if there is any way to the end of the clause that begins at `start`."""
    pending, seen, exits = [start], set(), False
    while pending:
        step = _step_at(code, pending.pop())
        if step.offset in seen or step.name in ("RAISE_VARARGS", "RERAISE"):
            continue
        seen.add(step.offset)
        if _name_in(code, step) in EXITS or _returns_a_failure(code, step):
            exits = True
            continue
        if step.name in ("POP_EXCEPT", "RETURN_VALUE"):
            return "goes on"
        if opcode.opmap[step.name] in opcode.hasjump:
            pending.append(_destination(step))
        if not step.name.startswith("JUMP_"):
            pending.append(step.next)
    return "exits" if exits else "raises"


def _returns_a_failure(code: CodeType, step: _Step) -> bool:
    """As `return 1` does in `main`, whose result is the program's status."""
    if step.name != "POP_EXCEPT" or code.co_name != "main":
        return False
    previous = step
    for later in _steps(code, step.next, len(code.co_code)):
        if later.name == "RETURN_VALUE":
            return previous.name == "LOAD_SMALL_INT" and previous.argument != 0
        if not later.name.startswith(("LOAD_", "STORE_FAST", "DELETE_FAST")):
            break
        previous = later
    return False


def _names_in_with(code: CodeType, start_of_exit: _Step) -> list[str]:
    """The instruction that calls `__exit__` has the position of the expression after `with`."""
    spans = [
        ((line or 0, column or 0), (end_line or 0, end_column or 0))
        for line, end_line, column, end_column in code.co_positions()
    ]
    start, end = spans[start_of_exit.offset // 2]
    within = (2 * index for index, span in enumerate(spans) if start <= span[0] and span[1] <= end)
    return [_name_in(code, _step_at(code, offset)) for offset in within]


def _name_in(code: CodeType, step: _Step) -> str:
    if step.name not in NAMED:
        return ""
    return code.co_names[step.argument if step.name == "LOAD_NAME" else step.argument >> 1]


def _destination(jump: _Step) -> int:
    is_backward = "BACKWARD" in jump.name or jump.name == "END_ASYNC_FOR"
    return jump.next + 2 * (-jump.argument if is_backward else jump.argument)


def _steps(code: CodeType, start: int, end: int) -> Iterator[_Step]:
    while start < end:
        step = _step_at(code, start)
        yield step
        start = step.next


def _step_at(code: CodeType, offset: int) -> _Step:
    data = code.co_code
    while offset > 0 and data[offset - 2] == opcode.EXTENDED_ARG:
        offset -= 2
    at, argument = offset, data[offset + 1]
    while data[at] == opcode.EXTENDED_ARG:
        at += 2
        argument = argument << 8 | data[at + 1]
    end = at + 2
    while end < len(data) and data[end] == opcode.opmap["CACHE"]:
        end += 2
    return _Step(offset, opcode.opname[data[at]], argument, end)


def _ranges(code: CodeType) -> Iterator[_Range]:
    """The table has four numbers for each, in pieces of six bits."""
    numbers, number = [], 0
    for byte in code.co_exceptiontable:
        number = number << 6 | byte & 63
        if not byte & 64:
            numbers.append(2 * number)
            number = 0
    for index in range(0, len(numbers), 4):
        start, length, target = numbers[index : index + 3]
        yield _Range(start, start + length, target)
