import kerna
import numpy as np
import pytest
from kerna import blas

from support import random_array

A, B, X, Y = random_array((5, 7)), random_array((7, 3)), random_array(7), random_array(5)


@pytest.fixture(scope="module", autouse=True)
def library(ctx):
    try:
        blas.axpy(1, ctx.zeros(1, "float32"), ctx.zeros(1, "float32"))
    except kerna.UnavailableError as reason:
        pytest.skip(str(reason))


def assert_close(result, expected):
    np.testing.assert_allclose(np.asarray(result), expected, rtol=1e-5, strict=True)


def test_matmul_takes_views_and_adds_to_out(ctx):
    # One layout, since CLBlast takes seconds to compile each. The C suite has the others.
    a, b = ctx.to_device(A.T).T, ctx.to_device(B)
    assert_close(blas.matmul(a, b), A @ B)
    out = ctx.to_device(np.ones((5, 3), "float32"))
    assert blas.matmul(a, b, out, alpha=2, beta=3, stream=ctx.stream()) is out
    assert_close(out, 2 * A @ B + 3)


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
