"""The library's own files, NVIDIA's wheels, and ranges for profilers."""

import contextlib
import os
import sys
from collections.abc import Iterator

from kerna import capi

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def get_include() -> str:
    """The folder that holds kerna/kerna.h, for compiling an extension."""
    return os.path.join(PACKAGE, "include")


def get_library() -> str:
    """The path of the package's libkerna, for linking an extension.

    The extension finds the library at run time if `import kerna` comes before its own import.
    """
    return os.path.join(PACKAGE, f"libkerna.so.{capi.KERNA_VERSION_MAJOR}")


def add_cuda_root(folder: str | os.PathLike[str]) -> None:
    """Adds a folder under which to look for NVRTC, cuBLAS and CUDA's headers, before CUDA_HOME."""
    capi.kerna_add_cuda_root(folder)


def cuda_wheel_roots() -> Iterator[str]:
    """Where pip has put NVRTC, cuBLAS and CUDA's headers."""
    for folder in sys.path:
        if isinstance(folder, str) and os.path.isdir(root := os.path.join(folder, "nvidia")):
            yield root


def add_cuda_wheels() -> None:
    for root in cuda_wheel_roots():
        add_cuda_root(root)


@contextlib.contextmanager
def nvtx_range(name: str) -> Iterator[None]:
    """Names a `with` block, or each call of a decorated function, for NVIDIA's profilers."""
    capi.kerna_range_push(name)
    try:
        yield
    finally:
        capi.kerna_range_pop()
