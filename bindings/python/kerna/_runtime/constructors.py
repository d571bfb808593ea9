"""Public classes whose objects only Kerna makes, since their constructors take raw handles."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from kerna import capi

_Arguments = ParamSpec("_Arguments")
_Class = TypeVar("_Class", bound=type)
_Made = TypeVar("_Made")


def made_by(how: str) -> Callable[[_Class], _Class]:
    """Has a call of the class say `how` to get one. `make` and subclasses still construct it."""

    def decorate(kind: Any) -> Any:
        def refuse(self: Any, /, *arguments: Any, **keywords: Any) -> None:
            if type(self) is kind:
                raise capi.KernaTypeError(f"kerna.{kind.__name__} cannot be called; use {how}.")
            self._set_up(*arguments, **keywords)

        kind._set_up, kind.__init__ = kind.__init__, refuse
        return kind

    return decorate


def make(
    kind: Callable[_Arguments, _Made], /, *arguments: _Arguments.args, **keywords: _Arguments.kwargs
) -> _Made:
    """What calling the class would give, were that not refused."""
    untyped: Any = kind
    made: _Made = untyped.__new__(kind)
    untyped._set_up(made, *arguments, **keywords)
    return made
