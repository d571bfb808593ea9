"""A thread's own loads and stores keep their order when threads run as the lanes of a vector."""

import itertools
import os
import random

import numpy as np
import pytest
from launching import integers

SEEDS = int(os.environ.get("KERNA_TEST_SEEDS", 6))
THREADS = 256


def generate(rng):
    """Steps of (pointer, element, is a store). Each thread has `width` elements to itself."""
    width = rng.choice([2, 2, 2, 3, 4])
    kinds = rng.choice(
        ["lsl", "lsl", "sls", "sss", "lsll", "lslsl", "llssll", "sll", "lss", "llss"]
    )
    # Of two accesses through one pointer, NVRTC would remove many.
    pointers = rng.choice(["pq", "pq", "pq", "ppq", "pqq", "p"]) * len(kinds)
    # Each pointer goes through the elements in turn, as in code that LLVM joins into vectors.
    cursors = {name: itertools.count(rng.randrange(width)) for name in "pq"}
    return width, [
        (name, next(cursors[name]) % width, kind == "s")
        for name, kind in zip(pointers, kinds, strict=False)
    ]


def write_phase(width, steps, suffix):
    return "".join(
        f"{pointer}{suffix}[{width} * i + {at}] = sum + {n};\n"
        if is_store
        else f"sum = 3 * sum + {pointer}{suffix}[{width} * i + {at}];\n"
        for n, (pointer, at, is_store) in enumerate(steps)
    )


@pytest.mark.parametrize("seed", range(SEEDS))
def test_generated_kernels_that_read_write_and_read_again(ptx_ctx, cpu, seed):
    rng = random.Random(seed)
    # A barrier starts a new loop over threads, so one build tries several patterns.
    phases = [generate(rng) for _ in range(8)]
    pointers = ", ".join(f"unsigned* p{n}, unsigned* q{n}" for n in range(len(phases)))
    body = "__syncthreads();\n".join(write_phase(*phase, n) for n, phase in enumerate(phases))
    source = f"""__global__ void mix({pointers}, unsigned* total) {{
      const long long i = threadIdx.x;
      unsigned sum = i;
      {body}
      __syncthreads();
      total[i] = sum;
    }}"""
    mix = ptx_ctx.compile(source, check=False if seed % 4 == 0 else "none")["mix"]
    for shift in (None, -2, -1, 0, 1, 2):
        sums, hosts, arrays, arguments = np.arange(THREADS, dtype="uint32"), [], [], []
        for width, steps in phases:
            # Where q overlaps p, it must still keep within each thread's own elements.
            used = [at for name, at, _ in steps if name == "q"] or [0]
            room = -min(used), width - 1 - max(used)
            distance = width * THREADS if shift is None else int(np.clip(shift, *room))
            starts = {"p": width, "q": width + distance}
            hosts.append(integers(0, 1 << 32, 3 * width * THREADS, "uint32", seed))
            arrays.append(ptx_ctx.to_device(hosts[-1]))
            arguments += [arrays[-1][start:] for start in starts.values()]
            for n, (name, at, is_store) in enumerate(steps):
                cells = hosts[-1][starts[name] + at :: width][:THREADS]
                if is_store:
                    cells[:] = sums + n
                else:
                    sums = 3 * sums + cells
        total = ptx_ctx.zeros(THREADS, "uint32")
        mix[1, THREADS](*arguments, total)
        for array, host, phase in zip(arrays, hosts, phases, strict=True):
            np.testing.assert_array_equal(array.to_host(), host, f"{shift}: {phase}")
        np.testing.assert_array_equal(total.to_host(), sums, f"{shift}: {phases}")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a[i] = x[i]; b[i] = x[i] * x[i];", lambda x: (x, x * x)),
        ("a[i] = x[i] + 1; b[i] = x[i];", lambda x: (x + 1, x)),
        ("a[i] = x[i] + 1; b[i] = 0; x[i] = a[i];", lambda x: (x + 1, 0 * x)),
    ],
)
@pytest.mark.parametrize("real", ["float", "double"])
def test_an_element_that_is_both_copied_and_computed_with(ptx_ctx, body, expected, real):
    source = f"""__global__ void both(int n, {real}* x, {real}* a, {real}* b) {{
      const int i = blockIdx.x * 512 + threadIdx.x;
      if (i < n) {{ {body} }}
    }}"""
    host = integers(0, 1000, 1000, "int32").astype("float32" if real == "float" else "float64")
    x, a, b = (ptx_ctx.to_device(values) for values in (host, -host - 1, -host - 1))
    ptx_ctx.compile(source)["both"][2, 512](1000, x, a, b)
    np.testing.assert_array_equal([a.to_host(), b.to_host()], expected(host))
