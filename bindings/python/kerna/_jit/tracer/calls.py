"""Finds the graph, and the numbers, for one call of a whole-array function.

The function is traced at each call with its real numbers, so Python does just what it would with
NumPy, and the graph is found by what was traced. Only a function that has `Guards` leaves a
`_CachedTrace` behind, with which later calls skip the trace.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kerna import _native
from kerna._compiler.fusion.graph import TOTALS, Node
from kerna._jit.tracer import tracing
from kerna._jit.tracer.guards import Guards
from kerna._jit.tracer.numbers import PLAIN_NUMBERS, HostProgram, fingerprint
from kerna._jit.tracer.parameters import parameterize, structural_key
from kerna._jit.tracer.reachable import Callees, ReachableCode, watch
from kerna._jit.tracer.tracing import Trace
from kerna._runtime.array import Array

MOST_KEPT = 256
_MOST_TRACES_PER_KEY = 16

_Key = TypeVar("_Key")
_Kept = TypeVar("_Kept")


class Graph:
    """What kernels are compiled for. Its slots hold the arguments, and then the numbers."""

    def __init__(
        self, nodes: Sequence[Node], results: Sequence[Node], scalars: tuple[int, ...]
    ) -> None:
        self.results, self.scalars = results, scalars
        self.is_elementwise = not any(node.name in TOTALS for node in nodes)


class CallForm(NamedTuple):
    """How a call is made."""

    names: tuple[str, ...]
    """The last arguments go by these."""
    stored_as: tuple[np.dtype[Any], ...] | None
    """The types of the arrays that will take the results, if those exist."""


class Found(NamedTuple):
    graph: Graph
    slots: list[Any]
    packing: type | None
    """The kind of sequence that holds the results."""
    replay: _native.Replay | None
    """If later calls can skip the trace."""


class _CachedTrace(NamedTuple):
    guards: Guards
    replay: _native.Replay
    graph: Graph
    packing: type | None
    known_by_id: list[object]
    """Arguments whose ids are in the key, and so must not pass to other objects."""


class Calls:
    def __init__(self, function: Callable[..., Any], is_own: bool) -> None:
        """One of Kerna's own functions is known to depend on its arguments alone."""
        self._function, self._roots = function, [] if is_own else [function]
        self._graphs: dict[Hashable, Graph] = {}
        self._cached_traces: dict[Hashable, list[_CachedTrace]] = {}
        self._asks_identity = self._is_watched = True
        self._is_dynamic = False
        """Whether it has given an array to a function that it does not name."""

    def skip_trace(self, key: Hashable, values: list[Any]) -> Found | None:
        """`key` has the form, the kind of each array and plain number, and the other arguments."""
        slots = values.copy()
        for _, replay, graph, packing, _ in self._cached_traces.get(key, ()):
            if replay.add_numbers(slots):
                return Found(graph, slots, packing, replay)
        return None

    def trace(
        self, key: Hashable, values: list[Any], given: Sequence[Any], form: CallForm
    ) -> Found:
        """`given` are the arguments as they were before they came to the device."""
        function = _with_names(self._function, form.names) if form.names else self._function
        run = functools.partial(tracing.trace, function, values, form.stored_as)
        others = [each for each in values if not isinstance(each, Array)]
        guards = Guards.of([*self._roots, *others])
        if guards is None:
            with watch(self._is_watched) as callees:
                found = run(keeps_identity=True)
            graph, constants, is_new = self._graph(found, values)
            if is_new or self._asks_identity or callees is not None:
                pairs = zip(given, values, strict=True)
                arrays = [each for each, now in pairs if isinstance(now, Array)]
                self._check_reachable(others, callees, arrays, found)
                self._is_watched = self._is_dynamic or (
                    callees is None and (is_new or self._is_watched)
                )
            return Found(graph, values + _numbers(constants), found.packing, None)

        program = HostProgram(values)
        if PLAIN_NUMBERS.isdisjoint(map(type, others)):
            found, can_repeat = run(program), True
        else:
            found, can_repeat = run(), False
            # A `Number` is not a number to every function, so it must first give the real result.
            with contextlib.suppress(Exception):
                if _agree(found, recorded := run(program)):
                    found, can_repeat = recorded, True
        graph, constants, _ = self._graph(found, values)
        numbers, replay = _numbers(constants), None
        # With too many numbers, some that vary are compiled in.
        # And another thread may have changed what the function reads while it ran.
        if can_repeat and not _has_computed_constant(found) and guards.hold():
            computed = [
                (slot, node.place)
                for slot, node in enumerate(constants, len(values))
                if node.place is not None
            ]
            replay = _native.Replay(guards.checks, program.steps, numbers, computed, fingerprint)
            new = _CachedTrace(guards, replay, graph, found.packing, others)
            known = [each for each in self._cached_traces.get(key, ()) if each.guards.hold()]
            cache_put(self._cached_traces, key, [new, *known[: _MOST_TRACES_PER_KEY - 1]])
        return Found(graph, values + numbers, found.packing, replay)

    def _check_reachable(
        self, others: list[Any], callees: Callees | None, arrays: list[Any], found: Trace
    ) -> None:
        self._asks_identity = True  # Still, should this call be refused.
        reachable = ReachableCode([self._function, *others])
        if unnamed := reachable.unnamed(callees or {}):
            self._is_dynamic = self._is_watched = True
            reachable.extend(unnamed)
        reachable.check(arrays, found.kinds)
        self._asks_identity = bool(reachable.identity_test or reachable.type_test)

    def _graph(self, found: Trace, values: list[Any]) -> tuple[Graph, list[Node], bool]:
        """With the constants that have become parameters, and whether it is new."""
        nodes, results, constants = parameterize(found.nodes, found.results, len(values))
        are_arrays = [isinstance(each, Array) for each in values]
        key = structural_key(nodes, results), found.scalars, *are_arrays
        known = self._graphs.pop(key, None)
        graph = cache_put(self._graphs, key, known or Graph(nodes, results, found.scalars))
        return graph, constants, known is None


def cache_put(cache: dict[_Key, _Kept], key: _Key, value: _Kept) -> _Kept:
    """Makes room by dropping the oldest entry."""
    cache[key] = value
    if len(cache) > MOST_KEPT:
        cache.pop(list(cache)[0], None)  # noqa: RUF015 (another thread may change it meanwhile)
    return value


def _agree(one: Trace, other: Trace) -> bool:
    first, second = (
        (structural_key(each.nodes, each.results), each.packing) for each in (one, other)
    )
    return first == second


def _has_computed_constant(found: Trace) -> bool:
    places = {node.place for node in found.nodes if node.name == "number"} | {None}
    return any(node.place not in places for node in found.nodes)


def _numbers(constants: Iterable[Node]) -> list[Any]:
    return [node.detail for node in constants]


def _with_names(function: Callable[..., Any], names: tuple[str, ...]) -> Callable[..., Any]:
    def call(*values: Any) -> Any:
        count = len(values) - len(names)
        return function(*values[:count], **dict(zip(names, values[count:], strict=True)))

    vars(call)["__wrapped__"] = function
    return call
