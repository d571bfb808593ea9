"""Scans, searches for the least and greatest, and reductions by any associative ufunc."""

import kerna
import numpy as np
import pytest
from kerna._jit import eager

from support import assert_holds

HOST = np.random.default_rng(3).integers(-9, 10, (5, 7, 3)).astype("int8")


def assert_matches(function, ctx, *hosts):
    results = kerna.fuse(function)(*map(ctx.to_device, hosts))
    for result, expected in zip(results, function(*hosts), strict=True):
        assert_holds(result, np.asarray(expected))


@pytest.mark.via_cuda_c
def test_scans_have_numpys_type_and_value(ctx):
    def scans(x):
        running = np.maximum.accumulate(x, axis=1), np.logical_xor.accumulate(x > 0, axis=1)
        return np.cumsum(x * 2, axis=1) - x, x.cumprod(1, "float64"), *running

    assert_matches(scans, ctx, HOST)


def test_a_scan_with_no_axis_flattens_in_row_major_order(ctx):
    x = ctx.to_device(HOST).T
    assert_holds(x.cumsum(), HOST.T.cumsum())
    assert_holds(x[:0].cumsum(), HOST.T[:0].cumsum())
    with pytest.raises(kerna.CompileError, match="give an axis"):
        kerna.fuse(np.cumsum)(x)


@pytest.mark.via_cuda_c
@pytest.mark.parametrize("axis", [None, 1])
def test_a_search_finds_the_first_best_or_the_first_nan(ctx, axis):
    def searches(x, z):
        return x.argmax(axis), np.argmin(x, axis, keepdims=True), z.argmax(axis), z.argmin(axis)

    z = HOST // 4 + 1j * HOST[::-1]
    assert_matches(searches, ctx, HOST.astype("float32"), z)
    with_nans = np.where(HOST == 3, np.nan, HOST).astype("float32")
    assert_matches(searches, ctx, with_nans, z + with_nans * 0)
    with pytest.raises(ValueError, match="no argmax"):
        ctx.zeros(0).argmax()


def test_any_associative_ufunc_reduces(ctx):
    def totals(x, y):
        bits = (each.reduce(x | 1, (0, 2)) for each in (np.bitwise_and, np.bitwise_xor, np.gcd))
        return *bits, np.fmax.reduce(y, (0, 2))

    assert_matches(totals, ctx, HOST, np.where(HOST > 5, np.nan, HOST))
    with pytest.raises(kerna.CompileError, match="not associative"):
        kerna.fuse(np.subtract.reduce)(ctx.to_device(HOST))


def test_indices_count_from_zero(ctx):
    for count in (0, 1, 1000):
        assert_holds(eager.indices(ctx, count), np.arange(count))
