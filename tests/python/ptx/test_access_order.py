"""A thread's own loads and stores keep their order when threads run as the lanes of a vector."""

import os
import random

import numpy as np
import pytest
from launching import integers

SEEDS = int(os.environ.get("KERNA_TEST_SEEDS", 6))
THREADS = 256


def generate(rng):
    """Steps of (pointer, element, is a store). Each thread has `width` elements to itself."""
    width = rng.choice([2, 2, 3, 4, 8])
    count = rng.choice([2, 3, 3, 4, 5, 6, 8])
    return width, [
        (rng.choice("pq"), rng.randrange(width), rng.random() < 0.5) for _ in range(count)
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
    mix = ptx_ctx.compile(source, check=[False, "none"][seed % 2])["mix"]
    for overlap in ("none", "same", "shifted"):
        sums, hosts, arrays, arguments = np.arange(THREADS, dtype="uint32"), [], [], []
        for width, steps in phases:
            # Shifted, q must still keep within each thread's own elements.
            room = width - 1 - max((at for name, at, _ in steps if name == "q"), default=0)
            starts = {"p": 0, "q": {"none": width * THREADS, "same": 0, "shifted": room}[overlap]}
            hosts.append(integers(0, 1 << 32, 2 * width * THREADS, "uint32", seed))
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
            np.testing.assert_array_equal(array.to_host(), host, f"{overlap}: {phase}")
        np.testing.assert_array_equal(total.to_host(), sums, f"{overlap}: {phases}")
