"""Runs a whole-array function on stand-ins for its arrays, and records what it computes."""

from __future__ import annotations

import inspect
import operator
import os
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kerna._compiler.errors import KernelError, Place, Refusal
from kerna._compiler.fusion.graph import MOST_STEPS, Node, needed
from kerna._jit.tracer import functions, values
from kerna._jit.tracer.numbers import NUMBERS, PLAIN_NUMBERS, HostProgram, Number
from kerna._runtime.array import Array
from kerna._support.errors import type_name
from kerna._support.library import PACKAGE

_LIBRARIES = tuple(os.path.join(folder, "") for folder in (PACKAGE, np.__path__[0]))
_SHAPE = operator.attrgetter("shape")


class Trace(NamedTuple):
    nodes: Sequence[Node]
    results: Sequence[Node]
    packing: type | None
    """The kind of sequence that holds the results; None for a single one."""
    scalars: tuple[int, ...]
    """Which results NumPy would give as scalars."""
    kinds: set[type]
    """The classes of NumPy that had stand-ins."""


def trace(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    stored_as: Sequence[np.dtype[Any]] | None = None,
    program: HostProgram | None = None,
    keeps_identity: bool = False,
) -> Trace:
    """`stored_as` has the types of the arrays that will take the results, if those exist.

    With a `program`, numbers get stand-ins too, which record in it. With `keeps_identity`, an
    array that is passed twice gets one stand-in, so the trace holds only for such calls.
    """
    current = values.Tracing()
    token = values.tracing.set(current)
    try:
        given, own = _stand_ins(arguments, program)
        if keeps_identity:
            firsts: dict[int, Any] = {}
            given = list(map(firsts.setdefault, map(id, arguments), given))
        returned = _call(function, given, current)
        packing = type(returned) if isinstance(returned, (tuple, list)) else None
        returned = returned if packing else [returned]
        results = list(map(_result, returned))
        if stored_as is not None:
            results = [functions.assignable(*pair) for pair in zip(results, stored_as, strict=True)]
        nodes = needed(results)
        if len(nodes) > MOST_STEPS:
            raise Refusal(f"a fused function can take {MOST_STEPS} steps at most.")
        if any(node.name == "argument" and node not in own for node in nodes):
            raise Refusal(values.OUTLIVED)
    except Refusal as refusal:
        frames = traceback.extract_tb(refusal.__traceback__)
        raise KernelError(str(refusal), _users_line(frames) or definition(function)) from None
    finally:
        values.tracing.reset(token)
    if program is not None and current.reads_shapes:
        for node in own:
            program.add(_SHAPE, node.detail, is_promise=True)
    scalars = tuple(at for at, each in enumerate(returned) if not isinstance(each, np.ndarray))
    return Trace(nodes, results, packing, scalars, current.kinds)


def _result(value: Any) -> Node:
    if not isinstance(value, (values.Value, np.ndarray, Array, *NUMBERS)):
        what = "None" if value is None else f"a {type_name(value)}"
        raise Refusal(
            "a fused function must return its results, as an array or as one tuple or list of "
            f"them, and this returns {what}."
        )
    return functions.node_of(values.operand(value))


def _stand_ins(
    arguments: Sequence[Any], program: HostProgram | None
) -> tuple[list[Any], list[Node]]:
    given, nodes = list(arguments), []
    for at, value in enumerate(arguments):
        if isinstance(value, Array):
            nodes.append(Node("argument", functions.scalar_of(value.dtype), value.shape, detail=at))
            given[at] = values.stand_in(nodes[-1], is_array=not value._is_scalar, is_fixed=True)
        elif program is not None and type(value) in PLAIN_NUMBERS:
            given[at] = Number(program, at)
    return given, nodes


def _call(function: Callable[..., Any], given: list[Any], current: values.Tracing) -> Any:
    """Fails if a stand-in has, even where the function has caught that."""
    try:
        returned = function(*given)
    except Exception as error:
        if isinstance(error, Refusal) or not isinstance(current.error, Refusal):
            raise
    if isinstance(current.error, Refusal):
        raise current.error
    if current.error is not None:
        raise Refusal(
            "a fused function cannot go on after an operation on arrays has failed, as this did "
            f"with {type(current.error).__name__}: {current.error}"
        ).with_traceback(current.error.__traceback__)
    return returned


def _users_line(frames: Sequence[traceback.FrameSummary]) -> Place | None:
    place = None
    for frame in frames:
        if not frame.filename.startswith(_LIBRARIES):
            place = Place(frame.filename, frame.lineno or 0, frame.name, place)
    return place


def definition(function: Callable[..., Any]) -> Place:
    """Where the user's function starts or, for one of Kerna's own, where it was called."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is not None and not code.co_filename.startswith(_LIBRARIES):
        return Place(code.co_filename, code.co_firstlineno, code.co_name)
    frame = inspect.currentframe()
    assert frame is not None
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
