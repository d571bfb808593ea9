"""Runs a NumPy function that has no device form, on copies of its arrays."""

from __future__ import annotations

import inspect
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from types import FrameType
from typing import Any

import numpy as np

from kerna import capi
from kerna._runtime.array import Array
from kerna._runtime.context import Context
from kerna._runtime.host_arrays import HostArray
from kerna._support.errors import choose
from kerna.numpy._operands import context_on, upload

_SWITCH = "KERNA_HOST_FALLBACK"


class HostFallbackWarning(UserWarning):
    """A function has no device form, so its arrays went to the host and back."""

    __module__ = "kerna.numpy"


def name_of(function: Any) -> str:
    """As in "numpy.linalg.solve" or "numpy.add.reduceat"."""
    if isinstance(owner := getattr(function, "__self__", None), np.ufunc):
        return f"{name_of(owner)}.{function.__name__}"
    module = getattr(function, "__module__", None)
    if module is None and getattr(np, function.__name__, None) is function:
        module = "numpy"
    return f"{module}.{function.__name__}" if module else str(function.__name__)


def _frames_to_caller() -> int:
    frame: FrameType | None = sys._getframe(1)
    count = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("kerna", "numpy"):
        frame, count = frame.f_back, count + 1
    return count


def announce(name: str, case: str = "") -> None:
    """Warns, or raises if the user has asked for that."""
    fact = f"{name} has no device form{f' ({case})' if case else ''}"
    if choose(_SWITCH, os.environ.get(_SWITCH) or "warn", {"warn": False, "error": True}):
        raise capi.UnsupportedError(
            f"{fact}, and {_SWITCH} is 'error'. To run it on the host, pass array.get()."
        )
    warnings.warn(
        f"{fact}, so it runs on the host. If that is meant, pass array.get().",
        HostFallbackWarning,
        stacklevel=_frames_to_caller(),
    )


class _RoundTrip:
    """The host's copies of one call's arrays."""

    def __init__(self) -> None:
        self._copies: dict[int, tuple[Array, HostArray, bytes]] = {}

    @property
    def context(self) -> Context | None:
        return next((array.context for array, _, _ in self._copies.values()), None)

    def down(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(self.down, value))
        if not isinstance(value, Array):
            return value
        if id(value) not in self._copies:
            host = value._values()
            host.flags.writeable = not value.is_read_only
            self._copies[id(value)] = value, host, host.tobytes()
        return self._copies[id(value)][1]

    def write_back(self) -> None:
        """No list could name all that NumPy and other libraries write to, so this compares."""
        for array, host, before in self._copies.values():
            if host.tobytes() != before:
                array.copy_from(host)

    def up(self, value: Any, context: Context, given: Sequence[Any]) -> Any:
        if isinstance(value, (list, tuple)):
            items = [self.up(each, context, given) for each in value]
            return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
        if type(value) is not np.ndarray or any(value is each for each in given):
            return value
        is_view = False
        for array, host, _ in self._copies.values():
            if value is host:
                return array
            is_view |= np.may_share_memory(value, host)
        if value.dtype.kind in "mMSU":
            return value  # A device could hold text and times, but not compute with them.
        try:
            result = upload(value, context)
        except capi.KernaTypeError:
            return value  # Such as objects.
        # A write to it would not reach the array that NumPy's view was of.
        return result.broadcast_to(result.shape) if is_view else result


def through_host(
    function: Callable[..., Any], args: Sequence[Any], options: Mapping[str, Any], case: str = ""
) -> Any:
    """Arrays that it changes are changed on the device, and those that it returns go there."""
    announce(name_of(function), case)
    options, trip = dict(options), _RoundTrip()
    device = options.pop("device", None)
    outs = options.get("out")
    given = [*args, *(outs if isinstance(outs, tuple) else [outs])]
    # Without its dispatch, which an array in some other container would bring back here.
    result = inspect.unwrap(function)(
        *map(trip.down, args), **{name: trip.down(value) for name, value in options.items()}
    )
    trip.write_back()
    return trip.up(result, (device is None and trip.context) or context_on(device), given)


class IndexedOnHost:
    """One of NumPy's functions that take their arguments in brackets, such as `mgrid`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getitem__(self, key: Any) -> Any:
        def index(key: Any) -> Any:
            return getattr(np, self._name)[key]

        index.__module__, index.__name__ = "numpy", self._name
        return through_host(index, [key], {})
