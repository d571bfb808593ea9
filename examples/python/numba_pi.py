"""Estimates pi from random points, with a device function, a generator and a reduction."""

import math

import numpy as np
from kerna import cuda
from kerna.cuda.random import create_xoroshiro128p_states, xoroshiro128p_uniform_float32

THREADS, POINTS_EACH = 4096, 1000


@cuda.jit(device=True)
def random_point(states, i):
    return xoroshiro128p_uniform_float32(states, i), xoroshiro128p_uniform_float32(states, i)


@cuda.jit
def count_hits(states, hits):
    i = cuda.grid(1)
    if i >= len(hits):
        return
    inside = 0
    for _ in range(POINTS_EACH):
        x, y = random_point(states, i)
        inside += x * x + y * y <= 1
    hits[i] = inside


@cuda.reduce
def total(a, b):
    return a + b


def main() -> None:
    hits = cuda.device_array(THREADS, np.int64)
    count_hits.forall(THREADS)(create_xoroshiro128p_states(THREADS, seed=1), hits)
    estimate = 4 * total(hits) / (THREADS * POINTS_EACH)
    assert abs(estimate - math.pi) < 0.005, estimate
    print(f"On {cuda.get_current_device().name.decode()}: pi is about {estimate:.4f}")


if __name__ == "__main__":
    main()
