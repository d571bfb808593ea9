"""Memory that another process opens, by Numba's names. An array's `get_ipc_handle` is simpler."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

import kerna
from kerna import capi
from kerna._runtime.device_ndarray import MemoryPointer


def _open(handle: Any, shape: Any, dtype: Any, strides: Any, offset: int) -> kerna.Array:
    memory = kerna.current_context().from_ipc_handle(bytes(handle))[offset:]
    extents, itemsize = np.broadcast_shapes(shape), np.dtype(dtype).itemsize
    if strides is None:
        return memory[: math.prod(extents) * itemsize].view(dtype).reshape(extents)  # type: ignore[no-any-return]
    return memory[: len(memory) // itemsize * itemsize].view(dtype)._restrided(extents, strides)  # type: ignore[no-any-return]


class IpcHandle:
    """Can be pickled. `handle.reserved` is the bytes that `open_ipc_array` takes."""

    base = None

    def __init__(self, memory: MemoryPointer) -> None:
        if not (array := memory.owner).is_contiguous:
            raise capi.KernaValueError(
                "this memory has gaps; use the array's own get_ipc_handle()."
            )
        flat = array.reshape(-1, order=array.order).view(np.uint8)
        self.handle, self.size = SimpleNamespace(reserved=flat.ipc_handle()), memory.size

    def open_array(self, context: Any, shape: Any, dtype: Any, strides: Any = None) -> kerna.Array:
        return _open(self.handle.reserved, shape, dtype, strides, 0)

    def close(self) -> None:
        """The memory stays mapped while an array over it is in use."""


@contextlib.contextmanager
def open_ipc_array(
    handle: Any, shape: Any, dtype: Any, strides: Any = None, offset: int = 0
) -> Iterator[kerna.Array]:
    yield _open(handle, shape, dtype, strides, offset)
