import ctypes
import enum
from concurrent.futures import ThreadPoolExecutor

import kerna
import numpy as np
import pytest

from support import PARTICLE, assert_holds, kernels_for, random_array

A, B = random_array((2, 100))


class Particle(ctypes.Structure):
    _fields_ = (("mass", ctypes.c_float), ("id", ctypes.c_int), ("charge", ctypes.c_double))


class Level(enum.IntEnum):
    HIGH = 7


@pytest.fixture
def operands(ctx):
    return ctx.to_device(A), ctx.to_device(B), ctx.to_device(np.full(100, np.nan, "float32"))


def stored(ctx, kernels, *scalars):
    reals, integers = ctx.zeros(3, "float32"), ctx.zeros(3, "int64")
    kernels["store"][1, 1](reals, integers, *scalars)
    return reals.to_host().tolist() + integers.to_host().tolist()


def test_a_kernel_adds_two_arrays(kernels, operands):
    kernels["add"][4, 32](*operands, 100)
    assert_holds(operands[2], A + B)


@pytest.mark.parametrize(
    "scalars",
    [
        (2.0, 7, 2**64 - 1, True, 1 + 3j),
        (2, np.int64(7), np.uint64(2**64 - 1), 1, np.complex64(1 + 3j)),
        (np.float64(2), Level.HIGH, 2**64 - 1, np.True_, np.float32([1, 3])),
        (ctypes.c_float(2), np.array(7), 2**64 - 1, np.uint8(1), (ctypes.c_float * 2)(1, 3)),
    ],
)
def test_numbers_take_the_declared_type(ctx, kernels, scalars):
    assert stored(ctx, kernels, *scalars) == [2, 1, 3, 7, -1, 1]


def test_a_huge_integer_still_fits_a_float(ctx, kernels):
    assert stored(ctx, kernels, 2**100, 0, 0, 0, 0j)[0] == 2.0**100


@pytest.mark.parametrize(
    ("position", "value"),
    [(1, 2**40), (1, 2.5), (1, np.int64(2**40)), (2, -1), (2, 2**64), (1, -(2**63) - 1), (3, 256)],
)
def test_a_number_that_does_not_fit_is_refused(ctx, kernels, position, value):
    scalars = [2.0, 7, 1, 1, 0j]
    scalars[position] = value
    with pytest.raises((ValueError, TypeError), match=f"argument {position + 3}") as caught:
        stored(ctx, kernels, *scalars)
    assert isinstance(caught.value, kerna.Error)


def test_wrong_arguments_are_refused_before_anything_runs(ctx, kernels, operands):
    a, b, c = operands
    freed = a.copy()
    freed.free()
    launch = kernels["add"][4, 32]
    for arguments, kind, words in [
        ((a, b, c), TypeError, "4"),
        ((a, b, c, 100, 1), TypeError, "5"),
        ((a, b, c, *[1] * 300), (TypeError, ValueError), "303"),
        ((a, 5, c, 100), TypeError, "argument 2"),
        ((a, b, c, a), TypeError, "argument 4"),
        ((a, ctx.zeros(100, "float64"), c, 100), TypeError, "float32.*float64"),
        ((a, b[::2], c, 50), (TypeError, ValueError), "contiguous"),
        ((a, freed, c, 100), kerna.HandleError, "argument 2"),
        ((a, B, c, 100), TypeError, r"argument 2.*to_device.*kerna\.In"),
        ((a, np.array(1, "float32"), c, 1), TypeError, "to_device"),
        ((a, [1.0], c, 1), TypeError, "to_device"),
        ((a, b, c, "100"), TypeError, "argument 4.*str"),
        ((a, b, kerna.Out(B.tolist()), 100), TypeError, "NumPy array"),
        ((a, b, kerna.InOut(np.broadcast_to(B, 100)), 100), ValueError, "read-only"),
    ]:
        with pytest.raises(kind, match=words) as caught:
            launch(*arguments)
        assert isinstance(caught.value, kerna.Error)
    assert np.isnan(c.to_host()).all()
    launch(a, b, c, 100)
    assert_holds(c, A + B)


@pytest.mark.parametrize(
    ("key", "kind", "words"),
    [
        (4, TypeError, r"\[grid, block\]"),
        ((4, 32, None, 0, 0), TypeError, r"\[grid, block\]"),
        ((100 / 32, 32), TypeError, "grid.*3.125"),
        ((4, None), TypeError, "block"),
        ((-4, 32), ValueError, "negative"),
        ((2**64 + 4, 32), ValueError, "64 bits"),
        (((), 32), ValueError, "dimensions"),
        (((1, 1, 1, 1), 32), ValueError, "at most 3"),
        ((4, 0), ValueError, "block"),
        ((1, 2**20), ValueError, "block"),
        ((4, 32, 1024), TypeError, "stream"),
        ((4, 32, None, -1), ValueError, "shared_bytes"),
    ],
    ids=str,
)
def test_a_wrong_size_is_refused(kernels, operands, key, kind, words):
    with pytest.raises(kind, match=words) as caught:
        kernels["add"][key](*operands, 100)
    assert isinstance(caught.value, kerna.Error)


def test_a_sized_kernel_may_be_kept_and_called_again(ctx, operands):
    a, _, c = operands
    launch = ctx.load(kernels_for(ctx.device))["add"][4, 32]
    launch(*operands, 100)
    launch.__call__(a, c, c, 100)
    assert_holds(c, A + (A + B))
    with pytest.raises(kerna.Error, match="by position, not as n="):
        launch(*operands, n=100)


