"""Indexing by arrays, sorting, searching and histograms, held against NumPy.

Each type has kernels of its own, which a CPU compiles slowly. So there, only KERNA_TEST_SWEEP=1
takes every type. KERNA_OPS_PLANS runs all of this file by a GPU's plans.
"""

import os
import sys

import kerna
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kerna._runtime.ops import algorithms
from layouts import laid_out, layouts

from support import run

SWEEPS = bool(os.environ.get("KERNA_TEST_SWEEP"))
HAS_GPU_PLANS = "KERNA_OPS_PLANS" in os.environ
TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
INDEX_TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
RECORD = np.dtype([("a", "i4"), ("b", "f4"), ("c", "i4")])

examples = settings(max_examples=200 if SWEEPS else 20 if HAS_GPU_PLANS else 50)


def take_type(name, device):
    if device.is_cpu and not SWEEPS and name != "f4":
        pytest.skip("takes a GPU, or KERNA_TEST_SWEEP=1")
    return RECORD if name == "record" else np.dtype(name)


@pytest.fixture(scope="module", params=TYPES)
def number(request, device):
    return take_type(request.param, device)


@pytest.fixture(scope="module", params=["u1", "f2", "f4", "i8", "c16", "record"])
def element(request, device):
    return take_type(request.param, device)


def values_of(rng, shape, dtype):
    """Any bits at all, with many ties; and for floats, many of the special ones."""
    dtype, count = np.dtype(dtype), int(np.prod(shape))
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "c":
        parts = values_of(rng, 2 * count, np.finfo(dtype).dtype)
        return parts.view(dtype).reshape(shape)
    values = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype).copy()
    ties = values[:5].copy()
    if dtype.kind == "f":
        ties = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1, -1], dtype)
    is_tie = rng.random(count) < 0.4
    values[is_tie] = ties[rng.integers(0, max(len(ties), 1), is_tie.sum())]
    return values.reshape(shape)


def assert_same_bits(result, wanted):
    host = result.to_host()
    assert (host.shape, host.dtype) == (wanted.shape, wanted.dtype)
    np.testing.assert_array_equal(*(np.frombuffer(each.tobytes(), "u1") for each in (host, wanted)))


class Case:
    """Draws shapes and layouts from Hypothesis, and values from a seed."""

    def __init__(self, ctx, data):
        self.ctx, self.draw = ctx, data.draw
        self.rng = np.random.default_rng(data.draw(st.integers(0, 1000)))

    def shape(self, least=0, most=3):
        extents = st.sampled_from([3, 1, 2, 4, 7, 0])
        return tuple(self.draw(st.lists(extents, min_size=least, max_size=most)))

    def choice(self, *options):
        return self.draw(st.sampled_from(options))

    def upload(self, host):
        host = np.asarray(host)
        return laid_out(self.ctx, host, self.draw(layouts(host.ndim)))

    def shrunk(self, shape):
        """A shape that broadcasts to this one."""
        kept = [self.choice(extent, extent, 1) for extent in shape]
        return tuple(kept[self.choice(0, 0, *range(len(shape) + 1)) :])

    def index(self, shape, extent):
        dtype = np.dtype(self.choice(*INDEX_TYPES))
        return self.rng.integers(-extent if dtype.kind == "i" else 0, extent, shape).astype(dtype)

    def indexing(self):
        """A shape, the first indexed axis, the indices, `along`, and NumPy's key for those."""
        before, after = self.shape(0, 1), self.shape(0, 2)
        extents = [self.choice(5, 1, 100) for _ in range(self.choice(1, 1, 2))]
        shape, axis = (*before, *extents, *after), len(before)
        if len(extents) == 1 and self.choice(False, True):
            own = [self.choice(each, 1) if each != 1 else self.choice(1, 3) for each in shape]
            own[axis] = self.choice(6, 0, 1, 70)
            key = list(np.indices(shape, sparse=True))
            key[axis] = self.index(own, extents[0])
            return shape, axis, [key[axis]], True, tuple(key)
        common = (*self.shape(0, 1), self.choice(6, 1, 70))
        indices = [self.index(self.shrunk(common), extent) for extent in extents]
        return shape, axis, indices, False, (*[slice(None)] * axis, *indices, ...)


