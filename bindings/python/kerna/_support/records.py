"""Tells the library the fields of NumPy's records and ctypes' structures, for the launch check."""

import ctypes
import functools
import math
from typing import Any

import numpy as np

from kerna import capi
from kerna._support import dtypes
from kerna._support.dtypes import DType

_AGGREGATES = (ctypes.Structure, ctypes.Union, ctypes.Array)


def code_of(dtype: DType, code: int) -> int:
    """`code`, which `dtypes.resolve` gave for `dtype`, with the fields that a record has."""
    return (
        _define_numpy(dtype)
        if code == capi.KERNA_RECORD and dtype.names and dtype.itemsize
        else code
    )


def _field(name: str, offset: int, code: int, count: int, item_bytes: int) -> capi.kerna_field:
    length = count * item_bytes if code == capi.KERNA_RECORD else count
    return capi.kerna_field(name=name, offset=offset, dtype=code, count=length)


def _numpy_item(dtype: DType) -> int:
    if dtype.kind in "mM":
        return capi.KERNA_INT64
    if dtype.type in dtypes.SCALAR_CODES or (dtype.kind == "V" and dtype.itemsize):
        return code_of(*dtypes.resolve(dtype))
    return capi.KERNA_RECORD


@functools.lru_cache(maxsize=1024)
def _define_numpy(dtype: DType) -> int:
    assert dtype.names is not None and dtype.fields is not None
    fields = []
    for position, name in enumerate(dtype.names):
        member, offset = dtype.fields[name][:2]
        if member.itemsize:
            # NumPy makes up f0, f1 and so on, which a kernel may use for other fields.
            given = "" if name == f"f{position}" or not name.isprintable() else name
            item, count = member.base, math.prod(member.shape)
            while item.shape:
                item, count = item.base, count * math.prod(item.shape)
            fields.append(_field(given, offset, _numpy_item(item), count, item.itemsize))
    return capi.kerna_record_define(dtype.itemsize, fields, len(fields))


def _ctypes_field(name: str, offset: int, member: Any) -> capi.kerna_field:
    item = member
    while issubclass(item, ctypes.Array):
        item = item._type_
    if issubclass(item, _AGGREGATES):
        code = code_of_ctypes(item)
    elif issubclass(item, ctypes._SimpleCData) and item._type_ in "?bBhHiIlLqQfd":
        code = dtypes.SCALAR_CODES[np.dtype(item._type_).type]
    else:
        is_pointer = item is ctypes.c_void_p or issubclass(item, ctypes._Pointer)
        code = capi.KERNA_UINT64 if is_pointer else capi.KERNA_RECORD
    size = ctypes.sizeof(item)
    return _field(name, offset, code, ctypes.sizeof(member) // size, size)


@functools.lru_cache(maxsize=1024)
def code_of_ctypes(aggregate: Any) -> int:
    """The library's type for a ctypes structure, union or array type."""
    size = ctypes.sizeof(aggregate)
    if size == 0:
        return capi.KERNA_RECORD
    if issubclass(aggregate, ctypes.Array):
        return capi.kerna_record_define(size, [_ctypes_field("", 0, aggregate)], 1)
    fields = []
    for owner in aggregate.__mro__:
        for name, member, *bits in vars(owner).get("_fields_", ()):
            offset = getattr(owner, name).offset
            if bits:
                length = min(ctypes.sizeof(member), size - offset)
                fields.append(_field("", offset, capi.KERNA_RECORD, length, 1))
            elif ctypes.sizeof(member):
                fields.append(_ctypes_field(name, offset, member))
    return capi.kerna_record_define(size, fields, len(fields))
