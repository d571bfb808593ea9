"""Scales a matrix's rows to length 1, with clusters of blocks and tiles that TMA copies."""

import math
import sys
from pathlib import Path

import kerna
import numpy as np

ROWS, COLUMNS = 20_003, 1_500
TILE = (8, 256)


def main() -> int:
    context = kerna.device().create_context()
    if not {"clusters", "tensor_maps"} <= set(context.device.features):
        print(f"{context.device.name} has no clusters or TMA; they take an H100 or later, on CUDA.")
        return 77
    kernel = context.load(Path(__file__).with_suffix(".cu"))["normalise_rows"]

    host = np.random.default_rng(1).standard_normal((ROWS, COLUMNS), "float32")
    matrix, result = context.to_device(host), context.zeros(host.shape, "float32")
    maps = context.tensor_map(matrix, TILE), context.tensor_map(result, TILE)
    across, down = math.ceil(COLUMNS / TILE[1]), math.ceil(ROWS / TILE[0])
    launch = kernel.for_blocks((across, down), (32, TILE[0]), cluster=across)

    launch(*maps)  # The first launch loads the kernel.
    start = context.default_stream.record_event()
    launch(*maps)
    seconds = context.default_stream.record_event().seconds_since(start)

    lengths = np.linalg.norm(host.astype("float64"), axis=1, keepdims=True)
    np.testing.assert_allclose(result.to_host(), host / lengths, rtol=1e-5)
    what = f"{ROWS} rows of {COLUMNS}, in clusters of {across} blocks"
    print(f"{what} on {context.device.name}: {seconds * 1e3:.3f} ms")
    return 0


if __name__ == "__main__":
    sys.exit(main())
