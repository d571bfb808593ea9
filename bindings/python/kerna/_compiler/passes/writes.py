"""Finds which arrays a kernel may write."""

from collections import defaultdict

from kerna._compiler import tree
from kerna._compiler.tree import ArrayParameter, Expr, Var
from kerna._compiler.types import Pointer


def _pointers(*expressions: Expr) -> list[Var]:
    return [each for each in tree.variables(*expressions) if isinstance(each.type, Pointer)]


def written_arrays(kernel: tree.Kernel) -> set[ArrayParameter]:
    origins: defaultdict[Var, list[Var]] = defaultdict(list)
    pending: list[Var] = []
    for statement in tree.walk(kernel.body):
        if isinstance(statement, tree.Assign) and isinstance(statement.target.type, Pointer):
            origins[statement.target] += _pointers(statement.value)
        elif isinstance(statement, tree.Store):
            pending += _pointers(statement.address)
        elif isinstance(statement, tree.Effect):
            pending += _pointers(*statement.args)
    written = set()
    while pending:
        if (pointer := pending.pop()) not in written:
            written.add(pointer)
            pending += origins[pointer]
    arrays = (each for each in kernel.parameters if isinstance(each, ArrayParameter))
    return {array for array in arrays if array.pointer in written}
