"""What a dialect adds to Python: its rules for numbers, and names that the compiler knows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from kerna import capi
from kerna._compiler.front.values import Value
from kerna._compiler.rules import Rules

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator

Handler: TypeAlias = Callable[..., Value]
"""Takes the translator and the values of a call's arguments, and gives the call's value."""

HANDLERS: dict[Any, Handler] = {}
"""For functions that Python and NumPy have, and by a name such as "numba.prange", for others."""


def handles(*functions: object) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(functions, handler))
        return handler

    return register


class Intrinsic:
    """A function that exists only inside kernels. As a decorator, makes one of a handler."""

    def __init__(self, handler: Handler, name: str | None = None) -> None:
        self.handler = handler
        self.__name__ = name or handler.__name__
        self.__doc__ = handler.__doc__

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise capi.KernaTypeError(f"{self.__name__} can be called only inside a kernel.")

    def __repr__(self) -> str:
        return f"<{self.__name__}, for use inside kernels>"


@dataclass(frozen=True, repr=False)
class Special:
    """A value that exists only inside kernels, such as a thread's index."""

    read: Callable[[Translator], Value]

    def __repr__(self) -> str:
        return "<a value that exists only inside kernels>"


@dataclass(frozen=True)
class Dialect:
    rules: Rules
    names: Mapping[str, object] = field(default_factory=dict)
    """Reserved names, which come before globals. Most are `Special` or `Intrinsic`."""
