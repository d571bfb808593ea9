"""The fast path for launches on PyTorch's and CuPy's arrays, with stand-ins for those on a CPU.

`test_torch_and_cupy.py` has the real ones, and the order with their streams.
"""

import ctypes
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from support import assert_holds, kernels_for, random_array

HOST = random_array(100)
LONGS = ctypes.POINTER(ctypes.c_int64)
new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


class DeclinedError(Exception):
    """The fast path has left an array to the protocols."""


class DLTensor(ctypes.Structure):
    _fields_ = (
        *[("data", ctypes.c_void_p), ("device", ctypes.c_int32 * 2), ("ndim", ctypes.c_int32)],
        *[("code", ctypes.c_uint8), ("bits", ctypes.c_uint8), ("lanes", ctypes.c_uint16)],
        *[("shape", LONGS), ("strides", LONGS), ("offset", ctypes.c_uint64)],
    )


class Lent:
    """The layout of a Kerna array, as if it were on a GPU."""

    stream = 0

    def __init__(self, array, device=0, is_negated=False):
        self.array, self.is_negated = array, is_negated
        self.dtype, self.shape, self.strides = array.dtype, array.shape, array.strides
        self.data = SimpleNamespace(ptr=array.ptr, device_id=device)
        self.numbers = np.array([self.shape, np.array(self.strides) // array.itemsize])


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.POINTER(DLTensor))
def describe(tensor, out):
    shape, strides = (row.ctypes.data_as(LONGS) for row in tensor.numbers)
    kind = "iuf".index(tensor.dtype.kind), 8 * tensor.dtype.itemsize, 1
    device = 2, tensor.data.device_id
    out[0] = DLTensor(tensor.data.ptr, device, len(tensor.shape), *kind, shape, strides, 0)
    return 0


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.POINTER(ctypes.c_void_p))
def tell_stream(kind, number, out):
    out[0] = Lent.stream
    return 0


TABLE = (ctypes.c_void_p * 7)(
    1, 0, 0, 0, 0, *(ctypes.cast(each, ctypes.c_void_p) for each in (describe, tell_stream))
)


class OnlyOnce(type):
    """Gives the table to the fast path, which asks first, and not to the protocols."""

    @property
    def __dlpack_c_exchange_api__(cls):
        return cls.tables.pop() if cls.tables else None


@pytest.fixture(params=["torch", "cupy"])
def lent(request, monkeypatch):
    streams = {0: SimpleNamespace(ptr=0), 7: SimpleNamespace(ptr=7)}
    interfaces = [{"stream": 1}] if request.param == "cupy" else []

    class Theirs(Lent, metaclass=OnlyOnce):
        tables = [new_capsule(TABLE, b"dlpack_exchange_api", None)] * (not interfaces)

        def is_neg(self):
            return self.is_negated

        @property
        def __cuda_array_interface__(self):
            if interfaces:
                return interfaces.pop()
            raise DeclinedError

    cuda = SimpleNamespace(get_current_stream=lambda: streams[Lent.stream])
    module = SimpleNamespace(Tensor=Theirs, ndarray=Theirs, cuda=cuda)
    monkeypatch.setitem(sys.modules, request.param, module)
    Theirs.library = request.param
    return Theirs


@pytest.fixture(scope="module")
def as_cuda(device):
    if not device.shares_host_memory:
        pytest.skip("takes a device that shares the host's memory")
    context = device.create_context()
    add = context.load(kernels_for(device))["add"]
    context._cuda_ordinal, context._legacy = 0, context.default_stream
    return context, add


def test_each_launch_takes_the_layout_that_an_array_has_now(as_cuda, lent):
    context, add = as_cuda
    x, out = context.to_device(HOST), context.zeros(100, "float32")
    for _ in range(2):
        add[4, 32](lent(x), x, lent(out), 100)
        assert_holds(out, 2 * HOST)
        add[4, 32](lent(x[50:]), lent(x[:50]), lent(out), 50)
        assert_holds(out[:50], HOST[50:] + HOST[:50])
        add[0, 32](lent(x[:0]), x, lent(out), 0)
        with pytest.raises(ValueError, match="contiguous"):
            add[4, 32](lent(x[::2]), x, out, 50)
        with pytest.raises(TypeError, match="int32"):
            add[4, 32](lent(x.view("int32")), x, out, 100)


def test_another_stream_or_device_takes_the_protocols(as_cuda, lent, monkeypatch):
    context, add = as_cuda
    x = context.to_device(HOST)
    add[4, 32](lent(x), x, x, 0)
    unusual = [lent(x, device=1)] + [lent(x, is_negated=True)] * (lent.library == "torch")
    for array in unusual:
        with pytest.raises(DeclinedError):
            add[4, 32](lent(x), array, x, 0)
    monkeypatch.setattr(Lent, "stream", 7)
    with pytest.raises(DeclinedError):
        add[4, 32](lent(x), x, x, 0)
