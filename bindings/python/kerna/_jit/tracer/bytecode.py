"""What a function's bytecode shows of the things that it reads from outside."""

from __future__ import annotations

import dis
import functools
import itertools
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import NamedTuple

Steps = Sequence[dis.Instruction]

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_CONSTANT_LOADS = ("LOAD_CONST", "LOAD_SMALL_INT")


class Read(NamedTuple):
    """A global, builtin or captured variable, and the attributes that follow its name."""

    name: str
    is_captured: bool
    attributes: tuple[str, ...]


class Summary(NamedTuple):
    """Of a function, with the functions inside it."""

    reads: frozenset[Read]
    attributes: frozenset[str]
    """Those that belong to no `Read`."""
    operations: frozenset[str]
    """As `dis` names them, but for IS_OP with None and STORE_DEREF of its own variables."""
    tests_type: bool
    """Whether it uses `type` for more than a message."""
    tests_identity: bool
    """Whether it has an `is` between two variables, or uses `id`."""
    catches_float_errors: bool
    """Whether it has an `except` for what NumPy raises under `errstate`."""


def _steps(code: CodeType) -> Steps:
    steps: list[dis.Instruction] = []
    is_target = False
    for step in dis.get_instructions(code):
        is_target |= step.is_jump_target
        if step.opname != "EXTENDED_ARG":
            if is_target:
                # A jump makes what came before it only one of the ways to get here.
                steps.append(step._replace(opname="NOP", argval=None))
            steps.append(step)
            is_target = False
    return steps


def _scopes(code: CodeType, captured: frozenset[str]) -> Iterator[tuple[Steps, frozenset[str]]]:
    yield _steps(code), captured
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _scopes(inner, captured.intersection(inner.co_freevars))


def _is_only_shown(steps: Steps, at: int) -> bool:
    """Whether the call of what `steps[at]` loads goes into a string, or gives its name."""

    def start(step: dis.Instruction) -> tuple[int | None, int | None]:
        return (step.positions.lineno, step.positions.col_offset) if step.positions else (0, None)

    for call, user in zip(steps[at:], steps[at + 1 :], strict=False):
        if call.opname == "CALL" and start(call) == start(steps[at]) and start(call)[1] is not None:
            return user.opname.startswith(("FORMAT", "CONVERT")) or user.argval == "__name__"
    return False


@functools.lru_cache(maxsize=1024)
def summary(code: CodeType) -> Summary:
    reads: list[Read] = []
    attributes, operations = set(), set()
    tests_type = tests_identity = False
    for steps, captured in _scopes(code, frozenset(code.co_freevars)):
        is_in_read = False
        for at, step in enumerate(steps):
            name, value, before = step.opname, step.argval, steps[at - 1]
            if name in _ATTRIBUTE_LOADS and is_in_read:
                reads[-1] = reads[-1]._replace(attributes=(*reads[-1].attributes, value))
                continue
            is_captured = name.endswith("_DEREF") and value in captured
            is_in_read = name == "LOAD_GLOBAL" or (name == "LOAD_DEREF" and is_captured)
            if is_in_read:
                reads.append(Read(value, is_captured, ()))
                tests_type |= value == "type" and not _is_only_shown(steps, at)
                tests_identity |= value == "id"
            elif name in _ATTRIBUTE_LOADS:
                attributes.add(value)
            elif name == "IS_OP" and before.opname in _CONSTANT_LOADS:
                if before.argval is None:
                    continue
            elif name == "IS_OP":
                tests_identity = True
            elif name == "STORE_DEREF" and not is_captured:
                continue
            operations.add(name)
    is_raised = "raise" in code.co_consts and {"errstate", "seterr"}.intersection(code.co_names)
    catches = "CHECK_EXC_MATCH" in operations and bool(is_raised)
    return Summary(
        frozenset(reads),
        frozenset(attributes),
        frozenset(operations),
        tests_type,
        tests_identity,
        catches or any(read.name == "FloatingPointError" for read in reads),
    )


@functools.lru_cache(maxsize=1024)
def literal_operands(code: CodeType) -> frozenset[int]:
    """The offsets of the binary operators whose right side is written out, as in `x % 10`."""
    steps = _steps(code)
    return frozenset(
        step.offset
        for before, step in itertools.pairwise(steps)
        if step.opname == "BINARY_OP" and before.opname in _CONSTANT_LOADS
    )
