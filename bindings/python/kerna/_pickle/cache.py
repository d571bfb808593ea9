"""Finds what was unpickled before, by the content of its pickle."""

from __future__ import annotations

import hashlib
import marshal
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

_Made = TypeVar("_Made")


def digest(plain: Any) -> str:
    """Equal for equal data. Unlike pickle, marshal's version 2 does not note what is shared."""
    return hashlib.sha256(marshal.dumps(plain, 2)).hexdigest()


class LruCache(Generic[_Made]):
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