def test_a_call_without_a_size_says_how_to_give_one(kernels, operands):
    with pytest.raises(TypeError, match=r"add\[grid, block\]"):
        kernels["add"](*operands, 100)


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        (((5, 6, 7), (2, 3)), [5, 6, 7, 2, 3, 1]),
        ((np.int64(5), [2, 3], 0, 0), [5, 1, 1, 2, 3, 1]),
    ],
)
def test_grid_and_block_mean_what_they_mean_on_cuda(ctx, kernels, key, expected):
    out = ctx.zeros(6, "int32")
    kernels["sizes"][key](out)
    assert out.to_host().tolist() == expected


def test_a_thread_count_is_exact_unless_it_may_overshoot(ctx, kernels):
    out = ctx.zeros((2, 3), "int32")
    kernels["sizes"].for_threads((6, 35))(out)
    assert out.to_host().prod(axis=0).tolist() == [6, 35, 1]
    kernels["sizes"].for_threads((5, 4), (2, 3), may_overshoot=True)(out)
    assert out.to_host().tolist() == [[3, 2, 1], [2, 3, 1]]
    with pytest.raises(ValueError):
        kernels["sizes"].for_threads((5, 4), (2, 3))(out)


def test_an_empty_grid_does_nothing(ctx, kernels, operands):
    kernels["add"][0, 32](*operands, 100)
    nothing = ctx.empty((3, 0), "float32")
    kernels["add"].for_threads(0)(nothing, nothing, None, 0)
    assert np.isnan(operands[2].to_host()).all()


def test_shared_memory_is_sized_at_launch(ctx, kernels):
    values = ctx.to_device(A)
    kernels["reverse"][1, 100, None, 400](values)
    assert_holds(values, A[::-1])
    if kernels.language == "opencl":
        kernels["reverse"][1, 100](values, kerna.local(400))
        assert_holds(values, A)


@pytest.mark.parametrize(
    "particle",
    [
        np.array((1.5, 10, -2.0), PARTICLE),
        np.array([(1.5, 10, -2.0)], PARTICLE),
        np.array([(1.5, 10, -2.0)], PARTICLE)[0],
        np.array((1.5, 10, -2.0), PARTICLE.newbyteorder(">")),
        Particle(1.5, 10, -2.0),
    ],
    ids=["0-d", "1-d", "scalar", "big-endian", "ctypes"],
)
def test_structs_go_by_value_and_in_arrays(ctx, kernels, particle):
    particles = ctx.zeros(2, PARTICLE)
    kernels["place"][2, 1](particles, particle)
    assert_holds(particles, np.array([(1.5, 10, -2.0), (1.5, 11, -2.0)], PARTICLE))


def test_a_wrong_struct_is_refused(ctx, kernels):
    for particle in [np.zeros((), "f4,i4"), np.zeros(2, "float64"), 1.5]:
        with pytest.raises(TypeError, match="argument 2"):
            kernels["place"][2, 1](ctx.zeros(2, PARTICLE), particle)


def test_host_arrays_are_wrapped_for_one_launch(kernels):
    whole = np.full(200, -1, "float32")
    kernels["add"][4, 32](kerna.In(A[::-1]), kerna.In(B), kerna.Out(whole[::2]), 100)
    np.testing.assert_array_equal(whole[::2], A[::-1] + B)
    assert (whole[1::2] == -1).all()

    values = A.copy()
    kernels["add"][4, 32](kerna.In(values), kerna.In(B), kerna.InOut(values), 10)
    np.testing.assert_array_equal(values, np.concatenate([(A + B)[:10], A[10:]]))


def test_unchecked_passes_any_array_or_address(ctx, kernels, operands):
    a, b, c = operands
    has_addresses = ctx.device.backend == "cuda" or ctx.device.shares_host_memory
    pointer = b.ptr if has_addresses else b[::2]
    kernels["add"][4, 32](kerna.unchecked(a.view("int16")), kerna.unchecked(pointer), c, 100)
    assert_holds(c, A + B)
    with pytest.raises(TypeError, match="to_device"):
        kernels["add"][4, 32](kerna.unchecked(A), b, c, 100)


def test_a_launch_takes_many_arguments(ctx):
    names = [f"x{i}" for i in range(40)]
    start = "__global__ void f(" if ctx.device.backend == "cuda" else "__kernel void f(__global "
    weighted = " + ".join(f"{i + 1} * {name}" for i, name in enumerate(names))
    source = f"{start}int* out, int {', int '.join(names)}) {{ *out = {weighted}; }}"
    out = ctx.zeros(1, "int32")
    ctx.compile(source, ctx.device.backend)["f"][1, 1](out, *np.arange(40))
    assert out[0] == sum((i + 1) * i for i in range(40))


def test_eight_threads_share_one_kernel(ctx, kernels, operands):
    a, add = operands[0], kernels["add"]

    def work(seed):
        total = ctx.to_device(np.full(100, seed, "float32"))
        expected = np.full(100, seed, "float32")
        for _ in range(50):
            add[4, 32](total, a, total, 100)
            expected += A
        assert_holds(total, expected)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_any_call_may_be_the_first_of_a_thread(kernels, operands):
    def on_new_thread(function, *arguments):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function, *arguments).result()

    on_new_thread(kernels["add"][4, 32], *operands, 100)
    on_new_thread(operands[0].free)
    np.testing.assert_array_equal(on_new_thread(operands[2].to_host), A + B)
