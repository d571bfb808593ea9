"""Pickling and copying within one process. test_pickled_things.py has two processes."""

import copy
import enum
import fractions
import functools
import importlib
import os
import pickle
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import ModuleType
from typing import NamedTuple

import kerna
import numpy as np
import pytest
from kerna import cuda as numba
from kerna._pickle import VERSION

from support import NUMBER_TYPES, PARTICLE, assert_holds, kernels_for, random_array, run


@pytest.fixture(autouse=True)
def selected(ctx):
    with ctx.selected():
        yield


def again(thing, protocol=None):
    return pickle.loads(pickle.dumps(thing, protocol))


def source_for(device, body):
    start = "__global__ void f(" if device.backend == "cuda" else "__kernel void f(__global "
    return f"{start}int* out) {{ {body} }}"


GAPPED = np.dtype(
    {"names": ["a"], "formats": ["i2"], "offsets": [4], "titles": ["t"], "itemsize": 12}
)


@pytest.mark.parametrize("dtype", [*NUMBER_TYPES, PARTICLE, GAPPED], ids=str)
def test_an_array_comes_back_in_every_shape_and_protocol(ctx, dtype):
    for protocol, shape in enumerate([(), (0,), (3, 0), (5,), (2, 3, 4), (4, 3)]):
        host = random_array(shape, dtype)
        for order in "CF":
            array = ctx.to_device(host, order=order)
            assert_holds(again(array, protocol), host)
            assert again(array, protocol).order == array.order


def test_a_view_comes_back_dense_and_writable_with_only_its_own_elements(ctx):
    host = random_array((200, 300))
    array = ctx.to_device(host)
    for view, expected in [
        (array[5:1:-1, ::50], host[5:1:-1, ::50]),
        (array[:2, :3].T, host[:2, :3].T),
        (array[0, :4].broadcast_to((3, 4)), np.broadcast_to(host[0, :4], (3, 4))),
    ]:
        assert len(pickle.dumps(view)) < 400
        assert_holds(other := again(view), expected)
        assert other.is_contiguous and not other.is_read_only


@pytest.mark.parametrize("memory", ["device", "pinned", "managed"])
def test_out_of_band_buffers_are_a_copy_of_the_values(ctx, memory):
    host, buffers = random_array((300, 200)), []
    array = ctx.to_device(host, order="F", memory=memory)
    data = pickle.dumps(array, 5, buffer_callback=buffers.append)
    array.fill(0)
    assert len(data) < 200 and [each.raw().nbytes for each in buffers] == [host.nbytes]
    for given in [buffers, [bytes(buffers[0])], [bytearray(buffers[0])]]:
        assert_holds(other := pickle.loads(data, buffers=given), host)
        assert other.memory == memory
    with pytest.raises(ValueError, match="came with 3 bytes"):
        pickle.loads(data, buffers=[b"abc"])


def test_pickling_waits_for_the_arrays_work(ctx, slow_add):
    array = ctx.zeros(4, "int32")
    slow_add(array, 7, ctx.stream())
    assert_holds(again(array), np.full(4, 7, "int32"))


def test_copies_stay_on_their_own_context_and_keep_what_is_shared(device):
    array = device.create_context().to_device([1, 2])
    first, second = copy.deepcopy([array, array])
    array.fill(0)
    assert first is second and first.context is array.context
    assert_holds(first, np.array([1, 2]))


def test_a_device_travels_by_name(device):
    assert again(device) is copy.deepcopy(device) is device


def test_arguments_travel_unless_they_are_addresses(ctx, kernels):
    host = random_array(8)
    values = ctx.to_device(host)
    values, as_pointer, size = again((values, kerna.unchecked(values), kerna.local(32)))
    if kernels.language == "opencl":
        kernels["reverse"][1, 8](as_pointer, size)
    else:
        kernels["reverse"][1, 8, None, 32](as_pointer)
    assert_holds(values, host[::-1])
    with pytest.raises(TypeError, match="address"):
        pickle.dumps(kerna.unchecked(8))


def test_parts_of_the_driver_are_refused(ctx):
    stream = ctx.stream()
    with stream.record_graph() as graph:
        pass
    texture = ctx.texture(np.ones((2, 2), "float32"))
    for thing in [ctx, stream, stream.record_event(), graph, texture]:
        for attempt in [pickle.dumps, copy.copy]:
            with pytest.raises(TypeError, match=f"{type(thing).__name__} cannot be pickled"):
                attempt(thing)
    with pytest.raises(TypeError, match="send the kernel"):
        pickle.dumps(ctx.load(kernels_for(ctx.device))["add"][1, 1])


