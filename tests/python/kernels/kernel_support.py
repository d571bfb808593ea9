"""What the tests of Python kernels share."""

import cmath
import itertools
import linecache
import math
import os
import textwrap

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from kerna import cuda

INTEGERS = [np.dtype(char) for char in "bhiqBHIQ"]
FLOATS = [np.dtype(char) for char in "efd"]
COMPLEXES = [np.dtype(char) for char in "FD"]
BOOL = np.dtype(bool)

# Each example is a large kernel, and costs PoCL seconds.
few_examples = settings(
    max_examples=int(os.environ.get("KERNA_TEST_EXAMPLES", 2)),
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)

_files = itertools.count()


def function_from(text, name="kernel", **names):
    """A function of generated text, whose source can be found as a notebook cell's can."""
    text, file = textwrap.dedent(text), f"<generated {next(_files)}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    names = {"np": np, "math": math, "cmath": cmath, "cuda": cuda} | names
    exec(compile(text, file, "exec"), names)
    return names[name]


def poisoned(shape, dtype="int64"):
    return np.full(shape, 77, dtype)


def assert_runs_as_in_python(function, *arguments, **options):
    """One thread leaves in the arrays what Python itself does."""
    ours, theirs = ([np.copy(x, "K") if isinstance(x, np.ndarray) else x for x in arguments]
                    for _ in range(2))  # fmt: skip
    cuda.jit(function, **options)[1, 1](*ours)
    with np.errstate(all="ignore"):
        function(*theirs)
    changed = False
    for got, expected, before in zip(ours, theirs, arguments, strict=True):
        if isinstance(before, np.ndarray):
            changed |= expected.tobytes() != before.tobytes()
            if before.dtype.kind in "fc":
                np.testing.assert_allclose(got, expected, rtol=8 * np.finfo(before.dtype).eps)
            else:
                np.testing.assert_array_equal(got, expected)
    assert changed


def edge_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "c":
        parts = [0.0, -0.0, 1.0, -0.5, 2.25, -3.0, 1e-3, 11.5]
        return np.array([complex(x, y) for x in parts for y in parts], dtype)
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        sizes = [0, 0.1, 0.5, 1, 1.5, 2.5, 3, 7, 300.75, limits.tiny, limits.max, np.inf]
        return np.array([*sizes, *(-np.array(sizes, dtype)), np.nan], dtype)
    limits = np.iinfo(dtype)
    values = [0, 1, 2, 3, 7, 8, 31, 32, 63, 64, 100, limits.max - 1, limits.max, limits.max // 3]
    negatives = [-1, -2, -7, -100, limits.min + 1, limits.min] * (dtype.kind == "i")
    return np.array(values + negatives, dtype)
