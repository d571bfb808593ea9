"""Finds a Python function's syntax tree, and what its free names mean."""

from __future__ import annotations
import __future__

import ast
import builtins
import contextlib
import inspect
import linecache
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import cast

from kerna._compiler.errors import KernelError, Place, Refusal
from kerna._compiler.front.decompile import decompile

_TIMED_BY_IPYTHON = ("<timed exec>", "<timed eval>", "<magic-timeit>")


@dataclass(eq=False)
class Definition:
    function: FunctionType
    node: ast.FunctionDef | ast.Lambda
    frozen: dict[str, object] | None = None
    """If set, each free name keeps the value that it had when it was first looked up."""

    @property
    def place(self) -> Place:
        code = self.function.__code__
        return Place(code.co_filename, self.node.lineno, code.co_name)

    def lookup(self, name: str) -> object:
        """The value of a captured variable, a global or a builtin."""
        if self.frozen is None:
            return self._present_value(name)
        if name not in self.frozen:
            self.frozen[name] = self._present_value(name)
        return self.frozen[name]

    def _present_value(self, name: str) -> object:
        function = self.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if name in cells:
            try:
                return cells[name].cell_contents
            except ValueError:
                raise Refusal(f"the captured variable '{name}' has no value yet.") from None
        for names in (function.__globals__, vars(builtins)):
            if name in names:
                return names[name]
        raise Refusal(f"the name '{name}' is not defined.")


def source_lines(function: FunctionType) -> list[str]:
    """The lines of the function's file or notebook cell, as they are now; perhaps none."""
    file = function.__code__.co_filename
    linecache.checkcache(file)
    lines = linecache.getlines(file, function.__globals__)
    is_command = sys.argv[:1] == ["-c"] and function.__globals__.get("__name__") == "__main__"
    if not lines and file == "<string>" and is_command:
        return _split(sys.orig_argv[-len(sys.argv)])
    # Since 3.13.3, that of what was typed at the prompt is kept by its code, not by a file's name.
    if not lines and (typed := getattr(linecache, "_getlines_from_code", None)):
        lines = typed(function.__code__) if file != "<string>" else []
    if not lines and file in _TIMED_BY_IPYTHON:
        return _timed_lines(function.__code__)
    return lines


def _split(text: str) -> list[str]:
    return [f"{line}\n" for line in text.split("\n")]


def with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_nested(constant)


def _timed_lines(code: CodeType) -> list[str]:
    """IPython keeps no source under %time and %timeit, but while they run it is an argument."""
    is_running = False
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_filename == code.co_filename:
            is_running = any(each is code for each in with_nested(frame.f_code))
        elif frame.f_code.co_name in ("run_cell_magic", "run_line_magic"):
            given = frame.f_locals
            text = given["self"].transform_cell(given.get("cell") or given["line"])
            return _split(text) if is_running else []
    return []


def _is_same_code(first: object, second: object) -> bool:
    """Whether they do the same, wherever they stand."""
    if not (isinstance(first, CodeType) and isinstance(second, CodeType)):
        return first == second if isinstance(first, frozenset) else repr(first) == repr(second)
    parts = ("co_code", "co_names", "co_varnames", "co_cellvars", "co_freevars")
    return (
        all(getattr(first, part) == getattr(second, part) for part in parts)
        and len(first.co_consts) == len(second.co_consts)
        and all(map(_is_same_code, first.co_consts, second.co_consts))
    )