def test_what_is_closed_is_refused_but_a_function_outlives_its_module(ctx):
    array, module = ctx.zeros(1), ctx.load(kernels_for(ctx.device))
    add, store = module["add"], module["store"]
    for thing in [array, module, store]:
        thing.close()
        with pytest.raises(kerna.HandleError):
            pickle.dumps(thing)
    assert again(add).signature == copy.deepcopy(add).signature == add.signature


def test_a_newer_version_is_refused(ctx):
    loader, (version, kind, fields) = ctx.zeros(1).__reduce__()
    assert loader is kerna.restore
    with pytest.raises(kerna.UnsupportedError, match=f"version {VERSION + 1}.*upgrade"):
        kerna.restore(VERSION + 1, "something new", None)
    for wrong in [(0, kind), ("1", kind), (version, "matrix")]:
        with pytest.raises(ValueError, match="no pickle of kind"):
            kerna.restore(*wrong, fields)


def test_a_module_is_compiled_once_however_often_it_comes(ctx, kernels, monkeypatch):
    data, compiled = pickle.dumps(kernels), []
    real = kerna.capi.kerna_module_compile
    monkeypatch.setattr(
        kerna.capi, "kerna_module_compile", lambda *args: compiled.append(1) or real(*args)
    )
    context, host = ctx.device.create_context(), random_array(8)

    def task(_):
        with context.selected(), pickle.loads(data) as module:
            out = context.to_device(-host)
            again(module["add"])[1, 8](kerna.In(host), kerna.In(host), out, 8)
            assert_holds(out, host + host)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(task, range(40)))
    assert len(compiled) == 1


def test_modules_of_one_source_keep_their_variables_apart(ctx):
    if ctx.device.backend != "cuda" and not ctx.device.is_cpu:
        pytest.skip("an OpenCL GPU has no variables")
    source = "__device__ int cell; __global__ void f() { ++cell; }"
    first, second = (ctx.compile(source, "cuda") for _ in range(2))
    again(first).variable("cell", "int32").fill(1)
    assert again(second).variable("cell", "int32").item() == 0
    for value in (2, 3):
        first.variable("cell", "int32").fill(value)
        assert again(first).variable("cell", "int32").item() == value


def test_a_load_starts_with_the_pickled_values_whatever_earlier_loads_did(ctx):
    if ctx.device.backend != "cuda" and not ctx.device.is_cpu:
        pytest.skip("an OpenCL GPU has no variables")
    module = ctx.compile("__device__ int cell; __global__ void f() { ++cell; }", "cuda")
    module.variable("cell", "int32").fill(5)
    data = pickle.dumps((module, module["f"]))
    loads = []
    for _ in range(2):
        module, increment = pickle.loads(data)
        increment[1, 1]()
        loads.append(module)
    assert [each.variable("cell", "int32").item() for each in loads] == [6, 6]


def test_a_cubin_travels(ctx, cuda, tmp_path):
    nvcc = shutil.which("nvcc") or pytest.skip("takes nvcc")
    path, host = tmp_path / "vadd.cubin", random_array(12)
    run([nvcc, "-cubin", "-arch=sm_{}{}".format(*ctx.device.capability), "-o", path, "ptx/vadd.cu"])
    data = pickle.dumps(ctx.load(path).function("vadd", "const float* a, const float* b, float* c"))
    path.unlink()
    a, c = ctx.to_device(host), ctx.to_device(-host)
    pickle.loads(data)[12, 1](a, a, c)
    assert_holds(c, host + host)


def test_headers_that_cannot_be_listed_are_refused(ctx, tmp_path):
    (tmp_path / "n.h").write_text("#define N 3\n")
    source = '#define NAME "n.h"\n#include NAME\n' + source_for(ctx.device, "*out = N;")
    with pytest.raises(kerna.UnsupportedError, match="#include MACRO"):
        pickle.dumps(ctx.compile(source, include_dirs=[tmp_path]))


def test_a_module_that_is_passed_around_whole_brings_the_senders_values(ctx):
    settings, other = ModuleType("settings"), ModuleType("other")
    vars(settings).update(scale=3, shift=4, other=other, unnamed=threading.Lock())
    vars(other).update(settings=settings, scaled=lambda given, x: x * given.scale)

    @kerna.fuse
    def affine(x):
        alias = settings
        return alias.other.scaled(alias.other.settings, x) + getattr(alias, "shift", 0)

    host = np.arange(4)
    assert_holds(again(affine)(ctx.to_device(host)), host * 3 + 4)


