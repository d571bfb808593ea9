"""What programs take from the modules inside Numba: classes to test for, errors and settings."""

from typing import Any

import kerna
from kerna.cuda import current_context as get_context
from kerna.cuda import device_array_like as from_array_like
from kerna.cuda import gpus, literal_unroll
from kerna.cuda._devices import Context, Device, Event, Stream
from kerna.cuda._jit import Kernel as CUDADispatcher
from kerna.cuda._memory import auto_device
from kerna.numba._host import carray, farray
from kerna.types import as_dtype, from_dtype

__all__ = [
    "DISABLE_JIT", "ENABLE_CUDASIM", "CUDADispatcher", "Context", "CudaAPIError",
    "CudaSupportError", "Device", "DeviceNDArray", "DeviceNDArrayBase", "Event",
    "NumbaDeprecationWarning", "NumbaError", "NumbaPendingDeprecationWarning",
    "NumbaPerformanceWarning", "NumbaWarning", "Stream", "TypingError", "as_dtype", "auto_device",
    "carray", "farray", "from_array_like", "from_dtype", "get_context", "gpus", "is_cuda_ndarray",
    "literal_unroll",
]  # fmt: skip

ENABLE_CUDASIM = DISABLE_JIT = False

DeviceNDArray = DeviceNDArrayBase = kerna.Array
NumbaError = CudaAPIError = kerna.Error
CudaSupportError = kerna.UnavailableError
TypingError = kerna.CompileError


class NumbaWarning(Warning):
    """Kerna gives none of these, but programs name them to silence them."""


class NumbaPerformanceWarning(NumbaWarning):
    pass


class NumbaDeprecationWarning(NumbaWarning):
    pass


class NumbaPendingDeprecationWarning(NumbaWarning):
    pass


def is_cuda_ndarray(obj: Any) -> bool:
    return isinstance(obj, kerna.Array)
