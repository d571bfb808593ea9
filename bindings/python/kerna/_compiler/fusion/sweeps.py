"""Cuts a graph into sweeps, each of which is one map, reduction or scan of the library's.

Sweeps work on a list of slots: the arguments, the numbers, any existing array that takes the
result, and then the arrays that the sweeps make.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kerna._compiler.fusion.graph import TOTALS, Node, Shape, needed, result_shape

# Keeps a kernel's parameters, and its shared memory, within what any device allows.
MOST_RESULTS = 8
MOST_REDUCTIONS = 4


class Sweep(NamedTuple):
    """All that one operation's text depends on. Its operands are in this order."""

    reads: tuple[Node, ...]
    numbers: tuple[Node, ...]
    stores: tuple[Node, ...]
    totals: tuple[Node, ...]
    """Reductions or scans, all over the same axes."""


class Schedule(NamedTuple):
    sweeps: list[tuple[Sweep, list[int]]]
    """Each with the slots of its operands."""
    results: list[int]
    new_slots: int
    shapes: dict[Node, Shape]
    is_general: bool
    """Whether it holds for all arrays with elements, if the library finds their shapes to fit."""


@dataclass
class _Group:
    stage: int
    """A sweep needs only the totals of earlier stages."""
    shape: Shape
    kind: tuple[object, ...]
    totals: list[Node] = field(default_factory=list)
    stores: list[tuple[Node, int]] = field(default_factory=list)


def schedule(
    results: Sequence[Node], arrays: Mapping[int, Shape], slot_count: int, target: int | None
) -> Schedule:
    """`arrays` has the shapes of the slots that hold one. Refuses shapes that do not fit."""
    nodes, new_slots = needed(results), itertools.count(slot_count)
    slots = {node: node.detail for node in nodes if node.name == "argument"}
    shapes: dict[Node, Shape] = {}
    stages: dict[Node, int] = {}
    groups: list[_Group] = []

    def group_for(stage: int, shape: Shape, kind: tuple[object, ...] = ()) -> _Group:
        for group in groups:
            if kind:
                fits = group.kind == kind and len(group.totals) < MOST_REDUCTIONS
            else:
                fits = "scan" not in group.kind and len(group.stores) < MOST_RESULTS
            if fits and (group.stage, group.shape) == (stage, shape):
                return group
        groups.append(_Group(stage, shape, kind))
        return groups[-1]

    for node in nodes:
        given = [shapes[arg] for arg in node.args]
        is_argument = node.name == "argument"
        shape = arrays[node.detail] if is_argument else result_shape(node.name, given, node.detail)
        shapes[node], stages[node] = shape, max((stages[arg] for arg in node.args), default=0)
        if node.name in TOTALS:
            kind = node.name, node.detail.axes, node.detail.keeps_axes
            group_for(stages[node], given[0], kind).totals.append(node)
            stages[node] += 1
            slots[node] = next(new_slots)

    places: list[int] = []
    for node in results:
        if target is not None:
            places.append(target)
            shape = result_shape("fill", [shapes[node], arrays[target]])
            group_for(stages[node], shape).stores.append((node, target))
        elif node.name in TOTALS and slots[node] not in places:
            places.append(slots[node])
        else:
            places.append(next(new_slots))
            group_for(stages[node], shapes[node]).stores.append((node, places[-1]))

    groups.sort(key=lambda group: group.stage)
    sweeps = [_sweep(group, slots) for group in groups]
    count = next(new_slots) - slot_count
    return Schedule(sweeps, places, count, shapes, _is_general(nodes, groups))


def _roots(group: _Group) -> list[Node]:
    return [node for node, _ in group.stores] + [node.args[0] for node in group.totals]


def _sweep(group: _Group, slots: Mapping[Node, int]) -> tuple[Sweep, list[int]]:
    nodes = needed(_roots(group), slots)
    reads = tuple(node for node in nodes if node in slots)
    numbers = tuple(node for node in nodes if node.name == "number")
    sweep = Sweep(reads, numbers, tuple(node for node, _ in group.stores), tuple(group.totals))
    places = [slots[node] for node in reads] + [node.detail for node in numbers]
    return sweep, places + [at for _, at in group.stores] + [slots[node] for node in group.totals]


def _is_general(nodes: Sequence[Node], groups: Sequence[_Group]) -> bool:
    """The library broadcasts all of a sweep's arrays together, so each result must use them all."""
    sources: dict[Node, frozenset[Node]] = {}
    for node in nodes:
        if node.name == "argument" or node.name in TOTALS:
            sources[node] = frozenset([node] if node.shape else [])
        else:
            sources[node] = frozenset().union(*(sources[arg] for arg in node.args))
        if node.name == "fill" and sources[node] != sources[node.args[1]]:
            return False
    return all(len({sources[node] for node in _roots(group)}) == 1 for group in groups)