def test_enums_named_tuples_and_cached_functions_keep_their_behaviour(ctx):
    class Size(NamedTuple):
        width: int
        height: int

        @property
        def area(self):
            return self.width * self.height

    class Coin(enum.Enum):
        DIME = "dime"

        @property
        def cents(self):
            return 10

    size, seven = Size(2, 3), functools.cache(lambda: 7)
    kernel = kerna.fuse(lambda x: x * size.area + Coin.DIME.cents * seven())
    host = np.arange(4)
    assert_holds(again(kernel)(ctx.to_device(host)), host * 6 + 70)


def storing(value):
    @numba.jit
    def store(out):
        out[0] = value

    return store


def test_a_kernel_is_made_once_but_not_mistaken_for_another():
    assert again(storing(1)) is again(storing(1)) is again(again(storing(1)))
    assert again(storing(1)) is not again(storing(1.0))
    assert again(storing(1)).__qualname__ == "storing.<locals>.store"
    assert again(numba.random.xoroshiro128p_next) is numba.random.xoroshiro128p_next
    assert copy.deepcopy(kernel := storing(1)) is kernel


def captured_by(kernel):
    return again(kernel).py_func.__globals__["value"]


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, 2**70, -0.0, 1 - 2j, "é", b"\0", ..., range(1, 9, 2), slice(None, 3)),
        *((1, [2.0, ()]), {"a": {1, 2}, (3,): frozenset()}, np.float16(3), np.bool_(True)),
        *(np.ones((), PARTICLE)[()], np.ones((2, 0)), np.array(["é"]), np.dtype(">f4"), GAPPED),
        *(np, np.sin, np.linalg.norm, np.int8, os.path.join, len, kerna.float32, numba.atomic.add),
        *(kerna.float32[:, ::1], kerna.types.UniTuple(kerna.int8, 2), numba.threadIdx.x),
        *(kerna.types.from_dtype(PARTICLE), functools.partial(np.sum, 1, axis=0)),
        *(fractions.Fraction(1, 3), np.array([None])),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_captured_value_comes_back_the_same(value):
    other = captured_by(storing(value))
    assert (type(other), repr(other)) == (type(value), repr(value))


def test_an_object_of_a_local_class_is_left_to_cloudpickle():
    cloudpickle = pytest.importorskip("cloudpickle")

    class Scaler:
        def apply(self, x):
            return x * 8

    host, scaler = random_array(8), Scaler()
    scaled = kerna.fuse(lambda x: scaler.apply(x))
    with pytest.raises((AttributeError, pickle.PicklingError), match="local"):
        pickle.dumps(scaled)
    assert_holds(pickle.loads(cloudpickle.dumps(scaled))(host), 8 * host)


def test_a_kernel_from_a_notebooks_cell_travels(tmp_path):
    pytest.importorskip("IPython")
    cell = f"""
import pickle, pathlib
from kerna import cuda
@cuda.jit
def store(out):
    out[0] = 1
pathlib.Path({str(tmp_path / "cell")!r}).write_bytes(pickle.dumps(store))
"""
    run([sys.executable, "-m", "IPython", "--quick", "-c", cell], IPYTHONDIR=tmp_path)
    kernel = pickle.loads((tmp_path / "cell").read_bytes())
    assert kernel.source("void(int64[:])") == storing(1).source("void(int64[:])")


def test_a_function_without_its_true_source_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "edited_later.py"
    text = "import kerna\ndef helper(x):\n    return x + 1\nf = kerna.fuse(lambda x: helper(x))\n"
    path.write_text(text + "g = kerna.fuse(lambda x: x + 1)\n")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("edited_later")
    del sys.modules["edited_later"]
    path.write_text(path.read_text().replace("+ 1", "+ 22"))
    with pytest.raises(ValueError, match=r"helper has changed in its file"):
        pickle.dumps(module.f)
    assert again(module.g).__wrapped__(0) == 1
    with pytest.raises(ValueError, match="no source"):
        pickle.dumps(kerna.fuse(eval("lambda x: x")))


def test_a_missing_package_is_named():
    data = pickle.dumps(storing(np.linalg.norm), 0).replace(b"numpy.linalg", b"numpy.absent")
    with pytest.raises(kerna.NotFoundError, match=r"numpy\.absent\.norm"):
        pickle.loads(data)
