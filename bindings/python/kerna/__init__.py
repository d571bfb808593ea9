"""Checked GPU kernel launches on CUDA and OpenCL.

    ctx = kerna.device().create_context()
    a = ctx.to_device(host)
    c = ctx.empty_like(a)
    ctx.load("vadd.ptx")["vadd"][len(a), 1](a, a, c)
    c.to_host()

Importing this starts no driver.
"""

import importlib
from typing import TYPE_CHECKING

from kerna import _library, blas, capi, types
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
    StoppedError,
    UnavailableError,
    UnsupportedError,
)
from kerna.types import (
    boolean,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    intp,
    uint8,
    uint16,
    uint32,
    uint64,
    void,
)  # fmt: skip

if TYPE_CHECKING:
    from kerna import cuda, urutu
    from kerna._fuse import fuse
    from kerna.cuda import vectorize

__all__ = [  # noqa: RUF022
    "Array", "CompileError", "Context", "Device", "DriverError", "Error", "Event", "FaultError",
    "FileError", "ForkedError", "Function", "Graph", "HandleError", "In", "InOut", "MemoryInfo",
    "Module", "NotFoundError", "Out", "OutOfMemoryError", "Parameter", "SharingError", "StateError",
    "StoppedError", "Stream", "Texture", "UnavailableError", "UnsupportedError", "blas", "capi",
    "check_backend", "current_context", "device", "devices", "empty_like", "from_dlpack", "fuse",
    "get_include", "get_library", "local", "nvtx_range", "unchecked", "zeros_like", "boolean",
    "complex64", "complex128", "cuda", "float16", "float32", "float64", "int8", "int16", "int32",
    "int64", "intp", "types", "uint8", "uint16", "uint32", "uint64", "urutu", "vectorize", "void",
]  # fmt: skip

__version__ = capi.kerna_version()

_library.add_cuda_wheels()

# The compiler is imported only by programs that use it.
_LAZY = {"fuse": "kerna._fuse", "vectorize": "kerna.cuda"}


def __getattr__(name: str) -> object:
    if name in ("cuda", "urutu"):
        return importlib.import_module(f"kerna.{name}")
    if name in _LAZY:
        return getattr(importlib.import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'kerna' has no attribute {name!r}")
