"""Cooperative groups: `cuda.cg.this_grid().sync()`."""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING

from kerna._compiler import tree
from kerna._compiler.front.dialect import Intrinsic
from kerna._compiler.front.values import NONE, Static, Value

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator

__all__ = ["this_grid"]


def _sync(t: Translator) -> Value:
    """Waits for every thread of the grid, all of whose blocks must fit on the device at once."""
    t.build.require("grid_sync")
    t.build.emit(tree.Effect(None, "grid_sync"))
    return NONE


_GRID = Static(SimpleNamespace(sync=Intrinsic(_sync, "sync")))


@Intrinsic
def this_grid(t: Translator) -> Value:
    """The group of all the launch's threads."""
    return _GRID
