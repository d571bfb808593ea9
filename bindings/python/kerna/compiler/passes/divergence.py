"""Finds the branches and jumps on which the threads of a block may disagree."""

from collections import Counter

from kerna.compiler import tree
from kerna.compiler.targets import VARYING
from kerna.compiler.tree import Body, Expr, Op, Var
from kerna.compiler.types import POINTERS


class Divergence:
    """With `trusts_loads`, threads that read one address are taken to get one value."""

    def __init__(self, kernel: tree.Kernel, trusts_loads: bool) -> None:
        self.trusts_loads = trusts_loads
        self.varying: set[Var] = set()
        self.split_labels: set[int] = set()
        """The blocks that some threads leave while others stay."""
        self.split_barriers: set[tree.Barrier] = set()
        """The barriers that some threads may skip, other than by having ended."""
        self._assignments = Counter(
            getattr(statement, "target", None) for statement in tree.walk(kernel.body)
        )
        found = -1
        while found != (found := len(self.varying) + len(self.split_labels)):
            self._visit(kernel.body, 0, {tree.KERNEL_END: 0})

    def varies(self, *expressions: Expr) -> bool:
        return any(
            part in self.varying or (isinstance(part, Op) and part.name in VARYING)
            for part in tree.parts(*expressions)
        )

    def _visit(self, body: Body, splits: int, splits_at: dict[int, int]) -> None:
        """`splits` counts the enclosing branches and blocks in which threads have parted."""
        for statement in body:
            match statement:
                case tree.If():
                    inner = splits + self.varies(statement.condition)
                    self._visit(statement.then, inner, splits_at)
                    self._visit(statement.otherwise, inner, splits_at)
                case tree.Loop():
                    self._visit(statement.body, splits, splits_at)
                case tree.Block(label):
                    inner = splits + (label in self.split_labels)
                    self._visit(statement.body, inner, splits_at | {label: splits})
                case tree.Leave(label) if splits > splits_at[label]:
                    self.split_labels.add(label)
                case tree.Barrier() if splits:
                    self.split_barriers.add(statement)
                case tree.Assign(target) | tree.Load(target) | tree.Effect(Var() as target):
                    # Which of its assignments a thread last ran may differ too.
                    is_chosen = splits > 0 and self._assignments[target] > 1
                    if is_chosen or self._gives_varying(statement):
                        self.varying.add(target)

    def _gives_varying(self, statement: tree.Assign | tree.Load | tree.Effect) -> bool:
        if isinstance(statement, tree.Assign):
            return self.varies(statement.value)
        if isinstance(statement, tree.Effect) or not self.trusts_loads:
            return True
        return statement.address.type is POINTERS["local"] or self.varies(statement.address)
