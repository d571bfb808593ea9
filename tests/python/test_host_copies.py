import array as stdlib_array

import kerna
import numpy as np
import pytest
from kerna import capi

from support import PARTICLE, ROOT, assert_holds, random_array, run_python

GRID = np.arange(24, dtype="float32").reshape(4, 6)


def misaligned(values):
    result = np.zeros(values.nbytes + 1, "uint8")[1:].view(values.dtype).reshape(values.shape)
    result[...] = values
    return result


SOURCES = {
    "column-major": np.asfortranarray(GRID),
    "transposed": GRID.T,
    "reversed": GRID[::-1, ::-2],
    "broadcast": np.broadcast_to(np.arange(3), (2, 3)),
    "windows": np.lib.stride_tricks.sliding_window_view(GRID[0], 3),
    "read-only": np.frombuffer(bytes(range(8)), "uint8"),
    "misaligned": misaligned(GRID),
    "big-endian": GRID.astype(">f4"),
    "big-endian records": random_array(3, [("a", ">i4"), ("b", ">f8", 2)]),
    "one field": random_array(5, PARTICLE)["id"],
    "two fields": random_array(5, PARTICLE)[["mass", "charge"]],
    "record array": random_array(5, PARTICLE).view(np.recarray),
    "nothing masked": np.ma.array(GRID),
    "lists": [[1, 2], [3, 4]],
    "range": range(5),
    "number": 2.5,
    "NumPy number": np.float16(2.5),
    "array module": stdlib_array.array("h", [1, -2]),
    "memoryview": memoryview(b"abc"),
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("order", "CF")
def test_any_array_uploads_with_the_values_numpy_shows(ctx, name, order):
    shown = np.asarray(SOURCES[name])
    array = ctx.to_device(SOURCES[name], order=order)
    assert array.is_contiguous
    assert array.dtype.isnative
    assert array.strides == np.empty(shown.shape, shown.dtype, order).strides
    np.testing.assert_array_equal(array.to_host(), shown)

    other = ctx.zeros(array.shape, array.dtype, order="F" if order == "C" else "C")
    other.copy_from(SOURCES[name])
    np.testing.assert_array_equal(other.to_host(), shown)


def test_a_large_array_makes_the_round_trip(ctx):
    host = np.arange(10_000_019, dtype="int32")
    assert np.array_equal(ctx.to_device(host).to_host(), host)


@pytest.mark.parametrize("key", [np.s_[1:5, 2:8], np.s_[::2, ::-2], np.s_[:3:-1, :6]], ids=str)
@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_a_download_changes_only_the_elements_of_out(ctx, key, dtype):
    whole = np.full((8, 12), -1, dtype)
    expected = whole.copy()
    expected[key] = GRID
    out = whole[key]
    assert ctx.to_device(GRID).to_host(out=out) is out
    np.testing.assert_array_equal(whole, expected)


def test_a_download_into_some_fields_leaves_the_others(ctx):
    source, whole = random_array(4, PARTICLE), np.full(4, -1, PARTICLE)
    ctx.to_device(source[["mass", "charge"]]).to_host(out=whole[["mass", "charge"]])
    assert whole["id"].tolist() == [-1] * 4
    np.testing.assert_array_equal(whole["charge"], source["charge"])


def test_a_read_only_destination_is_refused_and_unchanged(ctx):
    data = bytes(8)
    array = ctx.to_device(np.ones(8, "uint8"))
    with pytest.raises(ValueError, match="read-only"):
        array.to_host(out=np.frombuffer(data, "uint8"))
    with pytest.raises(ValueError, match="read-only"):
        capi.kerna_array_to_host(array.handle, np.frombuffer(data, "uint8"), 8)
    assert not any(data)


@pytest.mark.parametrize(
    ("host", "kind", "words"),
    [
        (np.zeros((6, 4), "float32"), ValueError, r"\(6, 4\).*\(4, 6\)"),
        (np.zeros(24, "float32"), ValueError, "reshape"),
        (np.zeros((4, 6), "int32"), TypeError, "int32.*float32.*astype"),
        (np.zeros((4, 6), object), TypeError, "objects"),
    ],
)
def test_a_host_array_that_does_not_match_is_refused(ctx, host, kind, words):
    array = ctx.to_device(GRID)
    for attempt in [array.copy_from, array.to_host]:
        with pytest.raises(kind, match=words) as caught:
            attempt(host)
        assert isinstance(caught.value, kerna.Error)
    assert_holds(array, GRID)
    assert not host.any()


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (np.ma.array([1, 2], mask=[False, True]), "filled"),
        ([[1, 2], [3]], "inhomogeneous"),
        ([1, None], "objects"),
        ({"a": 1}, "objects"),
        ("12", "cannot hold"),
        (np.ones(1, np.longdouble), "cannot hold"),
    ],
)
def test_what_is_no_array_of_numbers_is_refused(ctx, source, words):
    with pytest.raises(kerna.Error, match=words):
        ctx.to_device(source)


