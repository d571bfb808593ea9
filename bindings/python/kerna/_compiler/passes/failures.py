"""Turns each `Check` and `Fail` into code that fills in the launch's `kerna_report`.

Between two barriers, all failures jump to one copy of that code, so that each costs little more
than its test.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from kerna import capi
from kerna._compiler import tree
from kerna._compiler.tree import Body, Const, Expr, Op, Statement, Var
from kerna._compiler.types import BOOL, INT32, INT64, POINTERS, REPORTER, UINT32, UINT64


def can_fail(body: Body) -> bool:
    return any(isinstance(each, (tree.Check, tree.Fail)) for each in tree.walk(body))


def end_failed_threads(kernel: tree.Kernel) -> None:
    def rewrite(body: Body) -> Body:
        result: Body = []
        for holds_barrier, run in itertools.groupby(body, tree.holds_barrier):
            if not holds_barrier:
                result += _reporting(kernel, list(run), tree.Leave(tree.KERNEL_END))
                continue
            for statement in run:
                for inner in tree.bodies(statement):
                    inner[:] = rewrite(inner)
                result.append(statement)
        return result

    kernel.body = rewrite(kernel.body)


def bypass_after_failure(kernel: tree.Kernel) -> bool:
    """For a kernel whose threads all reach every barrier unless a check fails. False if it cannot.

    Were a failed thread to end, every loop with a barrier would need a vote on each pass. But the
    exits of those loops depend on no memory. So the thread can go on counting their passes, and
    bypass all else.
    """
    steering = _steering(kernel.body)
    if steering is None:
        return False
    is_sound = Var(BOOL, "is_sound")

    def rewrite(body: Body) -> Body:
        result: Body = []
        for is_kept, run in itertools.groupby(body, lambda x: x in steering):
            if not is_kept:
                stop = tree.Assign(is_sound, Const(BOOL, False))
                result.append(tree.If(is_sound, _reporting(kernel, list(run), stop)))
                continue
            for statement in run:
                if isinstance(statement, tree.Barrier) and statement.vote is not None:
                    statement.vote = Op(BOOL, "logical_and", (is_sound, statement.vote))
                elif tree.holds_barrier(statement):
                    for inner in tree.bodies(statement):
                        inner[:] = rewrite(inner)
                result.append(statement)
        return result

    kernel.body = [tree.Assign(is_sound, Const(BOOL, True)), *rewrite(kernel.body)]
    return True


def _around_barriers(body: Body) -> Iterator[Statement]:
    """The barriers, what encloses them, and the statements beside either."""
    for statement in body:
        yield statement
        if tree.holds_barrier(statement):
            for inner in tree.bodies(statement):
                yield from _around_barriers(inner)


def _steering(body: Body) -> set[Statement] | None:
    """What takes a thread from barrier to barrier, if that is all arithmetic."""
    statements = list(_around_barriers(body))
    steering = set(filter(tree.holds_barrier, statements))
    setters: defaultdict[Var, list[Statement]] = defaultdict(list)
    pending = []
    for statement in (each for each in statements if each not in steering):
        for target in tree.targets([statement]):
            setters[target].append(statement)
        if tree.exits([statement]) - {tree.KERNEL_END}:
            pending.append(statement)
    if len(pending) != sum(isinstance(each, tree.Loop) for each in steering):
        return None  # Only a failure can end one of the loops.
    while pending:
        steering.add(statement := pending.pop())
        for each in tree.walk([statement]):
            if isinstance(each, (tree.Load, tree.Store, tree.Effect, tree.Print, tree.Check)):
                return None
            for variable in tree.variables(*tree.operands(each)):
                pending += setters.pop(variable, ())
    return steering


def _reporting(kernel: tree.Kernel, run: Body, stop: Statement) -> Body:
    """`run`, which has no barrier, where a thread that fails reports that and comes to `stop`."""
    if not can_fail(run):
        return run
    failed, passed = kernel.new_label(), kernel.new_label()
    number, values = Var(UINT32, "failure"), (Var(INT64, "bad_index"), Var(INT64, "extent"))

    def fail(failure: tree.Failure, *details: Expr) -> Body:
        known = kernel.failures.setdefault(failure, len(kernel.failures) + 1)
        notes = map(tree.Assign, (number, *values), (Const(UINT32, known), *details))
        return [*notes, tree.Leave(failed)]

    def rewrite(body: Body) -> Body:
        result: Body = []
        for statement in body:
            match statement:
                case tree.Fail(failure):
                    return result + fail(failure, Const(INT64, 0), Const(INT64, 0))
                case tree.Check(position, extent, index, failure):
                    unsigned = tuple(Op(UINT64, "cast", (each,)) for each in (position, extent))
                    is_outside = Op(BOOL, "greater_equal", unsigned)
                    result.append(tree.If(is_outside, fail(failure, index, extent)))
                case _:
                    for inner in tree.bodies(statement):
                        inner[:] = rewrite(inner)
                    result.append(statement)
        return result

    attempt = tree.Block(failed, [*rewrite(run), tree.Leave(passed)])
    return [tree.Block(passed, [attempt, *_report(kernel, number, values), stop])]


def _report(kernel: tree.Kernel, number: Var, values: tuple[Var, ...]) -> Body:
    if kernel.results:
        kernel.report = kernel.report or Var(REPORTER, "report")
        return [tree.Effect(None, "fail", (kernel.report, number, *values))]
    report = kernel.report = kernel.report or Var(POINTERS["global"], "report")

    def store(field: str, *words: Expr) -> Iterator[Statement]:
        start = getattr(capi.kerna_report, field).offset
        for at, word in enumerate(words):
            offset = Const(INT64, start + at * word.type.size)
            yield tree.Store(Op(report.type, "advance", (report, offset)), word)

    was_claimed, zero = Var(UINT32, "was_claimed"), Const(UINT32, 0)
    fill: Body = [
        *store("thread", *(Op(INT32, f"thread_{axis}") for axis in "xyz")),
        *store("block", *(Op(INT32, f"block_{axis}") for axis in "xyz")),
        *store("values", *values),
        tree.Effect(None, "fence_report"),
        *store("failure", number),
    ]
    return [
        tree.Effect(was_claimed, "atomic_cas", (report, zero, Const(UINT32, 1))),
        tree.If(Op(BOOL, "equal", (was_claimed, zero)), fill),
    ]
