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

from kerna import capi
from kerna._pickle import restore
from kerna._runtime.array import Array
from kerna._runtime.context import Context
from kerna._runtime.current import current_context, empty_like, from_dlpack, zeros_like
from kerna._runtime.device import Device, MemoryInfo, check_backend, device, devices
from kerna._runtime.modules.arguments import In, InOut, Out, local, unchecked
from kerna._runtime.modules.function import Function, Parameter
from kerna._runtime.modules.module import Module
from kerna._runtime.stream import Event, Graph, Stream
from kerna._runtime.tensor_map import TensorMap
from kerna._runtime.texture import Texture
from kerna._support import library
from kerna._support.errors import SharingError
from kerna._support.library import add_cuda_root, get_include, get_library, nvtx_range
from kerna.capi import (
    CompileError,
    DriverError,
    Error,
    FaultError,
    FileError,
    ForkedError,
    HandleError,
    InternalError,
    NotFoundError,
    OutOfMemoryError,
    StateError,
    StoppedError,
    UnavailableError,
    UnsupportedError,
)

if TYPE_CHECKING:
    from kerna import blas, cuda, types, urutu
    from kerna import numba as numba
    from kerna import numpy as numpy
    from kerna._jit.fuse import fuse
    from kerna._jit.text import ElementwiseKernel, ReductionKernel, ScanKernel
    from kerna._runtime.installation import CacheInfo, cache_info, clear_cache, find_component
    from kerna._runtime.modules.code import Code, FunctionInfo
    from kerna.cuda import guvectorize, vectorize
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
    )

__all__ = [
    "Array", "CacheInfo", "Code", "CompileError", "Context", "Device", "DriverError", "Error",
    "Event", "FaultError", "FileError", "ForkedError", "Function", "FunctionInfo", "Graph",
    "HandleError", "In", "InOut", "InternalError", "MemoryInfo", "Module", "NotFoundError", "Out",
    "OutOfMemoryError", "Parameter", "SharingError", "StateError", "StoppedError", "Stream",
    "TensorMap",
    "Texture", "UnavailableError", "UnsupportedError", "add_cuda_root", "blas", "boolean",
    "cache_info", "capi", "check_backend", "clear_cache", "complex64", "complex128", "cuda",
    "current_context", "device", "devices", "empty_like", "find_component", "float16", "float32",
    "float64", "from_dlpack", "fuse", "get_include", "get_library", "int8", "int16", "int32",
    "int64", "intp", "local", "nvtx_range", "restore", "types", "uint8", "uint16", "uint32",
    "uint64", "unchecked", "urutu", "vectorize", "void", "zeros_like",
]  # fmt: skip
__all__ += ["ElementwiseKernel", "ReductionKernel", "ScanKernel", "guvectorize"]

__version__ = capi.kerna_version()

library.add_cuda_wheels()

# These are imported only by programs that use them.
_LAZY_MODULES = ("blas", "cuda", "numba", "numpy", "types", "urutu")
_LAZY_NAMES = {
    "kerna._runtime.modules.code": ("Code", "FunctionInfo"),
    "kerna._jit.fuse": ("fuse",),
    "kerna._jit.text": ("ElementwiseKernel", "ReductionKernel", "ScanKernel"),
    "kerna._runtime.installation": ("CacheInfo", "cache_info", "clear_cache", "find_component"),
    "kerna.cuda": ("guvectorize", "vectorize"),
    "kerna.types": (
        "boolean", "complex64", "complex128", "float16", "float32", "float64", "int8", "int16",
        "int32", "int64", "intp", "uint8", "uint16", "uint32", "uint64", "void",
    ),
}  # fmt: skip


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


# Hidden from type checkers, which would otherwise accept every misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _LAZY_MODULES:
            return importlib.import_module(f"kerna.{name}")
        for module, names in _LAZY_NAMES.items():
            if name in names:
                return globals().setdefault(name, getattr(importlib.import_module(module), name))
        raise AttributeError(f"module 'kerna' has no attribute {name!r}")
