"""Reads Urutu's own statements, and rewrites the function as one that the compiler knows."""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple, NoReturn

from kerna._compiler.errors import KernelError, Place
from kerna._compiler.front.source import Definition, assigned_names
from kerna._jit.tracer.bytecode import summary

POSITIONS = ("tx", "ty", "tz", "bx", "by", "bz")
SIZES = ("Tx", "Ty", "Tz", "Bx", "By", "Bz")
RESERVED = frozenset(POSITIONS + SIZES)
QUALIFIERS = {f"__{space}": space for space in ("shared", "global", "register", "constant")}


def is_thread_level(code: CodeType) -> bool:
    names = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    names |= {each.name for each in summary(code).reads}
    return not names.isdisjoint(RESERVED | QUALIFIERS.keys())


class Snapshot(NamedTuple):
    """A __global or __constant array, which is a view of a hidden copy of an argument."""

    name: str
    source: str


class Declaration(NamedTuple):
    space: str
    place: Place


class Syntax(ast.NodeTransformer):
    def __init__(self, original: Definition) -> None:
        self._original = original
        node = copy.deepcopy(original.node)
        if isinstance(node, ast.Lambda):
            self._refuse(node, "a thread-level function must be written with def.")
        if node.args.vararg or node.args.kwarg or node.args.kwonlyargs:
            self._refuse(node, "a thread-level function takes only plain parameters.")
        self.parameters = [arg.arg for arg in node.args.posonlyargs + node.args.args]
        self.declared: dict[str, Declaration] = {}
        self.snapshots: list[Snapshot] = []
        """Their arrays follow the function's own parameters."""
        self.results: list[str] = []
        self._sizes: list[tuple[ast.Assign, CodeType]] = []
        self._locals = assigned_names(*node.body).keys() - set(SIZES)
        self._top = node.body = [each for each in node.body if not self._take(each)]
        self._check_names(node)
        self.used = {each.id for each in _names(node)}
        self._read = {each.id for each in _names(node) if isinstance(each.ctx, ast.Load)}
        self._read |= {
            name
            for each in ast.walk(node)
            if isinstance(each, ast.AugAssign)
            for name in assigned_names(each.target)
        }
        self._set: set[str] = set()
        node.body = [self.visit(each) for each in node.body]
        node.args.args += [ast.arg(f"{each.name} copy") for each in self.snapshots]
        self.definition = Definition(original.function, ast.fix_missing_locations(node))

    @property
    def sets_sizes(self) -> bool:
        return bool(self._sizes)

    @property
    def unshared(self) -> list[str]:
        """The parameters whose memory no other may write."""
        constants = [name for name in self.parameters if self._space(name) == "constant"]
        return [*constants, *(f"{each.name} copy" for each in self.snapshots)]

    def sizes(self, arguments: dict[str, Any]) -> list[Any]:
        """The values of `SIZES` that the body sets, computed on the host."""
        names = dict.fromkeys(SIZES, 1) | arguments
        function = self._original.function
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            if any(name in code.co_names for _, code in self._sizes):
                names[name] = cell.cell_contents
        for _, code in self._sizes:
            exec(code, function.__globals__, names)
        return [names[name] for name in SIZES]

    def _place(self, node: ast.stmt | ast.expr | ast.arg) -> Place:
        return self._original.place._replace(line=node.lineno)

    def _refuse(self, node: ast.stmt | ast.expr | ast.arg, reason: str) -> NoReturn:
        raise KernelError(reason, self._place(node))

    def _take(self, node: ast.stmt) -> bool:
        """Whether this declares memory or sets sizes."""
        match node:
            case ast.Expr(ast.Tuple([first, *rest])):
                return self._declare(first, rest)
            case ast.Expr(first):
                return self._declare(first, [])
            case ast.Assign(targets, value):
                names = assigned_names(*targets).keys()
                if not names or not names <= set(SIZES):
                    return False
                for name in _names(value):
                    if name.id in self._locals or name.id in POSITIONS:
                        self._refuse(
                            node,
                            f"sizes are computed before the kernel starts, so they can use "
                            f"arguments, globals and earlier sizes, but not '{name.id}'.",
                        )
                file = self._original.place.file
                self._sizes.append((node, compile(ast.Module([node], []), file, "exec")))
                return True
        return False

    def _declare(self, first: ast.expr, rest: list[ast.expr]) -> bool:
        match first:
            case ast.Compare(ast.Name(word), [ast.Is()], [name]) if word in QUALIFIERS:
                space = QUALIFIERS[word]
            case _:
                return False
        for each in (name, *rest):
            if not isinstance(each, ast.Name) or each.id in RESERVED:
                self._refuse(first, f"{word} declares variables of your own: `{word} is x, y`.")
            if each.id in self.declared:
                self._refuse(first, f"'{each.id}' is already __{self.declared[each.id].space}.")
            if each.id in self.parameters and space in ("shared", "register"):
                self._refuse(
                    first,
                    f"an argument cannot be {word}; declare another name, and fill that from it.",
                )
            self.declared[each.id] = Declaration(space, self._place(first))
        return True

    def _check_names(self, function: ast.FunctionDef) -> None:
        for node in ast.walk(function):
            match node:
                case ast.Name(word) if word in QUALIFIERS:
                    self._refuse(node, f"`{word} is x, y` must stand alone, outside any block.")
                case ast.Name(name, ast.Store()) | ast.arg(name) if name in RESERVED:
                    hint = " Set sizes in a statement of their own, outside any block."
                    self._refuse(node, f"'{name}' is reserved.{hint if name in SIZES else ''}")

    # Rewriting

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        return node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        if node.value is None:
            return node
        items = node.value.elts if isinstance(node.value, (ast.Tuple, ast.List)) else [node.value]
        names = [each.id if isinstance(each, ast.Name) else "" for each in items]
        if not set(names) <= set(self.parameters):
            self._refuse(node, "return names the arguments that are results, and nothing else.")
        if rebound := [name for name in names if name in self._locals]:
            self._refuse(
                node,
                f"'{rebound[0]}' is a result, so the kernel cannot set the name itself; "
                f"set its elements, as in {rebound[0]}[tx] = ...",
            )
        if self.results and names != self.results:
            self._refuse(
                node, f"every return must name the same results: {', '.join(self.results)}."
            )
        self.results = names
        return ast.copy_location(ast.Return(None), node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        owner = node.value
        if isinstance(node.ctx, ast.Store) and isinstance(owner, ast.Name):  # noqa: SIM102
            if self._space(owner.id) == "constant":
                self._refuse(node, cannot_change(owner.id))
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        space = self._space(node.id)
        if isinstance(node.ctx, ast.Store) and space not in (None, "register"):
            reason = (
                f"'{node.id}' is __{space}, so only `{node.id} = array[start:stop]` can set it."
            )
            self._refuse(node, cannot_change(node.id) if space == "constant" else reason)
        if space and node.id not in self._locals and node.id not in self.parameters:
            self._refuse(node, f"nothing sizes and fills '{node.id}'; write {node.id} = a[0:100].")
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        target, value = node.targets[0], node.value
        if self._is_unused(node):
            return ast.copy_location(ast.Pass(), node)
        if len(node.targets) > 1 or not isinstance(target, ast.Name) or not self._space(target.id):
            return self.generic_visit(node)
        name, space = target.id, self.declared[target.id].space
        source, key = (
            (value.value, value.slice) if isinstance(value, ast.Subscript) else (value, None)
        )
        args: list[ast.expr] = [ast.Constant(name), source, key or ast.Constant(None)]
        if space in ("global", "constant"):
            if name in self._set or name in self.parameters or node not in self._top:
                self._refuse(node, f"'{name}' is __{space}, so it is set once, outside any block.")
            self._set.add(name)
            if isinstance(source, ast.Name) and source.id in self.parameters:
                if source.id in self._locals:
                    self._refuse(node, f"'{name}' must be filled from an argument as it was given.")
                self.snapshots.append(Snapshot(name, source.id))
                args.append(ast.Name(f"{name} copy", ast.Load()))
        node.value = ast.Call(ast.Name(f"fill {space}", ast.Load()), args, [])
        return node

    def _is_unused(self, node: ast.Assign) -> bool:
        """Such a variable may hold anything, even what no device can."""
        effects = (ast.Call, ast.NamedExpr, ast.Subscript, ast.Attribute)
        names = assigned_names(*node.targets).keys()
        return names.isdisjoint(self._read | self.declared.keys()) and not any(
            isinstance(each, effects) for each in ast.walk(node)
        )

    def _space(self, name: str) -> str | None:
        return self.declared[name].space if name in self.declared else None


def cannot_change(name: str) -> str:
    return f"'{name}' is __constant, so the kernel cannot change it."


def _names(node: ast.AST) -> Iterator[ast.Name]:
    return (each for each in ast.walk(node) if isinstance(each, ast.Name))