@examples
@given(data=st.data())
def test_gather(ctx, element, data):
    case = Case(ctx, data)
    shape, axis, indices, along, key = case.indexing()
    host = values_of(case.rng, shape, element)
    result = algorithms.gather(case.upload(host), [*map(case.upload, indices)], axis, along=along)
    assert_same_bits(result, host[key])


@examples
@given(data=st.data())
def test_scatter_keeps_the_last_value(ctx, element, data):
    case = Case(ctx, data)
    shape, axis, indices, along, key = case.indexing()
    host = values_of(case.rng, shape, element)
    picked = np.arange(host.size).reshape(shape)[key]
    values = values_of(case.rng, case.shrunk(picked.shape), element)
    target = case.upload(host)
    algorithms.scatter(target, [*map(case.upload, indices)], case.upload(values), axis, along=along)
    host.reshape(-1)[picked.ravel()] = np.broadcast_to(values, picked.shape).ravel()
    assert_same_bits(target, host)


@examples
@given(data=st.data())
def test_scatter_combines(ctx, number, data):
    if number.char in "dD" and not ctx.device.has_float64:
        pytest.skip("takes a device with float64")
    case = Case(ctx, data)
    shape, axis, indices, along, key = case.indexing()
    combine = case.choice("add", "multiply", "minimum", "maximum")

    def operands(shape):
        if number.kind not in "fc":
            return values_of(case.rng, shape, number)
        # With these, no order of the operations rounds.
        units = [1, -1, 1j, -1j][: 4 if number.kind == "c" else 2]
        extras = [0, 2, np.nan] if combine.startswith("m") and combine != "multiply" else []
        return np.asarray(case.rng.choice(units * 9 + extras, shape)).astype(number)

    host = operands(shape)
    values = operands(case.shrunk(host[key].shape))
    target, on_device = case.upload(host), [*map(case.upload, indices)]
    algorithms.scatter(target, on_device, case.upload(values), axis, along=along, combine=combine)
    with np.errstate(all="ignore"):
        getattr(np, combine).at(host, key, np.broadcast_to(values, host[key].shape).copy())
    np.testing.assert_array_equal(target.to_host(), host)


@pytest.mark.parametrize("bins", [1, 7, 3000])
def test_long_runs_of_one_index_add_up_the_same_at_every_run(ctx, bins):
    rng = np.random.default_rng(bins)
    index, values = rng.integers(0, bins, 40_000), rng.normal(size=(40_000, 2)).astype("f4")
    wanted = np.zeros((bins, 2))
    np.add.at(wanted, index, values)
    results = [ctx.zeros((bins, 2), "f4") for _ in range(2)]
    for each in results:
        algorithms.scatter(each, [ctx.to_device(index)], ctx.to_device(values), combine="add")
    np.testing.assert_allclose(results[0].to_host(), wanted, atol=5e-3)
    assert_same_bits(results[1], results[0].to_host())


@pytest.mark.parametrize("dtype", ["i8", "u4"])
def test_sums_of_integers_carry_and_wrap(ctx, dtype):
    rng = np.random.default_rng(1)
    index, values = rng.integers(0, 3, 5000), values_of(rng, 5000, dtype)
    target, wanted = ctx.zeros(3, dtype), np.zeros(3, dtype)
    algorithms.scatter(target, [ctx.to_device(index)], ctx.to_device(values), combine="add")
    np.add.at(wanted, index, values)
    assert_same_bits(target, wanted)


