"""The classes that Numba's own `vectorize` and `guvectorize` import for `target="cuda"`."""

from collections.abc import Mapping
from typing import Any

from kerna import cuda

__all__ = ["CUDAGUFuncVectorize", "CUDAVectorize"]


class CUDAVectorize:
    def __init__(
        self, func: Any, *layout: str, targetoptions: Mapping[str, Any] | None = None, **others: Any
    ) -> None:
        self._function, self._layout, self._options = func, layout, dict(targetoptions or {})
        self._signatures: list[Any] = []

    def add(self, sig: Any = None) -> None:
        self._signatures.append(sig)

    def disable_compile(self) -> None:
        pass

    def build_ufunc(self) -> Any:
        decorator: Any = cuda.guvectorize if self._layout else cuda.vectorize
        return decorator(self._signatures, *self._layout, **self._options)(self._function)


CUDAGUFuncVectorize = CUDAVectorize
