"""Multiplies two square matrices by BLAS, and by the textbook's tiled kernel."""

import sys
from pathlib import Path

import kerna
import numpy as np

from . import _matmul
from .common import load, timed

SKIPPED = 77


def main(context: kerna.Context, out: Path) -> None:
    n = 300 if context.device.is_cpu else 2000
    host_a, host_b = np.random.default_rng().random((2, n, n), np.float32)
    expected = host_a.astype(np.float64) @ host_b
    a, b = context.to_device(host_a), context.to_device(host_b)
    product = context.empty((n, n), "float32")
    kernel = load(context, "matmul")["tiled_matmul"]

    product.fill(np.nan)
    timed(context, f"{n}x{n} product by a kernel", lambda: _matmul.by_kernel(kernel, a, b, product))
    np.testing.assert_allclose(product.to_host(), expected, rtol=2e-5)

    product.fill(np.nan)
    try:
        timed(context, f"{n}x{n} product by BLAS", lambda: _matmul.by_blas(a, b, product))
    except kerna.UnavailableError as error:
        if context.device.backend == "cuda":
            raise
        print(f"skipped: {error}")
        sys.exit(SKIPPED)
    np.testing.assert_allclose(product.to_host(), expected, rtol=2e-5)