@pytest.mark.parametrize("mode", ["wrap", "clip"])
def test_indices_out_of_range_wrap_or_clip(ctx, mode):
    host = np.arange(7, dtype="f4")
    for index in (np.array([-(2**63), -15, -7, -1, 7, 2**63 - 1]), np.array([2**64 - 2, 9], "u8")):
        wanted = [i % 7 if mode == "wrap" else min(max(i, 0), 6) for i in index.tolist()]
        result = algorithms.gather(ctx.to_device(host), [ctx.to_device(index)], mode=mode)
        assert_same_bits(result, host[wanted])


@pytest.mark.parametrize("bad", [np.int64(5), np.int64(-6), np.int64(2**40), np.uint64(2**64 - 1)])
def test_an_index_out_of_range_is_reported_and_touches_nothing(ctx, bad):
    whole = ctx.to_device(np.arange(1, 16, dtype="f4"))
    a, index = whole[5:10], ctx.to_device(np.array([1, bad, 1], bad.dtype))
    message = (r"2\^63 or more" if bad.dtype == "u8" else f"index {bad}") + " is out .* of 5 "
    result = algorithms.gather(a, [index])
    with pytest.raises(IndexError, match=message):
        ctx.synchronize()
    assert result.to_host().tolist() == [7, 0, 7]
    algorithms.scatter(a, [index], ctx.to_device(np.array([20, 30, 40], "f4")), combine="add")
    with pytest.raises(kerna.StoppedError, match=message):
        ctx.synchronize()
    assert whole.to_host().tolist() == [*range(1, 7), 67, *range(8, 16)]


def test_indices_and_values_may_be_the_target(ctx):
    host = np.random.default_rng(2).permutation(3000).astype("i4")
    a = ctx.to_device(host)
    algorithms.scatter(a, [a], a[::-1], unique=True)
    host[host.copy()] = host[::-1].copy()
    assert_same_bits(a, host)


@examples
@given(data=st.data())
def test_select_and_place(ctx, element, data):
    case = Case(ctx, data)
    before, after = case.shape(0, 1), case.shape(0, 1)
    covered = case.choice(case.shape(), (4096,), (3, 3001))
    host = values_of(case.rng, before + covered + after, element)
    mask = np.asarray(case.rng.random(covered) < case.choice(0.5, 0.01, 0, 1))
    a, flags, key = case.upload(host), case.upload(mask), (*[slice(None)] * len(before), mask, ...)
    assert_same_bits(algorithms.select(a, flags, len(before)), host[key])
    assert_same_bits(algorithms.flatnonzero(flags), np.flatnonzero(mask))
    assert_same_bits(algorithms.argwhere(flags), np.argwhere(mask))

    values = values_of(case.rng, case.shrunk(host[key].shape), element)
    algorithms.place(a, flags, case.upload(values), len(before))
    host[key] = np.broadcast_to(values, host[key].shape)
    assert_same_bits(a, host)


def test_a_long_mask_whose_true_bytes_are_not_1(ctx):
    rng = np.random.default_rng(3)
    bytes_ = rng.integers(0, 256, 1_100_000, "u1") * (rng.random(1_100_000) < 0.3)
    assert_same_bits(
        algorithms.flatnonzero(ctx.to_device(bytes_.view("?"))), np.flatnonzero(bytes_)
    )


def stable_order(host, axis, descending):
    if not descending:
        return np.argsort(host, axis, kind="stable")
    return np.argsort(-host if host.dtype.kind in "fc" else ~host, axis, kind="stable")


