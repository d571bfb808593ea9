"""Element types, in NumPy's terms, the library's and DLPack's."""

import functools
import importlib
from typing import Any, TypeAlias

import numpy as np

from kerna import capi

DType: TypeAlias = "np.dtype[Any]"

# Each type's name, the library's code, and DLPack's code and bits.
_TYPES = (
    ("bool", capi.KERNA_BOOL, 6, 8),
    ("int8", capi.KERNA_INT8, 0, 8),
    ("int16", capi.KERNA_INT16, 0, 16),
    ("int32", capi.KERNA_INT32, 0, 32),
    ("int64", capi.KERNA_INT64, 0, 64),
    ("uint8", capi.KERNA_UINT8, 1, 8),
    ("uint16", capi.KERNA_UINT16, 1, 16),
    ("uint32", capi.KERNA_UINT32, 1, 32),
    ("uint64", capi.KERNA_UINT64, 1, 64),
    ("float16", capi.KERNA_FLOAT16, 2, 16),
    ("bfloat16", capi.KERNA_BFLOAT16, 4, 16),
    ("float32", capi.KERNA_FLOAT32, 2, 32),
    ("float64", capi.KERNA_FLOAT64, 2, 64),
    ("complex64", capi.KERNA_COMPLEX64, 5, 64),
    ("complex128", capi.KERNA_COMPLEX128, 5, 128),
)
CODES = {name: code for name, code, _, _ in _TYPES}
DLPACK_TYPES = {code: (kind, bits) for _, code, kind, bits in _TYPES}
DLPACK_NAMES = {(kind, bits): name for name, _, kind, bits in _TYPES}
SCALAR_CODES = {np.dtype(char).type: CODES[np.dtype(char).name] for char in "?bhilqBHILQefdFD"}

# Stands in for bfloat16 without ml_dtypes. It is a record, so nobody takes its bits for numbers.
# NumPy would cast a record of one field as if it were that field, hence the empty second one.
BFLOAT16_BITS = np.dtype([("bfloat16", np.uint16), ("opaque", "V0")])


@functools.cache
def _bfloat16() -> DType:
    try:
        dtype: DType = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    except ImportError:
        return BFLOAT16_BITS
    return dtype


def resolve(spec: Any) -> tuple[DType, int]:
    """The type that an array of `spec` has on a device, and the library's code for it."""
    try:
        dtype = _bfloat16() if isinstance(spec, str) and spec == "bfloat16" else np.dtype(spec)
    except (TypeError, ValueError) as reason:
        raise capi.KernaTypeError(
            f"{spec!r} is not an element type ({reason}); name one as NumPy does: 'float32'."
        ) from None
    if dtype.type in SCALAR_CODES:
        return np.dtype(dtype.type), SCALAR_CODES[dtype.type]
    if dtype == BFLOAT16_BITS or dtype.name == "bfloat16":
        return dtype, capi.KERNA_BFLOAT16
    if dtype.hasobject:
        raise capi.KernaTypeError(
            f"a device cannot hold Python objects (dtype {dtype}); "
            "convert them to numbers first, as in .astype('float32')."
        )
    if dtype.subdtype is not None:
        raise capi.KernaTypeError(
            f"the type {dtype} has a shape; add {dtype.shape} to the array's shape instead."
        )
    if not (issubclass(dtype.type, np.void) or dtype.kind in "mMSU") or dtype.itemsize == 0:
        raise capi.KernaTypeError(
            f"a device cannot hold {dtype}: it takes bool, integers, float16 to float64, complex "
            "numbers, times, text and records. Convert with .astype(), or use .view()."
        )
    # To the library, times and text are bytes, so that nothing takes them for numbers.
    return dtype.newbyteorder("="), capi.KERNA_RECORD


def record_of(array: Any, interface: Any) -> DType:
    """The record type of an array with a `__cuda_array_interface__`."""
    # `descr` cannot tell padding from fields, nor name bfloat16.
    own = getattr(array, "dtype", None)
    if isinstance(own, np.dtype):
        return own
    descr = interface.get("descr") or []
    has_fields = any(field[0] for field in descr)
    return np.lib.format.descr_to_dtype(descr if has_fields else interface["typestr"])
