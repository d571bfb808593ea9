"""What drivers get wrong about OpenCL C kernels: their names, limits and writes."""

import os
import shutil
import subprocess
import sys

import kerna
import numpy as np
import pytest


@pytest.fixture(autouse=True)
def opencl(device):
    if device.backend != "opencl":
        pytest.skip("takes an OpenCL device")


@pytest.mark.parametrize("name", ["normalize", "step"])
def test_a_kernel_may_have_the_name_of_a_built_in(ctx, name):
    module = ctx.compile(f"kernel void {name}(global int* out) {{ *out = 7; }}")
    out = ctx.zeros(1, "int32")
    module[name][1, 1](out)
    assert out.item() == 7 and list(module) == [name]


def test_a_block_may_be_as_large_as_the_device_allows(ctx):
    threads = min(ctx.device.max_block_threads, 1024)
    number = ctx.compile("kernel void k(global int* a) { a[get_local_id(0)] = get_local_id(0); }")
    a = ctx.to_device(np.full(threads, -1, "int32"))
    number["k"][1, threads](a)
    np.testing.assert_array_equal(a.to_host(), np.arange(threads))


def test_local_memory_past_the_limit_is_refused(ctx):
    words = ctx.device.max_shared_bytes // 2
    source = "kernel void k(global int* a) { volatile local int s[N]; s[*a] = 1; *a = s[1]; }"
    with pytest.raises(kerna.Error, match=r"(?i)local|shared"):
        ctx.compile(source, defines={"N": words})["k"][1, 1](ctx.zeros(1, "int32"))


PRIVATE = """typedef struct { int cells[N]; } Table;
int sum_of(int i, int n) {
  Table t;
  for (int j = 0; j < n; ++j) t.cells[j] = i + j;
  int sum = 0;
  for (int j = 0; j < n; ++j) sum += t.cells[j * 7 % n];
  return sum;
}
kernel void k(global int* out, int n) { out[get_global_id(0)] = sum_of(get_global_id(0), n); }"""


def test_blocks_fit_their_private_memory(ctx):
    n, threads = 12_000, 512
    kernel = ctx.compile(PRIVATE, defines={"N": n})["k"]
    out = ctx.to_device(np.full(threads, -1, "int32"))
    kernel.for_threads(threads)(out, n)
    np.testing.assert_array_equal(out.to_host(), n * np.arange(threads) + n * (n - 1) // 2)


def test_private_memory_past_the_stack_is_refused(ctx):
    if not ctx.device.driver.startswith("Portable"):
        pytest.skip("only PoCL keeps private memory on a stack")
    with pytest.raises(kerna.UnsupportedError, match="4000000000 bytes of private memory"):
        ctx.compile(PRIVATE, defines={"N": 10**9})["k"]


def test_a_write_through_a_const_that_is_cast_away_is_ordered(ctx):
    source = """kernel void k(global const int* a, int n) {
      int x = 1;
      while (n--) x = x * 3 | 1;
      *(global int*)a = x != 0 ? 7 : 0;
    }"""
    a = ctx.zeros(1, "int32", memory="pinned")
    ctx.compile(source)["k"][1, 1, ctx.stream()](a, 5_000_000)
    assert a.to_host()[0] == 7


@pytest.mark.parametrize("defines", [{}, {"FAR": 1000}])
def test_oclgrind_quotes_the_faulty_line(defines):
    if not shutil.which("oclgrind"):
        pytest.skip("takes Oclgrind")
    source = "kernel void k(global int* a) {\n  a[0] = 1;\n  a[1000] = 2;\n  a[1] = 3;\n}"
    program = f"""import kerna
ctx = kerna.current_context()
ctx.compile({source!r}, defines={defines})["k"][1, 1](ctx.zeros(4, "int32"))
ctx.synchronize()"""
    environment = os.environ | {"KERNA_DEVICE": "opencl"}
    command = ["oclgrind", sys.executable, "-c", program]
    for _ in ("compiled", "cached"):
        log = subprocess.run(command, capture_output=True, text=True, env=environment).stderr
        assert "Invalid write" in log and "a[1000] = 2;" in log
