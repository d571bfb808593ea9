"""Makes every thread of a block reach every barrier, as OpenCL demands.

CUDA lets a thread return while others go on to a barrier. Here such a thread stays, idle: it notes
the label that it is leaving for, skips the code between barriers, and wakes when it gets there. A
loop that holds a barrier runs until a vote finds no thread awake in it.
"""

import itertools
from collections import Counter

from kerna._compiler import tree
from kerna._compiler.errors import KernelError
from kerna._compiler.passes.divergence import Divergence
from kerna._compiler.passes.failures import bypass_after_failure, can_fail, end_failed_threads
from kerna._compiler.tree import Body, Const, Expr, Op, Statement, Var
from kerna._compiler.types import BOOL, INT32


def _barriers(body: Body) -> list[tree.Barrier]:
    return [statement for statement in tree.walk(body) if isinstance(statement, tree.Barrier)]


def make_barriers_uniform(kernel: tree.Kernel) -> None:
    """Also settles what a thread does once it has failed, if there are barriers."""
    if may_miss_barrier(kernel):
        _check(kernel.body, Divergence(kernel, trusts_loads=True), is_followed=False)
        keep_threads_together(kernel)
    elif _branches_round_barrier(kernel.body):
        # OpenCL allows this where all threads agree, but PoCL 5 crashes compiling it.
        keep_threads_together(kernel)
    elif _barriers(kernel.body) and can_fail(kernel.body) and not bypass_after_failure(kernel):
        keep_threads_together(kernel)


def wait_after_loops(body: Body) -> None:
    """After a loop that holds a barrier, PoCL 7 may send all threads down the first one's branch.

    A barrier at the loop's end prevents that.
    """
    for at, statement in reversed(list(enumerate(body))):
        if isinstance(statement, (tree.Block, tree.Loop)) and tree.holds_barrier(statement):
            wait_after_loops(statement.body)
            if isinstance(statement, tree.Block):
                body.insert(at + 1, tree.Barrier())


def _branches_round_barrier(body: Body) -> bool:
    """Whether anything but a loop's one exit decides if a barrier is reached."""
    holders = [index for index, statement in enumerate(body) if tree.holds_barrier(statement)]
    statements = list(tree.walk(body[: holders[-1] + 1])) if holders else []
    jumps = Counter(each.label for each in statements if isinstance(each, tree.Leave))
    for statement in statements:
        match statement:
            case tree.Block(label, [tree.Loop()]) if jumps[label] == 1:
                pass
            case tree.Block() | tree.If() if tree.holds_barrier(statement):
                return True
    return tree.KERNEL_END in jumps


def may_miss_barrier(kernel: tree.Kernel) -> bool:
    if not _barriers(kernel.body):
        return False
    possible = Divergence(kernel, trusts_loads=False)
    return bool(possible.split_barriers) or _ends_early(kernel.body, possible)


def keep_threads_together(kernel: tree.Kernel) -> None:
    """Where threads part, the block goes through both arms, one after the other."""
    end_failed_threads(kernel)
    kernel.body = _Idling(kernel).start()


def _ends_early(body: Body, divergence: Divergence) -> bool:
    """Whether some threads may end while others have a barrier ahead."""
    last = max(index for index, statement in enumerate(body) if tree.holds_barrier(statement))
    return tree.KERNEL_END in divergence.split_labels and any(
        isinstance(statement, tree.Leave) and statement.label == tree.KERNEL_END
        for statement in tree.walk(body[: last + 1])
    )


def _check(body: Body, divergence: Divergence, is_followed: bool) -> None:
    """Refuses a barrier that some threads wait at while others go to a different one."""
    for statement in reversed(body):
        if not (held := _barriers([statement])):
            continue
        if isinstance(statement, tree.If) and divergence.varies(statement.condition):
            branches = sorted(tree.bodies(statement), key=lambda each: len(_barriers(each)))
            others_end = branches[0] and _is_end(branches[0][-1])
            if _barriers(branches[0]) or (is_followed and not others_end):
                raise KernelError(
                    "this barrier is under a condition that differs between the threads of a "
                    "block, and the other threads go on to another barrier. OpenCL cannot run "
                    "that: move the barrier out of the branch.",
                    held[0].place,
                )
        for inner in tree.bodies(statement):
            _check(inner, divergence, is_followed or isinstance(statement, tree.Loop))
        is_followed = True


def _is_end(statement: Statement) -> bool:
    return isinstance(statement, tree.Leave) and statement.label == tree.KERNEL_END


class _Idling:
    def __init__(self, kernel: tree.Kernel) -> None:
        self.kernel = kernel
        self.leaving_for = Var(INT32, "leaving_for")
        self.is_awake = self._is_leaving_for(0)

    def start(self) -> Body:
        return [self._leave_for(0), *self._rewrite(self.kernel.body)]

    def _is_leaving_for(self, label: int) -> Expr:
        return Op(BOOL, "equal", (self.leaving_for, Const(INT32, label)))

    def _leave_for(self, label: int) -> Statement:
        return tree.Assign(self.leaving_for, Const(INT32, label))

    def _rewrite(self, body: Body) -> Body:
        result: Body = []
        for holds_barrier, run in itertools.groupby(body, tree.holds_barrier):
            if holds_barrier:
                for statement in run:
                    result += self._around_barrier(statement)
            else:
                result.append(self._guarded(list(run)))
        return result

    def _guarded(self, run: Body) -> Statement:
        end = self.kernel.new_label()
        inside = tree.redirected(
            run, tree.exits(run), lambda label: [self._leave_for(label), tree.Leave(end)]
        )
        return tree.If(self.is_awake, [tree.Block(end, inside)])

    def _around_barrier(self, statement: Statement) -> Body:
        match statement:
            case tree.Barrier(place, Var() as target, vote) if vote is not None:
                count, ballot = Var(INT32, "count"), Op(BOOL, "logical_and", (self.is_awake, vote))
                keep = tree.If(self.is_awake, [tree.Assign(target, count)])
                return [tree.Barrier(place, count, ballot), keep]
            case tree.Block(label, body):
                wake = tree.If(self._is_leaving_for(label), [self._leave_for(0)])
                return [*self._rewrite(body), wake]
            case tree.If(condition, then, otherwise):
                second, end = self.kernel.new_label(), self.kernel.new_label()
                skip = tree.If(condition, [], [tree.Leave(second)])
                first = tree.Block(second, [skip, *then, tree.Leave(end)])
                return self._around_barrier(tree.Block(end, [first, *otherwise]))
            case tree.Loop(body):
                count, end = Var(INT32, "awake"), self.kernel.new_label()
                vote_to_end: Body = [
                    tree.Barrier(None, count, self.is_awake),
                    tree.If(Op(BOOL, "equal", (count, Const(INT32, 0))), [tree.Leave(end)]),
                ]
                return [tree.Block(end, [tree.Loop(self._rewrite(body) + vote_to_end)])]
        return [statement]
