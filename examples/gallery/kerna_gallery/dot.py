"""A dot product, reduced in shared memory."""

from pathlib import Path

import kerna
import numpy as np

from . import _dot
from .common import load, timed

COUNT = 1_000_003


def main(context: kerna.Context, out: Path) -> None:
    host_a, host_b = np.random.default_rng().random((2, COUNT), np.float32)
    a, b = context.to_device(host_a), context.to_device(host_b)
    kernel = load(context, "dot")["partial_dots"]
    what = f"dot product of {COUNT:,} floats"
    result = timed(context, what, lambda: _dot.dot(context, kernel, a, b))
    np.testing.assert_allclose(result, host_a.astype(np.float64) @ host_b, rtol=1e-6)
