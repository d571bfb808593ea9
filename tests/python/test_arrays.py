import copy
import gc

import kerna
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from support import NUMBER_TYPES, PARTICLE, assert_holds, random_array

SHAPES = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=5)


@st.composite
def shapes_and_indices(draw):
    shape = draw(SHAPES)
    return shape, draw(arrays.basic_indices(shape, allow_newaxis=True))


@pytest.mark.parametrize("dtype", [*NUMBER_TYPES, PARTICLE], ids=str)
def test_every_type_makes_the_round_trip(ctx, dtype):
    host = random_array((3, 5), dtype)
    array = ctx.to_device(host)
    assert_holds(array, host)
    assert (array.shape, array.dtype, array.strides) == (host.shape, host.dtype, host.strides)
    assert (len(array), array.ndim, array.size, array.nbytes) == (3, 2, 15, host.nbytes)
    array.fill(host[1, 2])
    assert_holds(array, np.full_like(host, host[1, 2]))
    array.free()
    assert_holds(ctx.zeros((3, 5), dtype), np.zeros_like(host))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0)])
def test_arrays_of_one_or_no_elements_keep_their_shape(ctx, shape):
    host = random_array(shape)
    assert_holds(ctx.to_device(host).copy(), host)
    assert_holds(ctx.zeros(shape, "int16"), np.zeros(shape, "int16"))


def test_shapes_and_types_are_spelled_as_in_numpy(ctx):
    for shape in [6, (6,), [6], np.int32(6), np.array([6]), (np.uint8(6),)]:
        assert ctx.empty(shape, "float32").shape == (6,)
    for dtype in ["f4", "float32", ">f4", np.float32, np.dtype("f4")]:
        assert ctx.empty(2, dtype).dtype == np.float32
    assert ctx.empty(2).dtype == ctx.empty(2, float).dtype == np.float64
    assert ctx.empty(2, [("x", "f4"), ("y", "f4")]).itemsize == 8


@pytest.mark.parametrize(
    ("shape", "dtype", "keywords", "kind", "words"),
    [
        (2.5, "f4", {}, TypeError, "2.5"),
        ((2, None), "f4", {}, TypeError, "integers"),
        ("12", "f4", {}, TypeError, "integers"),
        (-1, "f4", {}, ValueError, "-1"),
        (2**70, "f4", {}, ValueError, "64 bits"),
        ((2**40, 2**40), "f4", {}, (ValueError, MemoryError), str(2**40)),
        ((1,) * 17, "f4", {}, ValueError, "at most 16"),
        (2**50, "f4", {}, MemoryError, "memory|large"),
        (2, "float33", {}, TypeError, "float33"),
        (2, object, {}, TypeError, "objects"),
        (2, np.longdouble, {}, TypeError, "cannot hold"),
        (2, np.longdouble, {}, TypeError, "cannot hold"),
        (2, "3f4", {}, TypeError, "shape"),
        (2, "f4", {"order": "K"}, ValueError, "column-major"),
        (2, "f4", {"memory": "host"}, ValueError, "pinned"),
    ],
)
def test_a_wrong_allocation_names_its_cause(ctx, shape, dtype, keywords, kind, words):
    with pytest.raises(kind, match=words) as caught:
        ctx.empty(shape, dtype, **keywords)
    assert isinstance(caught.value, kerna.Error)


@given(shapes_and_indices(), st.sampled_from("CF"))
def test_indexing_reads_what_numpy_reads(ctx, case, order):
    shape, key = case
    host = random_array(shape)
    result = ctx.to_device(host, order=order)[key]
    assert isinstance(result, kerna.Array) == isinstance(host[key], np.ndarray)
    np.testing.assert_array_equal(np.asarray(result), host[key], strict=True)


@given(shapes_and_indices(), st.sampled_from(["number", "host", "device"]))
def test_assignment_changes_what_numpy_changes(ctx, case, source):
    shape, key = case
    host = random_array(shape)
    array = ctx.to_device(host)
    values = -3 if source == "number" else -random_array(host[key].shape[1:])
    host[key] = values
    array[key] = ctx.to_device(values) if source == "device" else values
    assert_holds(array, host)


