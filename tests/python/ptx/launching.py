"""Builds the kernels of the corpus in several ways, and launches them on NumPy arrays."""

import os
from pathlib import Path

import kerna
import numpy as np
import pytest

KERNELS = Path(__file__).with_name("kernels")
ARCHITECTURES = {f"sm_{number}": number for number in (75, 80, 89, 90, 100, 120)}
BUILDS = {
    "default": [],
    "debug": ["-G"],
    "fast_math": ["--use_fast_math", "-lineinfo"],
    **{name: [f"-arch=compute_{number}"] for name, number in ARCHITECTURES.items()},
}
CHOSEN_BUILDS = os.environ.get("KERNA_TEST_BUILDS", "sample")
# Each build of a kernel costs PoCL about a second. These are the ones whose PTX differs most.
SAMPLED_BUILDS = {
    "test_a_fourier_transform": ["fast_math"],
    "test_pairs_of_halves": ["sm_120"],
    "test_recursion": ["sm_100"],
    "test_printf_writes_whole_lines": ["debug"],
    "test_a_tiled_transpose": ["debug"],
    "test_a_histogram_that_matches_equal_labels": ["sm_90"],
    "test_a_reduction_whose_last_warp_has_no_barrier": ["sm_75", "debug"],
}
# What these check is also checked by tests/translate, the gallery, or a kernel beside them.
long_form = pytest.mark.skipif(CHOSEN_BUILDS != "all", reason="runs with KERNA_TEST_BUILDS=all")
BLOCK_SIZES = [1, 32, 50, 201, 256]  # NVIDIA's OpenCL stops at 256.


class Launcher:
    """launch(name, grid, block, *arguments) runs a kernel, and updates the arrays in place."""

    def __init__(self, ctx, source, build):
        device = ctx.device
        if device.backend == "cuda" and divmod(ARCHITECTURES.get(build, 0), 10) > device.capability:
            pytest.skip(f"this GPU is older than {build}")
        self.ctx = ctx
        self.module = ctx.load(KERNELS / source, options=BUILDS[build])

    def __call__(self, name, grid, block, *arguments, shared=0):
        try:
            kernel = self.module[name]
        except kerna.capi.UnsupportedError as refusal:
            if self.ctx.device.backend == "cuda" or self.ctx.device.is_cpu:
                raise
            pytest.skip(f"an OpenCL GPU runs only some kernels: {refusal}")
        copies = [self.ctx.to_device(x) if isinstance(x, np.ndarray) else x for x in arguments]
        kernel[grid, block, None, shared](*copies)
        for argument, copy in zip(arguments, copies, strict=True):
            if isinstance(argument, np.ndarray):
                copy.to_host(out=argument)


def cover(count, block):
    """The blocks that it takes to give each of `count` items a thread."""
    return -(-count // block)


def poisoned(shape, dtype):
    return np.full(shape, np.nan if np.dtype(dtype).kind == "f" else 113, dtype)


def integers(low, high, shape, dtype="int32", seed=1):
    return np.random.default_rng(seed).integers(low, high, shape, dtype)


def reals(low, high, shape, dtype="float32", seed=2):
    return np.random.default_rng(seed).uniform(low, high, shape).astype(dtype)


def sparse_product(rows):
    """The arguments of a product in compressed-row form, with some rows empty; and its result."""
    density = reals(-0.1, 0.6, (rows, 1), seed=3)
    matrix = reals(1, 2, (rows, 90)) * (reals(0, 1, (rows, 90), seed=4) < density)
    starts = np.append(0, np.count_nonzero(matrix, axis=1).cumsum()).astype("int32")
    x = reals(1, 2, 90)
    return (starts, matrix.nonzero()[1].astype("int32"), matrix[matrix != 0], x), matrix @ x


def by_warp(function, values):
    """Applies a function to each warp's part of each row, where a row is a block."""
    warps = np.split(values, range(32, values.shape[-1], 32), axis=-1)
    return np.concatenate([function(warp) for warp in warps], axis=-1)
