"""Adds two vectors."""

from pathlib import Path

import kerna
import numpy as np

from . import _vector_add
from .common import load, timed

COUNT = 1_000_003


def main(context: kerna.Context, out: Path) -> None:
    a, b = np.random.default_rng().random((2, COUNT), np.float32)
    total = np.full(COUNT, np.nan, np.float32)
    kernel = load(context, "vector_add")["vector_add"]
    what = f"adding {COUNT:,} floats, with the copies,"
    timed(context, what, lambda: _vector_add.add(context, kernel, a, b, total))
    np.testing.assert_array_equal(total, a + b)
