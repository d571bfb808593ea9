"""The exceptions that a wait raises for a kernel: a `StoppedError` that is the kernel's own too."""

from __future__ import annotations

import functools
import itertools
from typing import Any

from kerna import capi

_codes = itertools.count(1)


@functools.cache
def code_of(kind: type) -> int:
    """The number that stands for this class in the library's table of a kernel's failures."""
    code = next(_codes)
    capi._failure_makers[code] = functools.partial(stopped_by, kind)
    return code


def stopped_by(kind: type, message: str) -> Any:
    # The class's own constructor may want other arguments than a message.
    both = _class_for(kind)
    built_in = next(each for each in kind.__mro__ if each.__module__ == "builtins")
    exception: Any = built_in.__new__(both)  # type: ignore[call-overload]
    exception.args = (message,)
    exception.status, exception.driver_code = capi.KERNA_ERROR_STOPPED, 0
    return exception


@functools.cache
def _class_for(kind: type) -> type:
    if issubclass(kind, capi.StoppedError):
        return kind
    members = {
        "__module__": kind.__module__,
        "__qualname__": kind.__qualname__,
        "__str__": BaseException.__str__,  # KeyError's would put the traceback on one line.
        "__reduce__": lambda self: (stopped_by, (kind, *self.args), vars(self)),
    }
    bases = (
        (capi.StoppedError,) if issubclass(capi.StoppedError, kind) else (kind, capi.StoppedError)
    )
    return type(kind.__name__, bases, members)
