"""Rewrites a kernel that has many barriers as a state machine with one.

PoCL's time to cut a kernel at its barriers grows faster than the square of their number, and
triples with each loop that holds one. Code with a barrier cannot be moved to a function of its own.
So the code between barriers becomes numbered steps, and one loop runs a step and then waits. Each
step names the next. A block's threads agree on that, since by now they all reach every barrier.
"""

from collections import defaultdict

from kerna._compiler import tree
from kerna._compiler.tree import Body, Const, Expr, Op, Var
from kerna._compiler.types import BOOL, INT32, Scalar

MOST_BARRIERS = 32
_MOST_LOOPS = 3


def merge_barriers(kernel: tree.Kernel) -> None:
    barriers = [each for each in tree.walk(kernel.body) if isinstance(each, tree.Barrier)]
    holders = filter(tree.holds_barrier, tree.walk(kernel.body))
    loops: Body = [each for each in holders if isinstance(each, tree.Loop)]
    # PoCL 7 gives wrong results for some loops in which idle threads vote, but not for this one.
    votes_in_loop = any(getattr(each, "vote", None) for each in tree.walk(loops))
    if len(barriers) <= MOST_BARRIERS and len(loops) <= _MOST_LOOPS and not votes_in_loop:
        return
    # After the last barrier, threads may end apart.
    end = 1 + max(at for at, each in enumerate(kernel.body) if tree.holds_barrier(each))
    machine, rest = _Machine(kernel), kernel.body[end:]
    machine.add(kernel.body[:end])
    machine.steps[-1].append(machine.go_to(len(machine.steps)))
    kept = machine.share_variables(set(tree.occurrences(rest)))

    has_votes = any(each.vote is not None for each in barriers)
    is_done = Op(BOOL, "equal", (machine.step, Const(INT32, len(machine.steps))))
    done = kernel.new_label()
    each_pass: Body = [
        tree.Assign(machine.vote, Const(BOOL, False)),
        tree.Call(machine.choose(0, len(machine.steps))),
        tree.Barrier(None, machine.count, machine.vote) if has_votes else tree.Barrier(),
        tree.If(is_done, [tree.Leave(done)]),
    ]
    start = [tree.Assign(x, Const(x.type, 0)) for x in (machine.step, machine.count, *kept)]
    kernel.body = [*start, tree.Block(done, [tree.Loop(each_pass)]), *rest]


class _Machine:
    def __init__(self, kernel: tree.Kernel) -> None:
        self.kernel = kernel
        self.step, self.vote, self.count = (
            Var(INT32, "step"),
            Var(BOOL, "vote"),
            Var(INT32, "count"),
        )
        self.steps: list[Body] = [[]]
        self.step_after: dict[int, int] = {}
        """By the label of each block that holds a barrier."""
        self.loop_ends: dict[int, int] = {}
        """The step after each loop that does, by its first step."""

    def go_to(self, step: int) -> tree.Statement:
        return tree.Assign(self.step, Const(INT32, step))

    def _begin_step(self, successor: int | None = None) -> int:
        """Ends the present step, after which comes the new one unless another is named."""
        self.steps[-1].append(self.go_to(len(self.steps) if successor is None else successor))
        self.steps.append([])
        return len(self.steps) - 1

    def add(self, body: Body) -> None:
        for statement in body:
            match statement:
                case tree.Barrier(_, Var() as target, vote) if vote is not None:
                    self.steps[-1].append(tree.Assign(self.vote, vote))
                    self._begin_step()
                    self.steps[-1].append(tree.Assign(target, self.count))
                case tree.Barrier():
                    self._begin_step()
                case tree.Block(label, inner) if tree.holds_barrier(statement):
                    self.add(inner)
                    self.step_after[label] = self._begin_step()
                case tree.Loop(inner) if tree.holds_barrier(statement):
                    first = self._begin_step()
                    self.add(inner)
                    self.loop_ends[first] = self._begin_step(first)
                case _:
                    assert not tree.holds_barrier(statement)
                    self.steps[-1].append(statement)

    def share_variables(self, used_later: set[Var]) -> list[Var]:
        """Gives the variables that last from step to step.

        Each costs every step a copy, so those whose steps do not overlap become one.
        """
        own = {self.step, self.vote, self.count}
        assigned = {each for step in self.steps for each in tree.targets(step)}
        spans: dict[Var, range] = {}
        for at, step in enumerate(self.steps):
            for variable in tree.occurrences(step):
                if variable in assigned and variable not in own:
                    spans[variable] = range(
                        spans[variable].start if variable in spans else at, at + 1
                    )
        slots: defaultdict[Scalar, dict[Var, int]] = defaultdict(dict)  # And when each is free.
        renamed: dict[Expr, Expr] = {}
        for variable, span in spans.items():
            if len(span) == 1 or variable in used_later:
                continue
            # What enters a loop must last through all its passes.
            stop = max(span.stop, *(self.loop_ends.get(at, 0) for at in span[1:]))
            of_type = slots[variable.type]
            slot = next((x for x, free in of_type.items() if free <= span.start), variable)
            of_type[slot], renamed[variable] = stop, slot
        for step in self.steps:
            for statement in tree.walk(step):
                tree.substitute(statement, lambda value: renamed.get(value, value))
        later = [each for each in spans if each in used_later]
        return [*later, *(slot for of_type in slots.values() for slot in of_type)]

    def choose(self, start: int, stop: int) -> Body:
        """Runs the one of these steps that is due."""
        if stop - start > 1:
            middle = (start + stop) // 2
            is_earlier = Op(BOOL, "less", (self.step, Const(INT32, middle)))
            return [tree.If(is_earlier, self.choose(start, middle), self.choose(middle, stop))]
        end = self.kernel.new_label()
        body = tree.redirected(
            self.steps[start],
            self.step_after,
            lambda label: [self.go_to(self.step_after[label]), tree.Leave(end)],
        )
        return [tree.Block(end, body)]
