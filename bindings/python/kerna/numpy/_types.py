"""Element types, and questions that need no element."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from kerna import capi
from kerna._runtime.array import Array
from kerna._runtime.device import Device, devices
from kerna.numpy._dispatch import device_form
from kerna.numpy._operands import context_on

__all__ = [
    "__array_namespace_info__", "can_cast", "common_type", "finfo", "iinfo", "iscomplexobj",
    "isrealobj", "may_share_memory", "ndim", "result_type", "shape", "shares_memory", "size",
]  # fmt: skip


def _model(value: Any) -> Any:
    """A host array of the same shape and type, in the memory of one element."""
    if not isinstance(value, Array):
        return value
    return np.broadcast_to(np.zeros((), value.dtype), value.shape)


def _question(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function, assigned=("__name__", "__qualname__"), updated=())
    def ask(*args: Any, **options: Any) -> Any:
        return function(*map(_model, args), **{key: _model(each) for key, each in options.items()})

    return device_form(function)(ask)


shape, ndim, size = _question(np.shape), _question(np.ndim), _question(np.size)
iscomplexobj, isrealobj = _question(np.iscomplexobj), _question(np.isrealobj)
result_type, common_type = _question(np.result_type), _question(np.common_type)
can_cast = _question(np.can_cast)


def _type_of(value: Any) -> Any:
    return value.dtype if isinstance(value, (Array, np.ndarray)) else value


def finfo(dtype: Any) -> SimpleNamespace:
    """NumPy's `finfo`, of a type or an array. As the standard asks, its limits are Python's."""
    info = np.finfo(_type_of(dtype))
    limits = ("eps", "epsneg", "max", "min", "resolution", "smallest_normal", "smallest_subnormal")
    counts = ("bits", "dtype", "iexp", "machep", "maxexp", "minexp", "negep", "nexp", "nmant")
    return SimpleNamespace(
        **{name: float(getattr(info, name)) for name in (*limits, "tiny")},
        **{name: getattr(info, name) for name in (*counts, "precision")},
    )


def iinfo(int_type: Any) -> np.iinfo[Any]:
    """NumPy's `iinfo`, of a type or an array."""
    return np.iinfo(_type_of(int_type))


@device_form(np.may_share_memory)
def may_share_memory(a: Any, b: Any, /) -> bool:
    if isinstance(a, Array) and isinstance(b, Array):
        return a.device is b.device and a._may_overlap(b)
    return bool(np.may_share_memory(_host_view(a), _host_view(b)))


@device_form(np.shares_memory)
def shares_memory(a: Any, b: Any, /) -> bool:
    if not isinstance(a, Array) or not isinstance(b, Array):
        return bool(np.shares_memory(_host_view(a), _host_view(b)))
    return may_share_memory(a, b) and bool(np.shares_memory(_addresses(a), _addresses(b)))


def _host_view(value: Any) -> Any:
    if not isinstance(value, Array):
        return value
    is_shared = value.memory != "device" or value.device.shares_host_memory
    return _addresses(value, capi.kerna_array_get_native(value.handle).host) if is_shared else ()


def _addresses(array: Array, start: int | None = None) -> Any:
    """A host array with this layout, for NumPy to do arithmetic on. It must never be read."""
    interface = {
        "version": 3,
        "shape": array.shape,
        "strides": array.strides,
        "typestr": f"|V{array.itemsize}",
        "data": (start or array._position + 1, True),  # NumPy refuses the address 0.
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface))


class __array_namespace_info__:
    """The array API's questions about a library."""

    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": capi.KERNA_MAX_DIMS,
        }

    def default_device(self) -> Device:
        return context_on(None).device

    def devices(self) -> tuple[Device, ...]:
        return tuple(devices())

    def default_dtypes(self, *, device: Any = None) -> dict[str, np.dtype[Any]]:
        context_on(device)
        kinds = {"real floating": "d", "complex floating": "D", "integral": "l", "indexing": "l"}
        return {kind: np.dtype(code) for kind, code in kinds.items()}

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, np.dtype[Any]]:
        codes = "?bhilBHILfF" + ("dD" if context_on(device).device.has_float64 else "")
        found = [np.dtype(code) for code in codes]
        return {each.name: each for each in found if kind is None or np.isdtype(each, kind)}
