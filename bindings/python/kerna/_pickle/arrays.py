"""Arrays and their types as plain data."""

from __future__ import annotations

import hashlib
import math
import pickle
from typing import TYPE_CHECKING, Any

import numpy as np

from kerna import capi
from kerna._pickle.cache import digest
from kerna._runtime.current import current_context
from kerna._runtime.host_arrays import HostArray
from kerna._runtime.pickling import Fields
from kerna._support import dtypes
from kerna._support.dtypes import DType

if TYPE_CHECKING:
    from kerna._runtime.array import Array, Order


def write_dtype(dtype: DType) -> Any:
    if dtype == dtypes.BFLOAT16_BITS or dtype.name == "bfloat16":
        return "bfloat16"
    if dtype.subdtype is not None:
        return write_dtype(dtype.base), dtype.shape
    if dtype.fields is None or dtype.names is None:
        return dtype.str
    fields = [dtype.fields[name] for name in dtype.names]
    return {
        "names": list(dtype.names),
        "formats": [write_dtype(field[0]) for field in fields],
        "offsets": [field[1] for field in fields],
        "titles": [field[-1] if len(field) == 3 else None for field in fields],
        "itemsize": dtype.itemsize,
        "aligned": dtype.isalignedstruct,
    }


def read_dtype(written: Any) -> DType:
    if written == "bfloat16":
        return dtypes.resolve(written)[0]
    if isinstance(written, tuple):
        written = read_dtype(written[0]), written[1]
    elif isinstance(written, dict):
        written = written | {"formats": list(map(read_dtype, written["formats"]))}
    dtype: DType = np.dtype(written)
    return dtype


def write_host(host: HostArray, order: Order, protocol: int = 4) -> Fields:
    data = host.ravel(order).view(np.uint8).data
    return {
        "shape": host.shape,
        "dtype": write_dtype(host.dtype),
        "order": order,
        "data": pickle.PickleBuffer(data) if protocol >= 5 else data.tobytes(),
    }


def read_host(fields: Fields) -> HostArray:
    """A view of the pickle's own bytes."""
    shape, dtype = fields["shape"], read_dtype(fields["dtype"])
    data = np.frombuffer(fields["data"], np.uint8)
    if data.size != math.prod(shape) * dtype.itemsize:
        raise capi.KernaValueError(
            f"the pickle of an array {shape} of {dtype} came with {data.size} bytes; "
            "pass loads() the buffers that dumps() gave, in their order."
        )
    return data.view(dtype).reshape(shape, order=fields["order"])


def write_array(array: Array, protocol: int) -> Fields:
    return write_host(array.to_host(), array.order, protocol) | {"memory": array.memory}


def read_array(fields: Fields) -> Array:
    host = read_host(fields)
    return current_context().to_device(host, order=fields["order"], memory=fields["memory"])


def token(array: Array) -> str:
    fields = write_array(array, pickle.HIGHEST_PROTOCOL)
    return digest(fields | {"data": hashlib.sha256(fields["data"]).digest()})
