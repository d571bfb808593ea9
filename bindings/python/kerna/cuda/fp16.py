"""CUDA's functions of float16, such as `hfma` and `hsqrt`."""

from typing import Any

from kerna._compiler.types import FLOAT16
from kerna.cuda._halves import functions_of

_FUNCTIONS = functions_of(FLOAT16)
__all__ = list(_FUNCTIONS)


def __getattr__(name: str) -> Any:
    if name not in _FUNCTIONS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _FUNCTIONS[name]
