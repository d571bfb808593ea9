"""What Kerna's decorators have in common: their results pickle as the call that made them."""

from __future__ import annotations

from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from kerna._compiler.front.source import source_lines
from kerna._runtime import pickling

if TYPE_CHECKING:
    from kerna._runtime.pickling import Reduced


class Recipe(NamedTuple):
    """`decorator(*arguments, **options)(function)`, or with neither, `decorator(function)`."""

    decorator: str
    function: Any
    lines: list[str]
    """Those of the function's file, which may be edited later."""
    arguments: tuple[object, ...]
    options: dict[str, object]


class Decorated:
    _recipe: Recipe

    def _made_by(self, decorator: str, function: Any, /, *arguments: Any, **options: Any) -> None:
        """Pickles hold the decorator's full public name and those of its options, for good."""
        lines = source_lines(function) if isinstance(function, FunctionType) else []
        self._recipe = Recipe(decorator, function, lines, arguments, options)

    def __reduce__(self) -> Reduced:
        return pickling.reduce(self)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self