def test_assignment_between_overlapping_views_reads_first(ctx):
    host = random_array(1000)
    array = ctx.to_device(host)
    array[1:], host[1:] = array[:-1], host[:-1].copy()
    array[:], host[:] = array[::-1], host[::-1].copy()
    assert_holds(array, host)


@pytest.mark.parametrize(
    "key", [3, -4, 2**70, (0, 0, 0), (..., ...), [3], 1.0, [1.0], "x"], ids=str
)
def test_a_wrong_index_is_an_index_error(ctx, key):
    with pytest.raises(IndexError) as caught:
        ctx.empty((3, 2))[key]
    assert isinstance(caught.value, kerna.Error)


@pytest.mark.parametrize("value", [300, -1, 2.5, float("nan"), 2**70, 1j, "7", None, [1, 256]])
def test_a_value_that_does_not_fit_changes_nothing(ctx, value):
    array = ctx.to_device(np.uint8([5, 6]))
    with pytest.raises(kerna.Error):
        array[:] = value
    with pytest.raises(kerna.Error):
        array.fill(value)
    assert_holds(array, np.uint8([5, 6]))


@given(shapes_and_indices(), st.sampled_from("CF"), st.data())
def test_reshape_ravel_and_transpose_agree_with_numpy(ctx, case, order, data):
    shape, key = case
    whole = random_array(shape)
    host, array = whole[key], ctx.to_device(whole)[key]
    if not isinstance(host, np.ndarray):
        return
    axes = data.draw(st.permutations(range(host.ndim)))
    assert_holds(array.transpose(axes), host.transpose(axes))
    assert_holds(array.T.ravel(order), host.T.ravel(order))
    assert array.ravel(order).is_contiguous
    assert_holds(
        array.reshape(host.shape[::-1], order=order), host.reshape(host.shape[::-1], order=order)
    )


def test_views_share_memory_and_copies_do_not(ctx):
    array = ctx.zeros((2, 6), "int32")
    copies = [array.copy(), array.copy("F"), copy.copy(array), copy.deepcopy(array)]
    array.reshape(3, -1)[0, 0] = 1
    array.ravel()[1] = 2
    array.T[2, 0] = 3
    array.view("uint8")[0, 12] = 4
    assert array[0].to_host().tolist() == [1, 2, 3, 4, 0, 0]
    for each in copies:
        assert_holds(each, np.zeros((2, 6), "int32"))


def test_impossible_views_are_refused(ctx):
    array = ctx.empty((2, 3), "int32")
    for attempt in [
        lambda: array.reshape(4, 2),
        lambda: array.view("int64"),
        lambda: array.view(">i4"),
        lambda: array.transpose(0),
        lambda: array.transpose(0, 0),
        lambda: array.broadcast_to((2, 4)),
        lambda: array.broadcast_to((5, 2, 3)).fill(1),
        lambda: array[::0],
    ]:
        with pytest.raises(kerna.Error):
            attempt()


def test_fields_of_records_are_views(ctx):
    host = random_array((2, 3), [("tag", "u1"), ("position", "f4", 3), ("inner", PARTICLE["id"])])
    array = ctx.to_device(host)
    assert_holds(array["position"], host["position"])
    array["inner"][1], host["inner"][1] = -5, -5
    array[0, 1], host[0, 1] = (9, [1, 2, 3], 4), (9, [1, 2, 3], 4)
    assert_holds(array, host)


def test_records_convert_field_by_field_and_lose_nothing(ctx):
    dtype = np.dtype([("name", "S2"), ("particle", PARTICLE), ("counts", "u1", 2)])
    array = ctx.to_device([(b"a", (1.5, 2, 3), [4, 5])] * 2, dtype)
    for wrong in [(b"a", (1.5, 2.5, 3), [4, 5]), (b"a", (1, 2, 3), [4, 256]), (b"a",), np.ones(2)]:
        with pytest.raises(kerna.Error):
            array[:] = wrong
    array["particle"][1] = np.array((6, 7, 8), "i8,i8,i8")
    assert_holds(array, np.array([(b"a", (1.5, 2, 3), [4, 5]), (b"a", (6, 7, 8), [4, 5])], dtype))
    array["particle"].fill(0)
    assert_holds(array["particle"], np.zeros(2, PARTICLE))


