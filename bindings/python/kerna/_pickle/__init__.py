"""Kerna's pickles, each a call of `kerna.restore` on plain data. docs/pickles.md has the format.

Every later release must open what any release wrote. So a reader may learn new fields, but never
forgets an old one, and `VERSION` goes up with any change that an older reader would get wrong.
"""

from __future__ import annotations

import hashlib
import importlib
import marshal
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeAlias, TypeVar

from kerna import capi

VERSION = 1

Fields: TypeAlias = dict[str, Any]
Reduced: TypeAlias = tuple[Callable[..., Any], tuple[int, str, Fields]]
_Made = TypeVar("_Made")

_READERS = {
    "array": ("kerna._pickle.arrays", "read_array"),
    "device": ("kerna._pickle.modules", "read_device"),
    "function": ("kerna._pickle.modules", "read_function"),
    "kernel": ("kerna._pickle.reader", "read_kernel"),
    "module": ("kerna._pickle.modules", "read_module"),
}


def restore(version: int, kind: str, fields: Fields, /) -> Any:
    """Makes an object of what its pickle holds, on the current context. `pickle` calls this."""
    if isinstance(version, int) and version > VERSION:
        raise capi.UnsupportedError(
            f"this pickle has version {version} of Kerna's format, but Kerna "
            f"{capi.kerna_version()} reads only up to {VERSION}; upgrade Kerna here."
        )
    if version not in range(1, VERSION + 1) or kind not in _READERS:
        raise capi.KernaValueError(f"Kerna has no pickle of kind {kind!r} and version {version!r}.")
    module, reader = _READERS[kind]
    return getattr(importlib.import_module(module), reader)(fields)


restore.__module__ = "kerna"


def reduced(kind: str, fields: Fields) -> Reduced:
    return restore, (VERSION, kind, fields)


def digest(plain: Any) -> str:
    """Equal for equal data. Unlike pickle, marshal's version 2 does not note what is shared."""
    return hashlib.sha256(marshal.dumps(plain, 2)).hexdigest()


class Recent(Generic[_Made]):
    """What was unpickled lately. A worker drops each task's objects, and then gets them again."""

    _MOST = 128

    def __init__(self) -> None:
        self._made: OrderedDict[Hashable, _Made] = OrderedDict()
        self._lock = threading.RLock()

    def get(
        self,
        key: Hashable,
        make: Callable[[], _Made],
        is_usable: Callable[[_Made], bool] = lambda _: True,
    ) -> _Made:
        with self._lock:
            if key not in self._made or not is_usable(self._made[key]):
                self._made[key] = make()
            self._made.move_to_end(key)
            if len(self._made) > self._MOST:
                self._made.popitem(last=False)
            return self._made[key]
