"""Checked GPU kernel launches on CUDA and OpenCL.

    ctx = kerna.device().create_context()
    a = ctx.to_device(host)
    c = ctx.empty_like(a)
    ctx.load("vadd.ptx")["vadd"][len(a), 1](a, a, c)
    c.to_host()

Importing this starts no driver.
"""

from kerna import _library, blas, capi
from kerna._arguments import In, InOut, Out, local, unchecked
from kerna._array import Array
from kerna._context import Context
from kerna._device import (
    Device,
    MemoryInfo,
    check_backend,
    current_context,
    device,
    devices,
    empty_like,
    from_dlpack,
    zeros_like,
)
from kerna._errors import SharingError
from kerna._library import get_include, get_library, nvtx_range
from kerna._module import Function, Module, Parameter
from kerna._stream import Event, Graph, Stream
from kerna._texture import Texture
from kerna.capi import (
    CompileError,
    DriverError,
    Error,
    FaultError,
    FileError,
    ForkedError,
    HandleError,
    NotFoundError,
    OutOfMemoryError,
    StateError,
    UnavailableError,
    UnsupportedError,
)

__all__ = [
    "Array", "CompileError", "Context", "Device", "DriverError", "Error", "Event", "FaultError",
    "FileError", "ForkedError", "Function", "Graph", "HandleError", "In", "InOut", "MemoryInfo",
    "Module", "NotFoundError", "Out", "OutOfMemoryError", "Parameter", "SharingError",
    "StateError", "Stream", "Texture", "UnavailableError", "UnsupportedError", "blas", "capi",
    "check_backend", "current_context", "device", "devices", "empty_like", "from_dlpack",
    "get_include", "get_library", "local", "nvtx_range", "unchecked", "zeros_like",
]  # fmt: skip

__version__ = capi.kerna_version()

_library.add_cuda_wheels()