def test_assignment_drops_leading_axes_of_one(ctx):
    array = ctx.zeros((2, 2))
    array[0], array[1] = [[1, 2]], ctx.to_device([[[3.0, 4.0]]])
    assert_holds(array, np.array([[1.0, 2], [3, 4]]))


def test_one_element_acts_as_a_number_and_more_do_not(ctx):
    array = ctx.to_device([0.0, 2.5])
    assert (float(array[1:]), int(array[1:]), bool(array[:1]), array[1]) == (2.5, 2, False, 2.5)
    assert list(array) == [0.0, 2.5]
    with pytest.raises(ValueError, match="not one value"):
        bool(array)


def test_like_follows_shape_type_and_order(ctx):
    model = ctx.empty((2, 3), "int16", order="F")
    assert kerna.empty_like(model).strides == model.strides == (2, 4)
    assert kerna.empty_like(model).context is ctx
    assert_holds(kerna.zeros_like(model, "float32"), np.zeros((2, 3), "float32"))
    assert_holds(ctx.zeros_like(np.ones((4, 1), "uint8")), np.zeros((4, 1), "uint8"))


def test_ptr_is_the_first_element(ctx):
    array = ctx.empty(8, "int32")
    if ctx.device.backend == "cuda" or ctx.device.shares_host_memory:
        assert array[3:].ptr - array.ptr == 12
        array.fill(5)
        array.synchronize()
        assert_holds(ctx.wrap(array.ptr + 4, 2, "int32", owner=array), np.int32([5, 5]))
    else:
        with pytest.raises(kerna.UnsupportedError, match="cl_mem"):
            _ = array.ptr


def test_bfloat16_is_never_taken_for_integers(ctx):
    array = ctx.zeros(2, "bfloat16")
    array.fill(1.5)
    assert_holds(array.view("uint16"), np.uint16([0x3FC0, 0x3FC0]))
    assert "bfloat16" in str(array.dtype)


def test_use_after_free_is_an_exception_and_views_live_on(ctx):
    with ctx.to_device([1, 2, 3]) as array:
        view = array[1:]
    array.free()
    for attempt in [array.to_host, array.copy, lambda: array[0], lambda: array.fill(0)]:
        with pytest.raises(kerna.HandleError):
            attempt()
    assert repr(array) == "<kerna.Array, freed>"
    assert_holds(view, np.array([2, 3]))


def test_the_pool_makes_room_and_survives_running_out(ctx):
    device, mib = ctx.device, 2**20
    gc.collect()
    device.trim_memory()
    before = device.memory().used_bytes
    device.set_memory_limit(before + 100 * mib)
    try:
        held = ctx.empty(30 * mib, "uint8")
        ctx.empty(30 * mib, "uint8").free()
        assert device.memory().used_bytes - before >= held.nbytes
        assert device.memory().pooled_bytes >= 30 * mib
        cycle = [ctx.empty(60 * mib, "uint8")]
        cycle.append(cycle)
        del cycle
        ctx.empty(60 * mib, "uint8")
        with pytest.raises(MemoryError):
            ctx.empty(200 * mib, "uint8")
        assert_holds(ctx.to_device([1.0]), np.array([1.0]))
    finally:
        device.set_memory_limit(None)


def test_sizes_and_offsets_pass_32_bits(ctx):
    count = 2**32 + 256
    if count > ctx.device.max_allocation_bytes:
        pytest.skip("the device cannot make an array of 4 GiB")
    with ctx.empty(count, "uint8") as array:
        array[255], array[-1] = 1, 2
        assert (len(array), array[255], array[count - 1]) == (count, 1, 2)
    ctx.device.trim_memory()
