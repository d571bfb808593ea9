"""Places barriers so that a block uses its memory as if its threads ran in step.

One goes wherever an access may meet another thread's earlier one, and either is a write.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from kerna._compiler import tree
from kerna._compiler.builder import const
from kerna._compiler.errors import KernelError
from kerna._compiler.front import values
from kerna._compiler.passes.barriers import keep_threads_together, may_miss_barrier
from kerna._compiler.passes.dead_code import remove_unused
from kerna._compiler.passes.divergence import Divergence
from kerna._compiler.tree import Body, Expr, Var
from kerna._compiler.types import BOOL, Pointer
from kerna.urutu._memory import Fill


class _Accesses(NamedTuple):
    """Memories, by their pointers."""

    read: frozenset[Var] = frozenset()
    written: frozenset[Var] = frozenset()

    def __or__(self, other: _Accesses) -> _Accesses:
        return _Accesses(self.read | other.read, self.written | other.written)

    def conflict_with(self, later: _Accesses) -> bool:
        return bool(self.written & (later.read | later.written) or self.read & later.written)


def place_barriers(kernel: tree.Kernel, fills: Sequence[Fill], global_: Collection[Var]) -> None:
    """`global_` has the pointers of the __global arrays, which are ordered as shared ones are."""
    divergence = Divergence(kernel, trusts_loads=True)
    for fill in fills:
        if divergence.varies(*values.numbers_in(fill.source)):
            raise KernelError(
                "a block has one copy of a __shared array, but this slice differs between its "
                "threads; for an array of a thread's own, use __register.",
                fill.place,
            )
    remove_unused(kernel)
    shared = [buffer.pointer for buffer in kernel.buffers if buffer.space == "shared"]
    _Placer(kernel, [*shared, *global_], fills).visit(kernel.body, _Accesses())
    if may_miss_barrier(kernel) or (fills and _may_miss_fill(kernel, fills)):
        _count_attendance(kernel, fills)
        keep_threads_together(kernel)


def _replace(kernel: tree.Kernel, changes: dict[tree.Statement, tree.Statement]) -> None:
    for body in [kernel.body, *(b for each in tree.walk(kernel.body) for b in tree.bodies(each))]:
        body[:] = [changes.get(statement, statement) for statement in body]


def _count_attendance(kernel: tree.Kernel, fills: Sequence[Fill]) -> None:
    present = const(True, BOOL)
    _replace(
        kernel, {f.attendance: tree.Barrier(f.place, f.attendance.target, present) for f in fills}
    )


def _may_miss_fill(kernel: tree.Kernel, fills: Sequence[Fill]) -> bool:
    """A thread may miss a fill exactly if it could miss a barrier there."""
    trials: dict[tree.Statement, tree.Statement] = {f.attendance: tree.Barrier() for f in fills}
    _replace(kernel, trials)
    may_miss = may_miss_barrier(kernel)
    _replace(kernel, {trial: attendance for attendance, trial in trials.items()})
    return may_miss


class _Placer:
    def __init__(
        self, kernel: tree.Kernel, memories: Collection[Var], fills: Sequence[Fill]
    ) -> None:
        self.copies = {fill.copy for fill in fills}
        self.origins: defaultdict[Var, list[Expr]] = defaultdict(list)
        for statement in tree.walk(kernel.body):
            if isinstance(statement, tree.Assign):
                self.origins[statement.target].append(statement.value)
        # Any thread may be the one that copies an element, so a fill's source is ordered too.
        sources = (self.pointers_behind(fill.source.pointer) for fill in fills)
        self.memories = frozenset(memories).union(*sources)
        self.at_end_of: defaultdict[int, _Accesses] = defaultdict(_Accesses)

    def pointers_behind(self, address: Expr) -> set[Var]:
        found, pending = set(), [address]
        while pending:
            for variable in tree.variables(pending.pop()):
                if isinstance(variable.type, Pointer) and variable not in found:
                    found.add(variable)
                    pending += self.origins[variable]
        return found

    def reached_by(self, address: Expr) -> frozenset[Var]:
        return self.memories & self.pointers_behind(address)

    def accesses(self, statement: tree.Statement) -> _Accesses:
        found = _Accesses()
        for each in tree.walk([statement]):
            match each:
                case tree.Load(_, address):
                    found |= _Accesses(read=self.reached_by(address))
                case tree.Store(address) | tree.Effect(_, _, (address, *_)):
                    found |= _Accesses(written=self.reached_by(address))
        return found

    def visit(self, body: Body, pending: _Accesses) -> _Accesses:
        """`pending` is what any thread may have done since the last barrier."""
        placed: Body = []
        for statement in body:
            own = self.accesses(statement)
            # Before a whole loop or branch, a barrier runs less often than inside it.
            if pending.conflict_with(own):
                placed.append(tree.Barrier())
                pending = _Accesses()
            placed.append(statement)
            match statement:
                case tree.Barrier():
                    pending = _Accesses()
                case tree.Leave(label):
                    # Other threads may go on from here, so `pending` stays too.
                    self.at_end_of[label] |= pending
                case tree.If(_, then, otherwise):
                    pending |= self.visit(then, pending)
                    pending |= self.visit(otherwise, pending)
                case tree.Loop(inner):
                    while pending != (pending := pending | self.visit(inner, pending)):
                        pass
                case tree.Block(label, inner) if statement not in self.copies:
                    pending = self.visit(inner, pending) | self.at_end_of[label]
                case _:
                    pending |= own
        body[:] = placed
        return pending