@examples
@given(data=st.data())
def test_sort(ctx, number, data):
    case = Case(ctx, data)
    before, after = case.shape(0, 1), case.shape(0, 1)
    length = case.choice(5, 0, 1, 2, 64, 65, 300, 1024, 2048, 2049, 4096, 9000, 66_000)
    axis, descending = len(before), case.choice(False, True)
    host = values_of(case.rng, (*before, length, *after), number)
    order = stable_order(host, axis, descending)
    wanted, a = np.take_along_axis(host, order, axis), case.upload(host)

    form = case.choice("both", "order", "values", "in place")
    if form == "both":
        values, found = algorithms.sort_with_order(a, axis, descending=descending)
        assert_same_bits(values, wanted)
        assert_same_bits(found, order)
    elif form == "order":
        assert_same_bits(algorithms.argsort(a, axis, descending=descending), order)
    else:
        out = a if form == "in place" else case.upload(values_of(case.rng, host.shape, number))
        assert_same_bits(algorithms.sort(a, axis, descending=descending, out=out), wanted)
    assert_same_bits(a, wanted if form == "in place" else host)


def test_a_sort_of_many_tiles(ctx, number):
    host = values_of(np.random.default_rng(4), 150_001 if ctx.device.is_cpu else 5_000_001, number)
    order = np.argsort(host, kind="stable")
    assert_same_bits(algorithms.argsort(ctx.to_device(host)), order)
    assert_same_bits(algorithms.sort(ctx.to_device(host)), host[order])


@examples
@given(data=st.data())
def test_search(ctx, number, data):
    case = Case(ctx, data)
    pool = values_of(case.rng, 200, number)
    table, side = np.sort(pool[: case.choice(0, 1, 2, 7, 100)]), case.choice("left", "right")
    values = np.asarray(case.rng.choice(pool, (*case.shape(0, 2), 30)))
    result = algorithms.searchsorted(case.upload(table), case.upload(values), side)
    assert_same_bits(result, np.searchsorted(table, values, side))


@pytest.mark.parametrize("bins", [1, 10, 5000])
def test_histogram_and_bincount(ctx, bins):
    rng = np.random.default_rng(bins)
    edges = np.sort(rng.normal(size=bins + 1)).astype("f4")
    values = np.concatenate([rng.normal(size=19_996 - bins), edges, [np.nan, np.inf, -np.inf]])
    values = values.astype("f4").reshape(100, 200).T
    weights, labels = rng.integers(-9, 9, (200, 100)).astype("f4"), rng.integers(0, bins, 20_000)
    x, w = ctx.to_device(values), ctx.to_device(weights)
    counts = algorithms.histogram(x, ctx.to_device(edges))
    assert_same_bits(counts, np.histogram(values, edges)[0])
    sums = algorithms.histogram(x, ctx.to_device(edges), w)
    np.testing.assert_array_equal(sums.to_host(), np.histogram(values, edges, weights=weights)[0])
    counts = algorithms.bincount(ctx.to_device(labels.astype("u2")), bins + 2)
    assert_same_bits(counts, np.bincount(labels, minlength=bins + 2))
    algorithms.bincount(ctx.to_device(np.array([0, -1])), bins)
    with pytest.raises(IndexError, match="index -1"):
        ctx.synchronize()


def test_numbers_that_are_not_aligned(ctx):
    host = np.random.default_rng(5).normal(size=50).astype("f4")
    a = ctx.zeros(201, "u1")[1:].view("f4")
    a.copy_from(host)
    index = ctx.zeros(17, "u1")[1:].view("i8")
    algorithms.scatter(a, [index], a[:2], combine="maximum")
    host[0] = host[:2].max()
    assert_same_bits(algorithms.sort(a, out=a), np.sort(host))


def test_each_replay_of_a_graph_takes_the_values_of_its_time(ctx):
    rng, stream = np.random.default_rng(6), ctx.stream()
    x, mask, count = ctx.zeros(5000, "f4"), ctx.zeros(5000, "?"), ctx.zeros((), "i8")
    few = ctx.zeros(5000, "f4")
    with stream.record_graph() as graph:
        ordered = algorithms.gather(x, [algorithms.argsort(x)])
        picked = algorithms.select(ordered, mask, count=count)
        algorithms.place(few, mask, x[:100])
        with pytest.raises(kerna.StateError, match="number of elements that a mask picks"):
            algorithms.select(x, mask)
    wanted = np.zeros(5000, "f4")
    for chosen in (100, 100, 101):
        host, flags = rng.normal(size=5000).astype("f4"), rng.permutation(5000) < chosen
        x.copy_from(host)
        mask.copy_from(flags)
        graph.launch()
        if chosen == 100:
            wanted[flags] = host[:100]
        else:
            with pytest.raises(kerna.StoppedError, match="picks 101 elements, but there are 100"):
                ctx.synchronize()
        assert count.to_host() == chosen
        assert_same_bits(picked, np.pad(np.sort(host)[flags], (0, 5000 - chosen)))
        assert_same_bits(few, wanted)


