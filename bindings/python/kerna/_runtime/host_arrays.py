"""Turns what users call an array into a NumPy array whose bytes can be copied as they are."""

from __future__ import annotations

import ctypes
from typing import Any, TypeAlias

import numpy as np

from kerna import capi
from kerna._native import Argument
from kerna._support import dtypes, records
from kerna._support.dtypes import DType
from kerna._support.errors import type_name

HostArray: TypeAlias = "np.ndarray[Any, Any]"


def _as_numpy(value: Any, dtype: DType | None = None) -> HostArray:
    is_masked_array = isinstance(value, np.ndarray) and isinstance(value, np.ma.MaskedArray)
    if is_masked_array and np.ascontiguousarray(value.mask).view(bool).any():
        raise capi.KernaValueError(
            "the array has masked elements, which a device cannot hold; pass array.filled(value)."
        )
    try:
        return np.asarray(memoryview(value) if isinstance(value, bytes) else value, dtype)
    except (TypeError, ValueError, OverflowError) as reason:
        kind = capi.KernaTypeError if isinstance(reason, TypeError) else capi.KernaValueError
        raise kind(f"cannot make an array of this {type_name(value)}: {reason}") from reason


def as_source(value: Any) -> HostArray:
    """`value` in its own type and the device's byte order."""
    host = value if type(value) is np.ndarray else _as_numpy(value)
    if host.dtype.kind in "SU" and not hasattr(value, "dtype"):
        raise capi.KernaTypeError("a device cannot hold Python's text; make it a NumPy array.")
    dtype, _ = dtypes.resolve(host.dtype)
    return host if host.dtype == dtype else host.astype(dtype)


def in_place(value: Any) -> HostArray:
    """A NumPy array over the very memory of an array or a buffer."""
    try:
        host = _as_numpy(value if isinstance(value, np.ndarray) else memoryview(value))
    except TypeError:
        raise capi.KernaTypeError(
            f"only a NumPy array or a buffer can be pinned, not a {type_name(value)}; "
            'to_device(values, memory="pinned") makes a pinned copy.'
        ) from None
    if dtypes.resolve(host.dtype)[0] != host.dtype:
        raise capi.KernaTypeError(f"a device has one byte order, and {host.dtype} is not in it.")
    return host


def _exact(value: Any, dtype: DType) -> HostArray:
    """Python's numbers, without the rounding of large integers that NumPy's guess can bring."""
    guess = _as_numpy(value)
    wants_integers = dtype.kind in "iu"
    if guess.dtype.kind != "O" and not (wants_integers and guess.dtype.kind == "f"):
        return guess
    given = _as_numpy(value, np.dtype(object))
    if not all(isinstance(number, (int, float, np.integer, np.floating)) for number in given.flat):
        return guess
    if not wants_integers:
        return _as_numpy(given, np.dtype(np.float64))
    limits = np.iinfo(dtype)
    for number in given.flat:
        is_whole = isinstance(number, (int, np.integer)) or float(number).is_integer()
        if not (is_whole and limits.min <= int(number) <= limits.max):
            raise _misfit(number, dtype)
    return np.array([int(number) for number in given.flat], dtype).reshape(given.shape)


def _misfit(number: object, dtype: DType) -> capi.Error:
    return capi.KernaValueError(
        f"{number} does not fit {dtype}; "
        f"if that loss is meant, convert with .astype('{dtype}') first."
    )


def converted(value: Any, dtype: DType) -> HostArray:
    """`value` as `dtype`. Floats may round; no other change of value is allowed."""
    if dtype == dtypes.BFLOAT16_BITS and getattr(value, "dtype", None) != dtype:
        raise capi.KernaTypeError("converting to bfloat16 takes the package ml_dtypes.")
    if issubclass(dtype.type, np.void):
        return _as_records(value, dtype)
    if dtype.kind in "mMSU":
        result, own = _as_numpy(value, dtype), _as_numpy(value, np.dtype(dtype.char))
        if not np.can_cast(own.dtype, dtype) and ((result != own) & (own == own)).any():
            raise capi.KernaValueError(f"{value} does not fit {dtype}; convert it with .astype().")
        return result
    source = as_source(_exact(value, dtype) if isinstance(value, (list, tuple, int)) else value)
    if source.dtype == dtype:
        return source
    if (
        issubclass(source.dtype.type, np.void)
        or source.dtype.kind in "mMSU"
        or (source.dtype.kind == "c" != dtype.kind)
    ):
        raise capi.KernaTypeError(f"cannot convert {source.dtype} to {dtype}.")
    with np.errstate(all="ignore"):
        result = source.astype(dtype)
    lost = result != source if dtype.kind in "biu" else np.isinf(result) & ~np.isinf(source)
    if lost.any():
        raise _misfit(source[lost].flat[0], dtype)
    return result


def _as_records(value: Any, dtype: DType) -> HostArray:
    """Records or tuples, converted field by field, by position."""
    own = getattr(value, "dtype", None)
    if own == dtype or (dtype.names is None and own is None):
        return _as_numpy(value, dtype)
    if own is None:
        value = _as_numpy(value, np.dtype([(n, object, dtype[n].shape) for n in dtype.names or ()]))
    elif dtype.names is None or len(own.names or ()) != len(dtype.names):
        raise capi.KernaTypeError(f"cannot convert {own} to the records {dtype}.")
    source = _as_numpy(value)
    result = np.zeros(source.shape, dtype)
    for name, source_name in zip(dtype.names or (), source.dtype.names or (), strict=True):
        field, values = result[name], source[source_name]
        values = values.tolist() if own is None else values
        if field.size:
            is_text_or_time = field.dtype.kind in "SUMm"
            field[...] = values if is_text_or_time else converted(values, field.dtype)
    return result


def broadcast(host: HostArray, shape: tuple[int, ...]) -> HostArray:
    try:
        return np.broadcast_to(host, shape)
    except ValueError:
        raise capi.KernaValueError(
            f"cannot assign values of the shape {host.shape} to the shape {shape}."
        ) from None


def check_destination(host: object, what: str) -> None:
    if not isinstance(host, np.ndarray):
        raise capi.KernaTypeError(
            f"{what} must be a NumPy array to write into, not a {type_name(host)}."
        )
    if not host.flags.writeable:
        raise capi.KernaValueError(f"{what} is read-only; pass a writable array, such as a copy.")


def has_gaps(dtype: DType) -> bool:
    """Whether a record has bytes outside its fields, which may belong to a wider record."""
    if dtype.names is None:
        return False
    fields = [dtype[name] for name in dtype.names]
    return sum(field.itemsize for field in fields) != dtype.itemsize or any(
        has_gaps(field.base) for field in fields
    )


def by_value(value: Any) -> Argument | None:
    """`value` as an argument, if it is one number or one struct."""
    if isinstance(value, bytes):
        return Argument(capi.KERNA_ARG_VALUE, 0, bytes(value), capi.KERNA_RECORD)
    if isinstance(value, (ctypes.Structure, ctypes.Union, ctypes.Array)):
        return Argument(capi.KERNA_ARG_VALUE, 0, bytes(value), records.code_of_ctypes(type(value)))
    is_number = isinstance(value, (int, float, complex, np.generic, ctypes._SimpleCData))
    if not (is_number or (isinstance(value, np.ndarray) and value.ndim == 0)):
        return None
    host = as_source(value)
    code = records.code_of(*dtypes.resolve(host.dtype))
    return Argument(capi.KERNA_ARG_VALUE, 0, host.tobytes(), code)
