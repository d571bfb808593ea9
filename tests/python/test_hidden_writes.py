"""Writes that a kernel's signature does not show are ordered like any other."""

import shutil
import threading

import kerna
import numpy as np
import pytest

from support import run

SOURCE = """
__device__ void wait_for(const volatile int* gate) {
  for (long long spins = 0; *gate == 0 && spins < 4000000000; ++spins) {}
}
__device__ __noinline__ void set(const int* a) { *const_cast<int*>(a) = 7; }
__device__ __noinline__ int get(const int* a) { return *a; }

extern "C" __global__ void writes(const int* gate, const int* a) { wait_for(gate); set(a); }
extern "C" __global__ void reads(const int* gate, const int* a, int* out) {
  wait_for(gate);
  *out = get(a);
}
#ifdef VARIABLE
__device__ int variable;
extern "C" __global__ void put(const int* gate) { wait_for(gate); variable = 7; }
extern "C" __global__ void fetch(int* out) { *out = variable; }
#endif
"""


@pytest.fixture(scope="module")
def module(ctx):
    if not (ctx.device.backend == "cuda" or ctx.device.shares_host_memory):
        pytest.skip("takes a device that runs CUDA C")
    try:
        return ctx.compile(SOURCE)
    except kerna.UnavailableError as reason:
        pytest.skip(str(reason))


@pytest.fixture
def gate(ctx):
    """An array that holds kernels back, and the function that lets them go."""
    array = ctx.zeros(1, "int32", memory="pinned")
    host = array.numpy()
    yield array, lambda: host.fill(1)
    host.fill(1)
    ctx.synchronize()


def test_a_write_through_a_const_pointer_is_waited_for(ctx, module, gate):
    closed, open_gate = gate
    array = ctx.to_device(np.zeros(1, "int32"))
    module["writes"][1, 1, ctx.stream()](closed, array)
    threading.Timer(0.2, open_gate).start()
    assert array[0] == 7


def test_readers_of_one_array_overlap(ctx, module, gate):
    closed, open_gate = gate
    array, out, stream = ctx.to_device(np.int32([5])), ctx.empty(1, "int32"), ctx.stream()
    module["reads"][1, 1, stream](closed, array, out)
    assert array[0] == 5 and not stream.done
    open_gate()
    assert out[0] == 5


@pytest.mark.parametrize("kind", ["cubin", "fatbin"])
def test_a_binarys_variable_orders_its_kernels(ctx, cuda, gate, tmp_path, kind):
    if not (nvcc := shutil.which("nvcc")):
        pytest.skip("takes nvcc")
    (tmp_path / "k.cu").write_text(SOURCE)
    architecture = "-arch=sm_{}{}".format(*ctx.device.capability)
    run([nvcc, f"-{kind}", architecture, "-DVARIABLE", "k.cu", "-o", f"k.{kind}"], tmp_path)
    binary, out = ctx.load(tmp_path / f"k.{kind}"), ctx.zeros(1, "int32")
    put, fetch = binary["put"][1, 1, ctx.stream()], binary["fetch"][1, 1, ctx.stream()]
    closed, open_gate = gate
    fetch(out)
    assert out[0] == 0
    threading.Timer(0.2, open_gate).start()
    put(closed)
    fetch(out)
    assert out[0] == 7
