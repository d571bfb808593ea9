"""What Kerna finds on this machine: the software that it opens, and its disk cache."""

from types import SimpleNamespace
from typing import Literal, get_args

from kerna import capi
from kerna._support.errors import choose

Component = Literal[
    "cuda_driver", "opencl_loader", "nvrtc", "nvcc", "cuda_headers", "cublas", "cufft", "clblast",
    "nvtx",
]  # fmt: skip

_CODES = {name: getattr(capi, f"KERNA_COMPONENT_{name.upper()}") for name in get_args(Component)}


def find_component(component: Component) -> str:
    """The path of a library or tool. If it is missing, `UnavailableError` says what to install."""
    return capi.kerna_component_find(choose("a component", component, _CODES))


class CacheInfo(SimpleNamespace):
    """Where the disk cache is and what it holds."""

    folder: str
    """Empty if no variable names a folder."""
    problem: str
    """Why nothing can be stored there; empty if it can."""
    entry_count: int
    """Its entries, whichever release of Kerna wrote them."""
    used_bytes: int
    """Their size."""
    limit_bytes: int
    """Past this, the entries used longest ago go. 0 if the cache is off."""


def cache_info() -> CacheInfo:
    """Counts what the disk cache holds."""
    info = capi.kerna_cache_get_info()
    return CacheInfo(**{name: getattr(info, name) for name in CacheInfo.__annotations__})


def clear_cache() -> None:
    """Removes all that Kerna stored in the disk cache. Loaded modules work on."""
    capi.kerna_cache_clear()
