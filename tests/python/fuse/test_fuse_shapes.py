"""Broadcasting, views and reductions."""

import kerna
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from support import NUMBER_TYPES, assert_holds, random_array


def integers(shape, seed=0):
    return np.random.default_rng(seed).integers(-1000, 1000, shape, np.int32)


def assert_matches(function, ctx, *hosts, rtol=0):
    results, expected = kerna.fuse(function)(*map(ctx.to_device, hosts)), function(*hosts)
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_allclose(result.to_host(), wanted, rtol=rtol, strict=True)


@pytest.mark.via_cuda_c
def test_a_long_sum_is_as_exact_as_numpys(ctx):
    x = random_array(3_000_001)
    total = ctx.to_device(x).sum().to_host()
    np.testing.assert_allclose(total, x.sum(dtype=np.float64), rtol=5e-7)
    assert total.dtype == np.float32


def test_a_reduction_can_feed_more_arithmetic(ctx):
    def softmax(x):
        weights = np.exp(x - x.max(axis=-1, keepdims=True))
        return (weights / weights.sum(axis=-1, keepdims=True),)

    assert_matches(softmax, ctx, random_array((7, 9), "float64"), rtol=1e-13)


def test_each_result_has_its_own_shape(ctx):
    assert_matches(lambda x, y: (x + 1, x + y, y), ctx, integers(3), integers((2, 1), 1))


def test_shapes_that_do_not_broadcast_are_named(ctx):
    with pytest.raises(ValueError, match=r"\(3,\) and \(4,\)"):
        ctx.zeros(3) + ctx.zeros(4)


def test_empty_arrays_reduce_as_in_numpy(ctx):
    empty = ctx.zeros((0, 3), "int32")
    assert_holds(empty + 1, np.zeros((0, 3), "int32"))
    assert_holds(empty.sum(axis=0), np.zeros(3, "int64"))
    assert_holds(empty.max(axis=1), np.zeros(0, "int32"))
    with pytest.raises(ValueError, match="no maximum"):
        empty.max()


@pytest.mark.parametrize("shape, axis", [((0,), None), ((0, 3), None), ((1, 0), 1), ((40, 0), 1)])
def test_a_reduction_of_no_elements_writes_its_neutral_value(ctx, shape, axis):
    expected = np.zeros(shape).prod(axis)
    ctx.to_device(expected * 77).free()  # The result takes its memory.
    assert_holds(ctx.zeros(shape).prod(axis), np.asarray(expected))


blend = kerna.fuse(lambda x, y: x * 3 - y)


@pytest.mark.parametrize("sizes", [(1, 2, 4), (8,)])
def test_arrays_of_every_type_keep_their_elements_whatever_the_length(ctx, sizes):
    hosts = [random_array(1031, each) for each in NUMBER_TYPES if each.itemsize in sizes]
    arrays = [ctx.to_device(host) for host in hosts]
    twice = kerna.fuse(lambda *xs: [x + x for x in xs])
    for length in (1, 3, 4, 1024, 1025, 1031):
        for result, host in zip(twice(*(a[:length] for a in arrays)), hosts, strict=True):
            assert_holds(result, (host + host)[:length])


@settings(max_examples=8)
@given(shapes=mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=8), data=st.data())
def test_any_views_broadcast_as_in_numpy(ctx, shapes, data):
    hosts, arrays = [], []
    for seed, shape in enumerate(shapes.input_shapes):
        host = integers([2 * extent for extent in shape], seed)
        choices = ([slice(n), slice(n, None), slice(None, None, -2)] for n in shape)
        key = (*(data.draw(st.sampled_from(each)) for each in choices), ...)
        hosts.append(host[key])
        arrays.append(ctx.to_device(host, order=data.draw(st.sampled_from("CF")))[key])
    assert_holds(blend(*arrays), np.asarray(hosts[0] * 3 - hosts[1]))


@pytest.mark.via_cuda_c
def test_rows_and_columns_broadcast_over_vectors(ctx):
    hosts = integers((300, 8)), integers(8, 1), integers((300, 1), 2)
    assert_matches(lambda x, row, column: (x * row + column,), ctx, *hosts)


def test_views_that_start_between_vectors_are_right(ctx):
    host = integers(1001)
    x = ctx.to_device(host)
    assert_holds(blend(x[1:], x[:-1]), host[1:] * 3 - host[:-1])


def test_column_major_arrays_give_a_column_major_result(ctx):
    host = integers((5, 7))
    x = ctx.to_device(host, order="F")
    assert blend(x, x).order == "F"
    assert_holds(blend(x, x), host * 2)


def test_several_reductions_and_a_result_share_a_sweep(ctx):
    def statistics(x):
        y = x * 2 + 1
        return y, y.sum(), np.min(y), y.max()

    fused = kerna.fuse(statistics)
    for length in (4, 40, 1000, 300_000):
        host = integers(length, length)
        for result, wanted in zip(fused(ctx.to_device(host)), statistics(host), strict=True):
            assert_holds(result, np.asarray(wanted))


@pytest.mark.parametrize(
    ("shape", "axis", "order"),
    [
        ((37, 501), 1, "C"),
        ((501, 37), 0, "C"),
        ((3, 7, 900), (0, 2), "C"),
        ((9, 5, 70), 2, "F"),
    ],
)
@pytest.mark.race_checked
def test_sums_along_axes_are_numpys(ctx, shape, axis, order):
    host = integers(shape)
    assert_holds(ctx.to_device(host, order=order).sum(axis), host.sum(axis))
