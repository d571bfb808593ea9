"""The launches that compute a trace's results from arrays of known layouts."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kerna import _native
from kerna._compiler.fusion import layout
from kerna._compiler.fusion.graph import Node, needed, result_shape
from kerna._compiler.fusion.kernels import Split, Sweep
from kerna._compiler.fusion.layout import Layout, Shape

if TYPE_CHECKING:
    from kerna._runtime.context import Context
    from kerna._runtime.device import Device
    from kerna._runtime.function import Function
    from kerna._runtime.stream import Stream

# Keeps a kernel's parameters, and its shared memory, within what any device allows.
MOST_RESULTS = 8
MOST_REDUCTIONS = 4
# Short runs of additions keep a sum about as exact as NumPy's pairwise one.
_SHORTEST_RUN, _LONGEST_RUN = 16, 128


class Tuning(NamedTuple):
    block: int
    threads: int
    """Enough to keep the device busy."""
    is_gpu: bool
    """A CPU does better without vector loads and teams: its compiler vectorises across threads."""


def tuning(device: Device) -> Tuning:
    block = min(256, 1 << device.max_block_threads.bit_length() - 1)
    return Tuning(block, 2048 * device.compute_units, not device.is_cpu)


_Allocation = tuple[int, Shape, np.dtype[Any], str]


class _Launch(NamedTuple):
    allocations: list[_Allocation]
    launcher: Callable[..., None] | None
    """For the default stream."""
    on_stream: Callable[[Stream], Callable[..., None]]
    slots: list[int]
    sizes: list[int]


@dataclass
class _Group:
    """What one sweep computes."""

    shape: Shape
    axes: tuple[int, ...] | None
    reductions: list[Node] = field(default_factory=list)
    stores: list[tuple[Node, int]] = field(default_factory=list)
    """Each with its slot."""


class Plan:
    """Works on a list of slots: the arguments, the numbers, and then the arrays it makes."""

    def __init__(
        self,
        results: Sequence[Node],
        layouts: dict[int, Layout],
        slot_count: int,
        targets: Sequence[int] | None,
        context: Context,
        load: Callable[[Sweep], Function],
    ) -> None:
        """`layouts` describes the slots that hold arrays, and `targets` names any for results."""
        self._context, self._tuning = context, tuning(context.device)
        self._layouts, self._slot_count = dict(layouts), slot_count
        self._launches: list[_Launch] = []
        self._allocations: list[_Allocation] = []
        """For the next launch."""
        self._own_slots: list[Any] = []
        nodes = needed(results)
        self._slots = {node: node.detail for node in nodes if node.name == "argument"}
        """Of the nodes that are in memory."""
        self._shapes: dict[Node, Shape] = {}
        for node in nodes:
            self._shapes[node] = self._shape_of(node)
        self.results: list[int] = []
        for group in self._group(nodes, results, targets):
            self._add(group, load)

    def run(self, slots: list[Any], stream: Stream | None) -> list[Any]:
        slots += self._own_slots
        context, allocate = self._context, _native.allocate
        for allocations, launcher, on_stream, used, sizes in self._launches:
            for slot, shape, dtype, order in allocations:
                slots[slot] = allocate(context, shape, dtype, order)
            if launcher is not None:
                launch = launcher if stream is None else on_stream(stream)
                launch(*[slots[slot] for slot in used], *sizes)
        return [slots[slot] for slot in self.results]

    def _new_slot(self, value: object = None) -> int:
        self._own_slots.append(value)
        return self._slot_count + len(self._own_slots) - 1

    def _shape_of(self, node: Node) -> Shape:
        if node.name == "argument":
            return self._layouts[node.detail].shape
        return result_shape(node.name, [self._shapes[arg] for arg in node.args], node.detail)

    def _group(
        self, nodes: Sequence[Node], results: Sequence[Node], targets: Sequence[int] | None
    ) -> list[_Group]:
        """Sweeps of one stage need only the reductions of earlier stages."""
        stages: dict[Node, int] = {}
        groups: dict[int, list[_Group]] = {}

        def group_for(stage: int, shape: Shape, axes: tuple[int, ...] | None) -> _Group:
            for group in groups.setdefault(stage, []):
                if axes is None:
                    fits = len(group.stores) < MOST_RESULTS
                else:
                    fits = group.axes == axes and len(group.reductions) < MOST_REDUCTIONS
                if fits and group.shape == shape:
                    return group
            groups[stage].append(_Group(shape, axes))
            return groups[stage][-1]

        for node in nodes:
            stages[node] = max((stages[arg] for arg in node.args), default=0)
            if node.name == "reduce":
                shape = self._shapes[node.args[0]]
                group_for(stages[node], shape, node.detail.axes).reductions.append(node)
                stages[node] += 1
                self._slots[node] = self._new_slot()
        for at, node in enumerate(results):
            shape = self._shapes[node]
            if targets is not None:
                slot = targets[at]
                shape = result_shape("fill", [shape, self._layouts[slot].shape])
            elif node.name == "reduce" and self._slots[node] not in self.results:
                self.results.append(self._slots[node])
                continue
            else:
                slot = self._new_slot()
            self.results.append(slot)
            group_for(stages[node], shape, None).stores.append((node, slot))
        return [group for stage in sorted(groups) for group in groups[stage]]

    def _add(self, group: _Group, load: Callable[[Sweep], Function]) -> None:
        reductions = [(node.detail.operation, node.args[0]) for node in group.reductions]
        nodes = needed([node for node, _ in group.stores] + [n for _, n in reductions], self._slots)
        reads = [(node, self._slots[node]) for node in nodes if node in self._slots]
        numbers = [(node, self._number(node)) for node in nodes if node.name in ("number", "count")]
        existing = [slot for _, slot in group.stores if slot in self._layouts]
        models = existing or [slot for _, slot in reads]
        order = layout.preferred_order(group.shape, [self._layouts[slot] for slot in models])
        for node, slot in group.stores:
            if slot not in existing:
                self._allocate(slot, node, group.shape, order)
        while True:
            partial = self._sweep(group, reads, numbers, reductions, order, load)
            if not partial:
                return
            reads, numbers = list(zip(group.reductions, partial, strict=True)), []
            reductions = [(node.detail.operation, node) for node in group.reductions]
            shape = self._layouts[partial[0]].shape
            group = _Group(shape, (0 if order == "C" else 1,), group.reductions)

    def _number(self, node: Node) -> int:
        if node.name == "number":
            return int(node.detail)
        shape = self._shapes[node.detail.args[0]]
        return self._new_slot(
            node.type.dtype.type(math.prod(shape[at] for at in node.detail.detail.axes))
        )

    def _allocate(self, slot: int, node: Node, shape: Shape, order: str) -> None:
        self._layouts[slot] = Layout.dense(shape, node.type.size, order)
        self._allocations.append((slot, shape, node.type.dtype, order))

    def _sweep(
        self,
        group: _Group,
        reads: list[tuple[Node, int]],
        numbers: list[tuple[Node, int]],
        reductions: list[tuple[str, Node]],
        order: str,
        load: Callable[[Sweep], Function],
    ) -> list[int]:
        """Adds a launch. Returns the slots of its partial reductions, if they need another."""
        shape, reduced = group.shape, group.axes or ()
        slots = [slot for _, slot in reads + group.stores]
        layouts = [self._layouts[slot] for slot in slots]
        axis_order = range(len(shape))[:: 1 if order == "C" else -1]
        kept = layout.merge(shape, [at for at in axis_order if at not in reduced], layouts)
        reduced_axes = [at for at in axis_order if at in reduced]
        inner = layout.merge(shape, reduced_axes, layouts) if reductions else []
        axes = kept + inner
        width = layout.vector_width(axes, layouts, len(axes) == 1) if self._tuning.is_gpu else 1
        count = math.prod(axis.extent for axis in kept)
        steps = [layout.steps(axis, layouts) for axis in axes]
        sizes = []
        for axis, known in zip(axes, steps, strict=True):
            sizes += [axis.extent, *itertools.compress(axis.strides, map("any".__eq__, known))]

        threads, split, partial = -(-count // width), Split(1, 0, 0), []
        if reductions:
            fastest = next((at for at in reversed(axis_order) if shape[at] > 1), None)
            length = math.prod(axis.extent for axis in inner) // width
            split = self._split(count, length, fastest in reduced)
            threads = count * split.pieces << split.team_bits
            sizes += split
        for node in group.reductions:
            if split.pieces == 1:
                slots.append(self._slots[node])
                self._allocate(slots[-1], node, self._shapes[node], order)
            else:
                partial.append(self._new_slot())
                slots.append(partial[-1])
                pieces = (split.pieces, count) if order == "C" else (count, split.pieces)
                self._allocate(slots[-1], node, pieces, order)

        launcher, block = None, self._tuning.block
        if threads:
            sweep = Sweep(
                reads=tuple(node for node, _ in reads),
                numbers=tuple(node for node, _ in numbers),
                stores=tuple(node for node, _ in group.stores),
                reductions=tuple(reductions),
                ndims=tuple(len(self._layouts[slot].shape) for slot in slots),
                kept=tuple(steps[: len(kept)]),
                reduced=tuple(steps[len(kept) :]),
                width=width,
                block=block,
                cooperates=split.team_bits > 0,
            )
            function, grid = load(sweep), -(-threads // block)
            launcher = function[grid, block]
        slots += [slot for _, slot in numbers]
        self._launches.append(
            _Launch(self._allocations, launcher, lambda on: function[grid, block, on], slots, sizes)
        )
        self._allocations = []
        return partial

    def _split(self, count: int, length: int, is_along_memory: bool) -> Split:
        """For `count` results, each of `length` vectors."""
        block, threads, is_gpu = self._tuning
        # Neighbouring threads should read neighbouring elements.
        has_teams = is_gpu and (is_along_memory or count < 32)
        team_bits = min(length // 8, block - 1).bit_length() if has_teams else 0
        run = min(max(count * length // threads, _SHORTEST_RUN), _LONGEST_RUN)
        return Split(max(1, -(-length // (run << team_bits))), run << team_bits, team_bits)
