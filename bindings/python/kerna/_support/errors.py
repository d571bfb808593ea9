"""Errors that only Python can have, and checks of Python's own values."""

from collections.abc import Mapping
from typing import TypeVar

from kerna.capi import Error, FaultError, KernaValueError, StoppedError, UnsupportedError

_Code = TypeVar("_Code")


class SharingError(UnsupportedError, BufferError):
    """An array cannot be shared with another library in the way that was asked."""


def choose(what: str, name: object, codes: Mapping[str, _Code]) -> _Code:
    """The code of one of a few names."""
    if isinstance(name, str) and name in codes:
        return codes[name]
    raise KernaValueError(f"{what} is one of {', '.join(map(repr, codes))}, not {name!r}.")


def blame_argument(error: Error, argument: str) -> Error:
    """Says which argument `error` is about, unless its upload only waited for a failed kernel."""
    if not isinstance(error, (StoppedError, FaultError)):
        error.args = (f"{argument}: {error}",)
    return error


def type_name(value: object) -> str:
    kind = type(value)
    package = kind.__module__.partition(".")[0]
    return kind.__name__ if package == "builtins" else f"{package}.{kind.__name__}"


def counted(count: float, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