def _is_source_of(function: FunctionType, node: ast.stmt | ast.expr, lines: list[str]) -> bool:
    """The file may have been edited, or a program may have rewritten the tree and kept its name."""
    code = function.__code__
    if any("@pytest_ar" in each.co_names for each in with_nested(code)):
        return True  # pytest rewrites each assert, to the same effect.
    # What the function captures changes its bytecode, and so does which names its file imports.
    modules = [x for x in code.co_names if isinstance(function.__globals__.get(x), ModuleType)]
    outer = f"def outer({', '.join(code.co_freevars)}): pass"
    inner = node if isinstance(node, ast.stmt) else ast.copy_location(ast.Expr(node), node)

    def candidates() -> Iterator[ast.Module | str]:
        for imported in (modules, []):
            module = ast.parse("".join(f"import {each}\n" for each in imported) + outer)
            cast(ast.FunctionDef, module.body[-1]).body = [inner]
            yield module
        yield "".join(lines)

    flags = code.co_flags & __future__.annotations.compiler_flag
    for candidate in candidates():
        with contextlib.suppress(SyntaxError):
            again = compile(candidate, code.co_filename, "exec", flags, dont_inherit=True)
            found = (x for x in with_nested(again) if x.co_firstlineno == code.co_firstlineno)
            if any(_is_same_code(each, code) for each in found):
                return True
    return False


def _written(function: FunctionType, lines: list[str]) -> ast.FunctionDef | ast.Lambda | None:
    code = function.__code__
    try:
        node = _lambda(code, lines) if code.co_name == "<lambda>" else _function(code, lines)
    except SyntaxError:
        return None
    if isinstance(node, ast.AsyncFunctionDef):
        place = Place(code.co_filename, code.co_firstlineno, code.co_name)
        raise KernelError("a kernel cannot be an async function.", place)
    return node if node is not None and _is_source_of(function, node, lines) else None


def define(function: FunctionType, lines: list[str] | None = None) -> Definition:
    """From its source, or where Python has kept none that is true, from its bytecode."""
    node = _written(function, lines or source_lines(function))
    return Definition(function, node or decompile(function.__code__))


def define_as_written(function: FunctionType, lines: list[str] | None = None) -> Definition:
    """For those who need the very statements, or their text."""
    code, lines = function.__code__, lines or source_lines(function)
    if node := _written(function, lines):
        return Definition(function, node)
    place = Place(code.co_filename, code.co_firstlineno, code.co_name)
    if lines:
        raise KernelError(
            f"{code.co_name} has changed in its file since it was imported; import it again.", place
        )
    raise KernelError(
        f"Python has kept no source for {code.co_name}. Define it in a file, in IPython, in a "
        "notebook or at the prompt of Python 3.13 or later, rather than through exec() or standard "
        "input.",
        place,
    )


def _function(code: CodeType, lines: list[str]) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    """Parses the function alone, since its file may be long."""
    first = code.co_firstlineno - 1
    if first >= len(lines):
        return None
    margin = lines[first][: -len(lines[first].lstrip())]
    end = max(last or 0 for _, last, _, _ in code.co_positions())
    while end < len(lines) and _is_deeper(lines[end], margin):
        end += 1
    opening = "\n" * (first - 1) + "if 1:\n" if margin else "\n" * first
    try:
        module = ast.parse(opening + "".join(lines[first:end]))
    except SyntaxError:
        module = ast.parse("".join(lines))
    for node in ast.walk(module):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.name == code.co_name:
            start = min(each.lineno for each in (node, *node.decorator_list))
            if start == code.co_firstlineno:
                return node
    return None


def _is_deeper(line: str, margin: str) -> bool:
    text = line.lstrip()
    return not text or text.startswith("#") or len(line) - len(text) > len(margin)


def _lambda(code: CodeType, lines: list[str]) -> ast.Lambda | None:
    starts = [(line or 0, start or 0) for line, _, start, end in code.co_positions() if end]

    def holds_code(body: ast.expr) -> bool:
        first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return all(first <= start <= last for start in starts)

    found = [
        node
        for node in ast.walk(ast.parse("".join(lines)))
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno
    ]
    found = found if len(found) == 1 else [node for node in found if holds_code(node.body)]
    return found[-1] if found and (starts or len(found) == 1) else None


def assigned_names(*nodes: ast.AST) -> dict[str, None]:
    """The names that these bind in their own scope, as an ordered set."""
    names: dict[str, None] = {}
    pending = list(nodes[::-1])
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                names[node.id] = None
        elif isinstance(node, ast.FunctionDef):
            names[node.name] = None
        elif not isinstance(node, ast.Lambda):
            pending += ast.iter_child_nodes(node)
    return names