def test_more_than_2_to_the_32_elements(ctx):
    if HAS_GPU_PLANS or (ctx.device.is_cpu and not SWEEPS):
        pytest.skip("takes a GPU, or KERNA_TEST_SWEEP=1, and 9 GiB")
    count = 2**32 + 5000
    a, index = ctx.zeros(count, "u1"), ctx.to_device(np.array([3, 2**32 + 1, count - 1, 3]))
    algorithms.scatter(a, [index], ctx.to_device(np.array([5, 9, 7, 8], "u1")))
    assert algorithms.gather(a, [index]).to_host().tolist() == [8, 9, 7, 8]
    assert algorithms.flatnonzero(a.view("?")).to_host().tolist() == [3, 2**32 + 1, count - 1]
    assert algorithms.bincount(a, 10).to_host().tolist() == [count - 3, *[0] * 6, 1, 1, 1]
    assert algorithms.sort(a)[-4:].to_host().tolist() == [0, 7, 8, 9]


def test_wrong_requests_are_named(ctx):
    a, index, mask = ctx.zeros((4, 6), "f4"), ctx.zeros(3, "i8"), ctx.zeros(4, "?")
    for kind, words, call in [
        (TypeError, "indices are integers", lambda: algorithms.gather(a, [a])),
        (IndexError, "3 axes", lambda: algorithms.gather(a, [index] * 3)),
        (IndexError, r"\(2,\) do not broadcast", lambda: algorithms.gather(a, [index, index[:2]])),
        (IndexError, "axis of 0", lambda: algorithms.gather(a[:0], [index], mode="clip")),
        (ValueError, "as many axes", lambda: algorithms.gather(a, [index], along=True)),
        (TypeError, "types differ", lambda: algorithms.scatter(a, [index], index)),
        (ValueError, r"\(4, 6\) to \(3, 6\)", lambda: algorithms.scatter(a, [index], a)),
        (ValueError, "read-only", lambda: algorithms.place(a.broadcast_to((4, 6)), mask, a[0])),
        (IndexError, r"extents \(6,\)", lambda: algorithms.select(a, mask, 1)),
        (ValueError, "picks 0 elements, but there are 4", lambda: algorithms.place(a, mask, a)),
        (TypeError, "only numbers", lambda: algorithms.sort(ctx.zeros(3, RECORD))),
        (ValueError, r"shape \(4, 6\)", lambda: algorithms.sort(a, out=a.T)),
        (TypeError, "must hold int64", lambda: algorithms.searchsorted(index, a)),
        (TypeError, "takes integers", lambda: algorithms.bincount(a, 3)),
    ]:
        with pytest.raises(kind, match=words):
            call()


@pytest.mark.parametrize("language", ["cuda", "opencl"])
def test_the_kernels_for_a_gpu_run_on_a_cpu(cpu, device, language):
    if HAS_GPU_PLANS:
        pytest.skip("they are what this run uses")
    command = [sys.executable, "-m", "pytest", "-q", __file__]
    # The translator takes long over a sort's many votes.
    sample = ["-k", "long_mask" + (" or many_tiles" if language == "opencl" or SWEEPS else "")]
    run(command + sample, KERNA_OPS_PLANS=language, KERNA_DEVICE=device.id, KERNA_TEST_SWEEP="")
