"""A large kernel is compiled as several functions, so its first launch takes time in proportion."""

import time

import kerna
import numpy as np
import pytest
from launching import integers

THREADS = 64
PASSES = 3


def first_launch(ctx, count):
    """Runs a kernel with that many `if` lines, in a loop. Returns it, and the processor's time."""
    start = time.time_ns() % 10**9  # so that no cache has it
    lines = "".join(f"if (a[i + {j}] > s % 1000) s += a[{j}];\n" for j in range(count))
    module = ctx.compile(
        f"""__global__ void climb(const unsigned* a, unsigned* out, int passes) {{
        __shared__ unsigned sums[{THREADS}]; unsigned s = {start}; const int i = threadIdx.x;
        _Pragma("unroll 1") for (int pass = 0; pass < passes; ++pass) {{
        {lines} }}
        sums[i] = s; __syncthreads(); out[i] = s + 2 * sums[i ^ 1];
        }}""",
        name="climb.cu",
    )
    a, out = integers(0, 1000, THREADS + count - 1, "uint32"), ctx.zeros(THREADS, "uint32")
    before = time.process_time()
    module["climb"][1, THREADS](ctx.to_device(a), out, PASSES)
    result = out.to_host()
    seconds = time.process_time() - before

    s = np.full(THREADS, start, "uint32")
    for j in [*range(count)] * PASSES:
        s[a[j : j + THREADS] > s % 1000] += a[j]
    np.testing.assert_array_equal(result, s + 2 * s[np.arange(THREADS) ^ 1])
    return module["climb"], seconds


def test_ten_times_the_branches_take_under_fifteen_times_as_long_and_are_checked(ptx_ctx, cpu):
    first_launch(ptx_ctx, 1)
    _, small = first_launch(ptx_ctx, 30)
    climb, large = first_launch(ptx_ctx, 300)
    assert large < 15 * small
    climb[1, THREADS](ptx_ctx.zeros(300, "uint32"), ptx_ctx.zeros(THREADS, "uint32"), 1)
    with pytest.raises(kerna.StoppedError, match=r"thread \(1, 0, 0\).*climb\.cu:303 "):
        ptx_ctx.synchronize()
