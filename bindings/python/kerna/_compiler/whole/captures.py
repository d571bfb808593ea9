"""Notices when a name that a traced function reads is bound to something else."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

_UNBOUND = object()


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _contents(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return _UNBOUND


class Captures:
    """The globals and closure of a function, and of the plain functions that those hold."""

    def __init__(self, function: object) -> None:
        self._globals: list[tuple[dict[str, Any], str, object]] = []
        self._cells: list[tuple[CellType, object]] = []
        pending, seen = [function], set()
        while pending:
            found: Any = pending.pop()
            found = inspect.getattr_static(found, "__wrapped__", found)
            if type(found) is not FunctionType or found in seen:
                continue
            seen.add(found)
            scope = found.__globals__
            named = [
                (scope, name, scope[name]) for name in set(_names(found.__code__)) & scope.keys()
            ]
            cells = [(cell, _contents(cell)) for cell in found.__closure__ or ()]
            self._globals += named
            self._cells += cells
            pending += [each[-1] for each in named] + [each[-1] for each in cells]

    def are_unchanged(self) -> bool:
        for scope, name, value in self._globals:
            if scope.get(name, _UNBOUND) is not value:
                return False
        return not self._cells or all(_contents(cell) is value for cell, value in self._cells)
