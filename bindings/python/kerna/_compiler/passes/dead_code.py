"""Removes what nothing uses: variables, labels and buffers."""

from collections import defaultdict

from kerna._compiler import tree
from kerna._compiler.tree import Body, Var


def remove_unused(kernel: tree.Kernel) -> None:
    sources: defaultdict[Var, list[Var]] = defaultdict(list)
    pending = list(kernel.results)
    labels = set()
    for statement in tree.walk(kernel.body):
        read = tree.variables(*tree.operands(statement))
        if isinstance(statement, (tree.Assign, tree.Load)):
            sources[statement.target] += read
        elif isinstance(statement, tree.Leave):
            labels.add(statement.label)
        else:
            pending += read
    used = set()
    while pending:
        if (variable := pending.pop()) not in used:
            used.add(variable)
            pending += sources[variable]

    def prune(body: Body) -> None:
        kept: Body = []
        for statement in body:
            for inner in tree.bodies(statement):
                prune(inner)
            match statement:
                case tree.Assign(target) | tree.Load(target) if target not in used:
                    pass
                case tree.If(_, [], []):
                    pass
                case tree.Block(label) if label not in labels:
                    kept += statement.body
                case _:
                    kept.append(statement)
        body[:] = kept

    prune(kernel.body)
    kernel.buffers = [buffer for buffer in kernel.buffers if buffer.pointer in used]
    if kernel.dynamic_shared is not None and used.isdisjoint(kernel.dynamic_shared):
        kernel.dynamic_shared = None
