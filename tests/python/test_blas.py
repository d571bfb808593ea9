"""Products, held against NumPy's. Most numbers are small integers, so that every sum is exact."""

import os
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from kerna import blas
from layouts import laid_out, layouts

from support import assert_holds, random_array, run

A, B, X, Y = random_array((5, 7)), random_array((7, 3)), random_array(7), random_array(5)
IS_SWEEP = bool(os.environ.get("KERNA_TEST_SWEEP"))


def assert_close(result, expected):
    np.testing.assert_allclose(np.asarray(result), expected, rtol=1e-5, strict=True)


def whole_numbers(shape, dtype, seed=0):
    """Integers take any value, and so wrap around."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.2)
    values = rng.integers(-3, 4, shape) + 1j * rng.integers(-3, 4, shape)
    return np.asarray(values if dtype.kind == "c" else values.real).astype(dtype)


@pytest.fixture(params=[np.dtype(char) for char in "fFdDe?bqHi"], ids=str)
def dtype(request, device):
    if request.param.char in "dD" and not device.has_float64:
        pytest.skip("takes a device with float64")
    if request.param.char not in "fFeb" and device.is_cpu and not IS_SWEEP:
        pytest.skip("each type takes seconds to compile for a CPU; set KERNA_TEST_SWEEP=1")
    return request.param


def test_any_shapes_layouts_and_factors(ctx, dtype):
    factors = {"b": [True], "f": [1, -2], "c": [1, 2 - 1j]}.get(dtype.kind, [1, 3])

    @settings(max_examples=600 if IS_SWEEP else 60)
    @given(data=st.data())
    def check(data):
        draw = data.draw
        shapes = mutually_broadcastable_shapes(
            signature=np.matmul.signature, min_side=draw(st.sampled_from([2, 1, 0])), max_side=4
        )
        (left, right), shape = draw(shapes)
        a, b, c = (whole_numbers(each, dtype, i) for i, each in enumerate((left, right, shape)))
        alpha = dtype.type(draw(st.sampled_from(factors)))
        beta = dtype.type(draw(st.sampled_from([0, *factors])))
        conjugate_a, conjugate_b = (dtype.kind == "c" and draw(st.booleans()) for _ in "ab")
        product = (a.conj() if conjugate_a else a) @ (b.conj() if conjugate_b else b)
        expected = np.add(np.multiply(alpha, product), beta * c)
        if beta == 0 and dtype.kind in "fc":
            c[...] = np.nan

        a, b, c = (laid_out(ctx, host, draw(layouts(host.ndim))) for host in (a, b, c))
        options = {"conjugate_a": conjugate_a, "conjugate_b": conjugate_b}
        assert_holds(blas.matmul(a, b, c, alpha=alpha, beta=beta, **options), expected)

    check()


@pytest.mark.parametrize(
    "left, right",
    [
        ((101, 135), (135, 147)),  # several tiles, with edges
        ((2, 1, 17, 20), (3, 20, 19)),  # each is broadcast
        ((18, 4500), (4500, 17)),  # one tile, whose sum is shared out
        ((300, 200), (200,)),
    ],
    ids=str,
)
def test_products_larger_than_a_tile(ctx, dtype, left, right):
    a, b = whole_numbers(left, dtype, 1), whole_numbers(right, dtype, 2)
    wide = np.dtype("f") if dtype.char == "e" else dtype
    product = a.astype(wide) @ b.astype(wide)
    c = whole_numbers(product.shape, dtype, 3)
    for orders in "CCC", "FFC", "CFF":
        x, y, z = (
            ctx.to_device(np.asarray(host, order=order))
            for host, order in zip((a, b, c), orders, strict=True)
        )
        assert_holds(blas.matmul(x, y, z, beta=1), (product + c).astype(dtype))


def test_a_large_product_is_as_accurate_as_float32_allows(ctx):
    a, b = random_array((1030, 260)) - 50, random_array((260, 1025)) - 50
    exact = a.astype("d") @ b
    error = blas.matmul(ctx.to_device(a), ctx.to_device(b)).to_host() - exact
    assert np.linalg.norm(error) < 1e-6 * np.linalg.norm(exact)


def test_float16_is_summed_in_float32(ctx):
    ones = ctx.to_device(np.ones((20, 6000), "float16"))
    assert_holds(blas.matmul(ones, ones.T), np.full((20, 20), 6000, "float16"))
    assert_holds(blas.matmul(ones, ones[0], alpha=0.5), np.full(20, 3000, "float16"))


def test_bfloat16(ctx):
    def rounded_bits(values):
        bits = values.view("uint32")
        return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype("uint16")

    a = whole_numbers((20, 300), "f")
    x = ctx.to_device(rounded_bits(a)).view("bfloat16")
    assert_holds(blas.matmul(x, x.T).view("uint16"), rounded_bits(a @ a.T))


def test_infinities_do_not_spread_through_padding_or_factors(ctx):
    a, b = np.ones((17, 3), "f"), np.ones((3, 19), "f")
    a[2, 1], b[0, 18] = np.inf, np.inf
    assert_holds(blas.matmul(ctx.to_device(a), ctx.to_device(b)), np.einsum("ik,kj", a, b))
    z = ctx.to_device(np.array([complex(np.inf, 1)], "F"))
    assert_holds(blas.axpy(2, z, z.copy()), np.array([complex(np.inf, 3)], "F"))


def test_axpy_takes_complex_factors(ctx):
    x, y = whole_numbers((4, 5), "F", 1), whole_numbers((4, 5), "F", 2)
    result = blas.axpy(1j, ctx.to_device(x), ctx.to_device(y), beta=2 - 1j, stream=ctx.stream())
    assert_holds(result, 1j * x + (2 - 1j) * y)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_operands_do_not_count_with_an_alpha_of_zero(ctx, dtype):
    host, bad = whole_numbers((40, 40), dtype, 1), ctx.to_device(np.full((40, 40), np.nan, dtype))
    assert_holds(blas.axpy(0, bad, ctx.to_device(host)), host)
    assert_holds(blas.matmul(bad, bad, ctx.to_device(host), alpha=0, beta=2), 2 * host)


def test_the_kernels_for_a_gpu_run_on_a_cpu(cpu, device):
    if "KERNA_OPS_PLANS" in os.environ:
        pytest.skip("they are what this run uses")
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "than_a_tile and int8"]
    run(command, KERNA_OPS_PLANS="cuda", KERNA_DEVICE=device.id)


def test_vector_operations_agree_with_numpy(ctx):
    a, x, y = ctx.to_device(A), ctx.to_device(X), ctx.to_device(Y)
    assert_close(blas.gemv(a, x), A @ X)
    assert_close(blas.dot(x, x), X @ X)
    assert_close(blas.dot(x, x, out=ctx.empty((), "float32")), X @ X)
    assert_close(blas.axpy(2, x[:5], y), 2 * X[:5] + Y)


def test_wrong_operands_are_named(ctx):
    a = ctx.to_device(A)
    with pytest.raises(ValueError, match=r"5\D+7.*3\D+7"):
        blas.matmul(a, ctx.to_device(B).T)
    with pytest.raises(TypeError, match="float64"):
        blas.matmul(a, ctx.to_device(B, "float64"))
    with pytest.raises(TypeError, match="to_device"):
        blas.matmul(a, B)
    with pytest.raises(ValueError, match="beta"):
        blas.matmul(a, ctx.to_device(B), beta=1)
    with pytest.raises(TypeError, match=r"alpha takes float32.*1i"):
        blas.axpy(1j, a, a)
    with pytest.raises(TypeError, match="alpha takes a number, not a str"):
        blas.axpy("2", a, a)
