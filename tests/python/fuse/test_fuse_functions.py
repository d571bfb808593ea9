"""The functions that are made of several rows of the table, or that NumPy lacks."""

import itertools
import math

import kerna
import numpy as np
import pytest
from kerna._jit import eager

from support import assert_holds

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def test_floats_come_apart_and_together_as_in_numpy(ctx):
    def parts(exponents, *arrays):
        return [
            part for x in arrays for part in (*np.frexp(x), *np.modf(x), np.ldexp(x, exponents))
        ]

    values = np.array([0, -0.0, 0.3, -2.5, 1000, 2.0**-20, np.inf, -np.inf, np.nan])
    hosts = [np.array([3, -1, -20, 0, 7, 2**40, -9, 1, 0]), *map(values.astype, "efd")]
    results = kerna.fuse(parts)(*map(ctx.to_device, hosts))
    for result, expected in zip(results, parts(*hosts), strict=True):
        assert_holds(result, expected)


def test_the_neighbours_of_every_float16_are_numpys(ctx):
    def neighbours(x):
        return np.nextafter(x, np.inf), np.nextafter(x, 0), np.spacing(x)

    host = np.arange(1 << 16, dtype="uint16").view("float16")
    results = kerna.fuse(neighbours)(ctx.to_device(host))
    for result, expected in zip(results, neighbours(host), strict=True):
        assert_holds(result, expected)


def test_complex_functions_have_c99s_values_at_infinities_and_nan(ctx):
    names = (
        "exp",
        "log",
        "sqrt",
        "sinh",
        "cosh",
        "tanh",
        "arcsinh",
        "arccosh",
        "arctanh",
        "arccos",
    )
    parts = [0.0, -0.0, 1.0, -2.0, 30.0, np.inf, -np.inf, np.nan]
    host = np.array([complex(*pair) for pair in itertools.product(parts, repeat=2)])
    results = kerna.fuse(lambda z: [getattr(np, name)(z) for name in names])(ctx.to_device(host))
    for name, result in zip(names, results, strict=True):
        ours, theirs = (
            each.view(float).reshape(-1, 2) for each in (result.to_host(), getattr(np, name)(host))
        )
        # Where an operand is NaN, or a result beside it, C99 leaves some signs open.
        is_open = np.isnan(host) | np.isnan(theirs).any(axis=1)
        ours[is_open], theirs[is_open] = abs(ours[is_open]), abs(theirs[is_open])
        np.testing.assert_allclose(ours, theirs, rtol=1e-14, atol=1e-300, err_msg=name)


def test_a_special_function_runs_alone_and_in_a_fused_function(ctx):
    erf, host = eager.elementwise("erf"), np.arange(-3, 4)
    expected = np.array([math.erf(each) for each in host])
    x = ctx.to_device(host)
    np.testing.assert_allclose(erf(x).to_host(), expected, rtol=1e-14, strict=True)
    twice = kerna.fuse(lambda x: 2 * erf(x, dtype="float32"))(x).to_host()
    np.testing.assert_allclose(twice, 2 * expected.astype("float32"), rtol=1e-6, strict=True)


def test_kernas_own_operations_take_numbers_options_and_out(ctx):
    host = np.arange(6, dtype="int32").reshape(2, 3)
    x, out = ctx.to_device(host), ctx.zeros(3, "int64")
    assert eager.function("sum", x, axis=0, out=out) is out
    assert_holds(out, host.sum(axis=0))
    assert_holds(eager.function("where", x, 1.5, [1, 2, 3]), np.where(host, 1.5, [1, 2, 3]))
    with ctx.selected():
        assert_holds(eager.elementwise("add")(1, 2), np.asarray(3))
