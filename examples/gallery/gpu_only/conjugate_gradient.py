"""Solves Poisson's equation by conjugate gradients, in one cooperative launch."""

import sys
from pathlib import Path

import kerna
import numpy as np

SIDE = 32 if kerna.device().is_cpu else 512
BLOCK = 256
TOLERANCE = 1e-8


def main() -> int:
    context = kerna.device().create_context()
    if "cooperative" not in context.device.features:
        print(f"{context.device.name} has no cooperative launches; they take CUDA or a CPU.")
        return 77
    solve = context.load(Path(__file__).with_suffix(".cu"))["solve"]

    # Kerna sees that the kernel synchronises its grid. Only the grid's size is ours to choose.
    blocks = min(solve.max_cooperative_blocks(BLOCK), SIDE * SIDE // BLOCK)
    sources = np.random.default_rng(1).standard_normal((SIDE, SIDE))
    b, x = context.to_device(sources), context.zeros(sources.shape, "float64")
    work, sums = context.empty((3, SIDE, SIDE), "float64"), context.empty((2, blocks), "float64")
    steps = context.zeros(1, "int32")

    start = context.default_stream.record_event()
    solve[blocks, BLOCK](b, x, SIDE, TOLERANCE, work, sums, steps)
    seconds = context.default_stream.record_event().seconds_since(start)

    u = np.pad(x.to_host(), 1)
    found = 4 * u[1:-1, 1:-1] - u[:-2, 1:-1] - u[2:, 1:-1] - u[1:-1, :-2] - u[1:-1, 2:]
    np.testing.assert_array_less(
        np.linalg.norm(found - sources), 2 * TOLERANCE * np.linalg.norm(sources)
    )
    what = f"{steps.to_host()[0]} steps on {SIDE}x{SIDE} points, in {blocks} blocks"
    print(f"{what} on {context.device.name}: {seconds * 1e3:.3f} ms")
    return 0


if __name__ == "__main__":
    sys.exit(main())
