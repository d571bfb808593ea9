"""Turns a graph's numbers into parameters, so that what is left identifies a kernel."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from kerna._compiler.fusion.graph import TOTALS, Node, needed

# OpenCL promises room for only 1,024 bytes of parameters.
_WORDS = 128
_MOST_NUMBERS = 96
_LEAST_COMPUTED = 32


def structural_key(nodes: Sequence[Node], results: Sequence[Node]) -> Hashable:
    """Equal for graphs that compute the same from equal arguments and parameters."""
    index = {node: at for at, node in enumerate(nodes)}
    steps = []
    for node in nodes:
        name, detail = node.name, node.detail
        if name in ("constant", "literal"):
            detail = detail.tobytes()
        elif name == "argument":
            detail = detail, node.ndim
        steps.append((name, node.type, detail, *[index[arg] for arg in node.args]))
    return *steps, *[index[node] for node in results]


def _capacity(nodes: Sequence[Node], results: Sequence[Node]) -> int:
    """How many numbers surely fit beside the arrays, their shapes and their strides."""
    arrays = [node.ndim for node in nodes if node.name in ("argument", *TOTALS)]
    arrays += [node.ndim for node in results]
    return min(_MOST_NUMBERS, _WORDS - (len(arrays) + 2) * (2 + max(arrays)))


def _merge_equal(nodes: Sequence[Node], results: Sequence[Node]) -> list[Node]:
    """Returns the results. Numbers that a host program computes are equal only if the same."""
    firsts: dict[Hashable, Node] = {}
    same: dict[Node, Node] = {}
    for node in nodes:
        node.args = tuple(same.get(arg, arg) for arg in node.args)
        if node.name == "constant":
            source = node.detail.tobytes() if node.place is None else node.place
            same[node] = firsts.setdefault((node.type, source), node)
    return [same.get(node, node) for node in results]


def parameterize(
    nodes: Sequence[Node], results: Sequence[Node], first_slot: int
) -> tuple[Sequence[Node], Sequence[Node], list[Node]]:
    """Changes the graph. Returns its nodes, its results, and the constants that were taken out.

    Each use of a number is a parameter of its own, so that two numbers which happen to be equal
    need no other kernel. If those are too many, equal ones share; and the rest are compiled in.
    """
    constants = [node for node in nodes if node.name == "constant"]
    if constants and len(constants) > (capacity := _capacity(nodes, results)):
        results = _merge_equal(nodes, results)
        nodes = needed(results)
        constants = [node for node in nodes if node.name == "constant"]
        computed = [node for node in constants if node.place is not None]
        others = [node for node in constants if node.place is None]
        constants = (
            computed[: max(capacity, _LEAST_COMPUTED)] + others[: max(capacity - len(computed), 0)]
        )
    taken = [Node("constant", n.type, (), detail=n.detail, place=n.place) for n in constants]
    for slot, node in enumerate(constants, first_slot):
        node.name, node.detail = "number", slot
    return nodes, results, taken
