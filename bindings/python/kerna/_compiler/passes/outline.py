"""Moves the code of a long kernel into functions of bounded size.

PoCL's analysis of which values differ between threads copies all its findings for each variable
that branches assign, and starts again when one does differ, so its time grows with the cube of a
kernel's branches. Several of LLVM's passes grow with the square. But that analysis skips the
functions that a kernel calls, unless they have a barrier or ask where the thread is, and LLVM
takes functions one by one.
"""

from kerna._compiler import tree
from kerna._compiler.tree import Body, Const, Expr, Op, Statement, Var
from kerna._compiler.types import BOOL, INT32

LONGEST = 600
"""The cost of the code that one function may have."""

_COSTS = {tree.If: 10, tree.Check: 10, tree.Loop: 20, tree.Load: 3, tree.Store: 3, tree.Call: 10}


def cost(body: Body) -> int:
    """Roughly, in assignments. What is already in a function of its own does not count."""
    return sum(
        _COSTS.get(type(each), 1)
        + (0 if isinstance(each, tree.Call) else sum(map(cost, tree.bodies(each))))
        for each in body
    )


def outline(kernel: tree.Kernel) -> None:
    has_calls = any(isinstance(each, tree.Call) for each in tree.walk(kernel.body))
    if cost(kernel.body) <= LONGEST and not has_calls:
        return
    positions: dict[str, Var] = {}

    def read_once(value: Expr) -> Expr:
        if isinstance(value, Op) and not value.args:
            return positions.setdefault(value.name, Var(value.type, value.name))
        return value

    for statement in tree.walk(kernel.body):
        tree.substitute(statement, read_once)
    _shorten(kernel, kernel.body)
    kernel.body[:0] = [tree.Assign(each, Op(each.type, name)) for name, each in positions.items()]


def _shorten(kernel: tree.Kernel, body: Body) -> None:
    for statement in body:
        for inner in tree.bodies(statement):
            _shorten(kernel, inner)
    before = cost(body)
    while before > LONGEST:
        body[:] = _in_calls(kernel, body)
        if before <= (before := cost(body)):
            return


def _in_calls(kernel: tree.Kernel, body: Body) -> Body:
    result: Body = []
    run: Body = []
    budget = LONGEST
    for statement in body:
        size, must_stay = cost([statement]), tree.holds_barrier(statement)
        if must_stay or size > budget:
            result += _call(kernel, run)
            run, budget = [], LONGEST
        (result if must_stay else run).append(statement)
        budget -= 0 if must_stay else size
    return result + _call(kernel, run)


def _call(kernel: tree.Kernel, run: Body) -> Body:
    """A jump out of `run` ends the function, and is taken up after the call."""
    labels = tree.exits(run)
    if cost(run) <= _COSTS[tree.Call] + _COSTS[tree.If] * len(labels) + len(labels):
        return run
    if not labels:
        return [tree.Call(run)]
    leaving_for, end = Var(INT32, "leaving_for"), kernel.new_label()

    def note(label: int) -> Statement:
        return tree.Assign(leaving_for, Const(INT32, label))

    def is_for(label: int) -> Expr:
        return Op(BOOL, "equal", (leaving_for, Const(INT32, label)))

    inside = tree.redirected(run, labels, lambda label: [note(label), tree.Leave(end)])
    jumps = [tree.If(is_for(label), [tree.Leave(label)]) for label in sorted(labels)]
    return [tree.Call([note(0), tree.Block(end, inside)]), *jumps]
