"""Fourier transforms, held against NumPy's in double precision."""

import os
import sys

import kerna
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kerna._runtime.ops.fourier import transform
from layouts import laid_out, layouts

from support import run

EXAMPLES = 3000 if os.environ.get("KERNA_TEST_SWEEP") else 200


def signal(shape, dtype, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    return np.asarray(values if np.dtype(dtype).kind == "c" else values.real).astype(dtype)


def expected(x, axes, lengths, kind, inverse):
    """With no normalisation. NumPy's real transforms go one way, so the other conjugates."""
    x = x.astype(np.result_type(x, "float64"))
    if not axes:
        return x.real if kind == "c2r" else x + 0j
    if kind == "c2r":
        return np.fft.irfftn(x if inverse else x.conj(), lengths, axes, norm="forward")
    if kind == "r2c":
        spectrum = np.fft.rfftn(x, lengths, axes)
        return spectrum.conj() if inverse else spectrum
    return np.fft.ifftn(x, lengths, axes, "forward") if inverse else np.fft.fftn(x, lengths, axes)


def assert_close(result, wanted, roundings=8):
    """Within so many roundings of the answer, in the mean square."""
    host = result.to_host()
    assert host.shape == wanted.shape
    error = np.linalg.norm((host - wanted).ravel())
    assert error <= roundings * np.finfo(host.dtype).eps * np.linalg.norm(wanted.ravel())


@pytest.fixture(params=["f", "d"], ids=["float32", "float64"])
def real(request, device):
    if request.param == "d" and not device.has_float64:
        pytest.skip("takes a device with float64")
    return request.param


@pytest.fixture(scope="module")
def precisions(device):
    return st.sampled_from("fd" if device.has_float64 else "f")


@settings(max_examples=EXAMPLES)
@given(data=st.data())
def test_any_kind_axes_lengths_and_layout(ctx, precisions, data):
    draw = data.draw
    ndim = draw(st.integers(0, 5))
    extents = st.integers(1, 40 if ndim < 3 else 6)
    shape = draw(st.tuples(*[extents] * ndim))
    axes = draw(st.permutations(range(ndim)))[draw(st.integers(0, ndim)) :]
    lengths = [draw(st.just(shape[axis]) | extents) for axis in axes]
    kind, inverse = draw(st.sampled_from(["c2c", "r2c", "c2r"])), draw(st.booleans())
    scale, real = draw(st.sampled_from([1, 0.375])), draw(precisions)
    is_complex = kind == "c2r" or (kind == "c2c" and draw(st.integers(0, 3)) < 3)
    host = signal(shape, real.upper() if is_complex else real)
    wanted = scale * expected(host, axes, lengths, kind, inverse)
    poison = np.full(wanted.shape, np.nan, real if kind == "c2r" else real.upper())

    x, out = laid_out(ctx, host, draw(layouts(ndim))), laid_out(ctx, poison, draw(layouts(ndim)))
    transform(x, axes, lengths, kind=kind, inverse=inverse, scale=scale, out=out)
    assert_close(out, wanted, roundings=8 if wanted.size > 8 else 100)
    np.testing.assert_array_equal(x.to_host(), host)


def test_every_kind_of_length_is_accurate(ctx, real):
    primes, mixed = [67, 257, 1009, 8191], [7 * 11 * 13, 29 * 31, 2 * 37, 3**7, 5**4 * 8, 16 * 77]
    long = [] if "KERNA_OPS_PLANS" in os.environ else [1 << 18, 100_003]
    for length in [*range(1, 34), *primes, *mixed, 512, 1024, 2048, *long]:
        for kind, dtype in ("c2c", real.upper()), ("r2c", real), ("c2r", real.upper()):
            host = signal((3, length // 2 + 1 if kind == "c2r" else length), dtype)
            result = transform(ctx.to_device(host), [-1], [length], kind=kind)
            assert_close(result, expected(host, [1], [length], kind, False), roundings=8)


def test_a_large_batch_may_lie_on_both_sides_of_the_axis(ctx):
    host = signal((50, 64, 45), "F")
    assert_close(transform(ctx.to_device(host), [1]), np.fft.fft(host.astype("D"), axis=1))


def test_the_output_may_overlap_the_input(ctx):
    host = signal((6, 64), "F")
    x = ctx.to_device(host)
    assert_close(transform(x, [0, 1], out=x), np.fft.fft2(host.astype("D")))
    x.copy_from(host)
    assert_close(transform(x[:5], [1], out=x[1:]), np.fft.fft(host[:5].astype("D")))
    x.copy_from(host)
    reals = x.view("f")[:, :126]
    assert_close(transform(x, [1], kind="c2r", out=reals), expected(host, [1], [126], "c2r", False))


def test_real_numbers_need_not_be_aligned_as_complex_ones(ctx):
    host = signal(33, "f")
    x = ctx.to_device(host)
    spectrum = transform(x[1:], [0], kind="r2c")
    assert_close(spectrum, np.fft.rfft(host[1:].astype("d")))
    transform(spectrum, [0], kind="c2r", inverse=True, scale=2 / 32, out=x[1:])
    assert_close(x, np.r_[host[0], 2 * host[1:]])


def test_empty_arrays(ctx):
    assert transform(ctx.empty((0, 8), "f"), [1], kind="r2c").shape == (0, 5)
    out = ctx.to_device(np.full((2, 4), np.nan, "F"))
    assert not transform(ctx.empty((2, 0), "F"), [1], [4], out=out).to_host().any()
    with pytest.raises(ValueError, match="at least 1, but got 0 along axis 1"):
        transform(ctx.empty((2, 0), "F"), [1])


def test_a_graph_keeps_its_plans_and_scratch(ctx):
    x, stream = ctx.zeros((4, 74), "f"), ctx.stream()
    with stream.record_graph() as graph:
        spectrum = transform(x, [0, 1], kind="r2c", stream=stream)
        back = transform(
            spectrum, [0, 1], kind="c2r", inverse=True, scale=1 / x.size, stream=stream
        )
    for length in range(2, 50):  # more plans than are cached
        transform(ctx.zeros(length, "F"), [0])
    for seed in 1, 2:
        host = signal(x.shape, "f", seed)
        x.copy_from(host)
        graph.launch()
        assert_close(spectrum, np.fft.rfft2(host.astype("d")))
        assert_close(back, host)


def test_streams_may_run_one_shape_at_once(ctx):
    hosts = [signal((8, 1009), "F", seed) for seed in range(4)]
    inputs = [(ctx.to_device(host), ctx.stream()) for host in hosts]
    results = [transform(x, [1], stream=stream) for x, stream in inputs * 3]
    for host, result in zip(hosts * 3, results, strict=True):
        assert_close(result, np.fft.fft(host.astype("D")))


def test_wrong_requests_are_named(ctx):
    x = ctx.zeros((4, 6), "F")
    with pytest.raises(ValueError, match="axis 1 is repeated"):
        transform(x, [1, -1])
    with pytest.raises(IndexError):
        transform(x, [2])
    with pytest.raises(ValueError, match=r"to \(4, 6\).*output \(4, 5\)"):
        transform(x, [1], out=x[:, :5])
    with pytest.raises(TypeError, match="complex64 and complex128"):
        transform(x, [1], out=ctx.empty((4, 6), "D"))
    with pytest.raises(kerna.Error, match="int32"):
        transform(ctx.zeros(4, "int32"), [0])


def test_the_kernels_for_a_gpu_run_on_a_cpu(cpu, device):
    if "KERNA_OPS_PLANS" in os.environ:
        pytest.skip("they are what this run uses")
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "accurate and float32"]
    run(command, KERNA_OPS_PLANS="opencl", KERNA_DEVICE=device.id)