def test_conversion_may_round_but_not_wrap_or_truncate(ctx):
    assert_holds(ctx.to_device([0.1, 2], "float32"), np.float32([0.1, 2]))
    assert_holds(ctx.to_device(ctx.to_device([1.0, 2.0]), "int8"), np.int8([1, 2]))
    for values, dtype in [([1.5], "int32"), ([256], "uint8"), ([1e300], "float32"), ([2], bool)]:
        with pytest.raises(ValueError, match="does not fit"):
            ctx.to_device(values, dtype)


def test_numpy_copies_a_device_array_and_views_a_pinned_one(ctx):
    array, pinned = ctx.to_device(GRID), ctx.to_device(GRID, memory="pinned")
    np.asarray(array)[0, 0] = np.asarray(pinned)[0, 0] = np.array(pinned)[0, 1] = -1
    assert (array[0, 0], pinned[0, 0], pinned[0, 1]) == (0, -1, 1)
    with pytest.raises(ValueError, match="to_host"):
        np.asarray(array, copy=False)


def test_arrays_move_between_devices_through_the_host(ctx):
    for other in kerna.devices():
        assert_holds(ctx.to_device(other.default_context.to_device(GRID)), GRID)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([0x9E3779B97F4A7C15, 1], "uint64"),
        ([2**64 - 1, 0], "uint64"),
        ([2**53 + 1, 1.0], "int64"),
        ([2**70, 3], "float64"),
    ],
)
def test_large_integers_in_a_list_are_not_rounded(ctx, values, dtype):
    assert ctx.to_device(values, dtype=dtype).to_host().tolist() == values
    assigned = ctx.zeros(2, dtype)
    assigned[:] = values
    assert assigned.to_host().tolist() == values


@pytest.mark.parametrize("values", [[2**64, 1], [2**63, -1], [2**63, 0.5], [1, float("nan")]])
def test_a_list_that_does_not_fit_is_refused(ctx, values):
    with pytest.raises(ValueError, match="does not fit uint64"):
        ctx.to_device(values, dtype="uint64")


def test_a_field_of_a_record_that_was_read_cannot_be_assigned(ctx):
    records = ctx.zeros(3, np.dtype([("a", "i1"), ("b", "f8")], align=True))
    with pytest.raises(ValueError, match="read-only"):
        records[1]["b"] = 5


def test_results_that_overlap_on_the_host_are_refused(ctx):
    vadd = ctx.load(ROOT / "ptx/vadd.ptx")["vadd"]
    host = np.ones(4, "float32")
    with pytest.raises(ValueError, match="overlaps"):
        vadd[1, 4](kerna.In(host), kerna.InOut(host), kerna.InOut(host[::-1]))


def test_an_array_of_another_device_is_a_source_like_any_other():
    run_python(
        """
        import itertools, kerna, numpy as np
        host = np.random.default_rng(1).integers(1, 99, (4, 6), "int32")
        contexts = [device.default_context for device in kerna.devices()]
        assert len(contexts) > 1
        for here, there in itertools.permutations(contexts, 2):
            source = there.to_device(host)
            moved = here.to_device(source.T, order="F", stream=here.stream())
            assert moved.context is here and (moved.to_host() == host.T).all()
            converted = here.to_device(source, "float32", stream=here.stream())
            assert converted.dtype == "float32" and (converted.to_host() == host).all()
            target = here.zeros_like(source)
            target.copy_from(source)
            assert (target.to_host() == host).all()
            target[1:] = source[0]
            assert (target.to_host() == host[0]).all()
        """,
        POCL_DEVICES="pthread basic",
    )
