"""What a sweep does to one element, as the text of one of the library's operations."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from kerna import capi
from kerna._compiler import mixed
from kerna._compiler.builder import Builder, const
from kerna._compiler.fusion.graph import Node, needed
from kerna._compiler.fusion.sweeps import Sweep
from kerna._compiler.scalar import OperationText
from kerna._compiler.targets import Target
from kerna._compiler.tree import Const, Expr, Var
from kerna._compiler.types import INT64, Scalar

_SEARCHES = {"argmin": capi.KERNA_ROLE_ARGMIN, "argmax": capi.KERNA_ROLE_ARGMAX}


def write(name: str, sweep: Sweep, target: Target) -> OperationText:
    build, text = Builder(name, target), OperationText(target)
    values: dict[Node, Expr] = {}
    for node in (*sweep.reads, *sweep.numbers):
        is_number = node.name == "number"
        values[node] = given = build.scalar_parameter("number" if is_number else "in", node.type)
        text.add(given, capi.KERNA_ROLE_VALUE if is_number else capi.KERNA_ROLE_IN)
    for node in needed([*sweep.stores, *(each.args[0] for each in sweep.totals)], values):
        if node not in values:
            values[node] = build.hold(_evaluate(build, node, [values[arg] for arg in node.args]))
    for node in sweep.stores:
        text.add(build.result("out", values[node]), capi.KERNA_ROLE_OUT)
    for node in sweep.totals:
        _add_total(text, build, node, build.result("total", values[node.args[0]]))
    text.set_code(build.kernel)
    return text


def _evaluate(build: Builder, node: Node, args: Sequence[Expr]) -> Expr:
    if node.name in ("constant", "literal"):
        return const(node.detail.item(), node.type)
    if node.name == "fill":
        return args[0]
    if node.name == "cast":
        return build.cast(args[0], node.type)
    if node.name == "where":
        return build.where(*args)
    if args[0].type is not args[-1].type:
        return mixed.compare(build, node.name, *args)
    return build.op(node.name, *args)


def _add_total(text: OperationText, build: Builder, node: Node, total: Var) -> None:
    operation, type, is_scan = node.detail.operation, total.type, node.name == "scan"
    if operation in _SEARCHES:
        text.add_total(total, _SEARCHES[operation], node.type)
        return
    a, b, count = Var(type), Var(type), Var(INT64)
    names = {a: "a", b: "b", count: "n"}
    result = build.op("divide", a, build.cast(count, type)) if node.detail.is_mean else a
    result = build.cast(result, node.type)
    neutral = _neutral(operation, type, is_scan)
    text.add_total(
        total,
        capi.KERNA_ROLE_SCAN if is_scan else capi.KERNA_ROLE_REDUCE,
        node.type,
        combine=text.expression(build.op(operation, a, b), names),
        neutral=None if neutral is None else text.expression(neutral, {}),
        finish=None if result is a else text.expression(result, names),
    )


def _neutral(operation: str, type: Scalar, is_scan: bool) -> Const | None:
    """A scan starts with its first element as it is, which NumPy's identity may change."""
    if operation in ("minimum", "maximum"):
        return _farthest(type, is_least=operation == "maximum")
    if operation in ("fmin", "fmax") or (is_scan and operation in ("hypot", "gcd")):
        return None
    if is_scan and operation == "add" and type.kind in "fc":
        return const(complex(-0.0, -0.0) if type.kind == "c" else -0.0, type)
    return const(np.array(getattr(np, operation).identity).astype(type.dtype).item(), type)


def _farthest(type: Scalar, is_least: bool) -> Const:
    if type.kind == "b":
        return const(not is_least, type)
    if type.is_integer:
        limits = np.iinfo(type.dtype)
        return const(limits.min if is_least else limits.max, type)
    end = -math.inf if is_least else math.inf
    return const(complex(end, end) if type.kind == "c" else end, type)
