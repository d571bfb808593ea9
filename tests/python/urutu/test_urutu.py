# ruff: noqa: B015, B018, F821, F841
"""Urutu's dialect, whose reserved names and declarations no linter can know."""

import inspect
import math
from types import SimpleNamespace

import kerna
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kerna._compiler import lowering
from kerna._compiler.options import Options
from kerna._jit import program
from kerna.urutu import Urutu

from support import assert_holds, random_array

ONE = [1, 1, 1]


@pytest.fixture(autouse=True)
def selected(ctx):
    with ctx.selected():
        yield


def integers(shape, seed=0):
    return np.random.default_rng(seed).integers(1, 1000, shape)


def test_sizes_in_the_body_and_results_named_by_return():
    @Urutu("gpu")
    def combine(a, b, c, d, scratch):
        Tx, Ty, Tz = 50, 1, 1
        Bx, By, Bz = len(a) // Tx, 1, 1
        count, label = 3, "never used"
        anything = [1, {"a": b}, f"{a}"]

        def mix(p, q):
            return p * q + 1

        i = bx * Tx + tx
        c[i] = a[i] / b[i]
        d[i] = mix(a[i], b[i])
        scratch[i] = 7
        return c, d

    a, b = integers(100), integers(100, 1)
    c, d, scratch = np.full(100, np.nan), np.full(100, -1), np.zeros(100)
    results = combine(a, b, c, d, scratch)
    assert type(results) is list and results[0] is c and results[1] is d
    np.testing.assert_array_equal(c, a / b)
    np.testing.assert_array_equal(d, a * b + 1)
    assert not scratch.any()


def test_all_twelve_names_with_the_block_given_first(ctx):
    @Urutu("gpu")
    def where(out):
        out[bz, by, bx, tz, ty, tx, :] = tx, ty, tz, bx, by, bz, Tx, Ty, Tz, Bx, By, Bz
        return out

    sizes = (4, 3, 2, 5, 6, 7)
    out = ctx.zeros((*sizes[::-1], 12), "int64")
    assert where(sizes[:3], sizes[3:], out)[0] is out
    positions = np.indices(sizes[::-1])[::-1]
    expected = [*positions, *(np.full_like(positions[0], size) for size in sizes)]
    assert_holds(out, np.stack(expected, axis=-1))


@Urutu("gpu")
def block_sums(a, out):
    __shared is x
    x = a[bx * Tx : (bx + 1) * Tx]
    half = Tx // 2
    while half > 0:
        if tx < half and tx + half < len(x):
            x[tx] += x[tx + half]
        half //= 2
    if tx == 0:
        out[bx] = x[0]
    return out


@settings(max_examples=10)
@given(st.integers(1, 1000))
@pytest.mark.via_cuda_c
@pytest.mark.race_checked
def test_a_tree_reduction_needs_no_barriers_written(length):
    a, starts = integers(length, length), np.arange(0, length, 64)
    (out,) = block_sums([64, 1, 1], [len(starts), 1, 1], a, np.full(len(starts), -1))
    np.testing.assert_array_equal(out, np.add.reduceat(a, starts))


@pytest.mark.race_checked
def test_a_statement_reads_before_any_thread_writes():
    @Urutu("gpu")
    def scan(a):
        __shared is x
        x = a[0:128]
        step = 1
        while step < Tx:
            if tx >= step:
                x[tx] = x[tx] + x[tx - step]
            step *= 2
        x[tx] = x[Tx - 1 - tx]
        a[tx] = x[tx]
        return a

    a = integers(128)
    np.testing.assert_array_equal(scan([128], ONE, a.copy())[0], a.cumsum()[::-1])


@pytest.mark.race_checked
def test_tiles_are_refilled_in_a_loop_and_clipped_at_the_edges():
    @Urutu("gpu")
    def matmul(a, b, c):
        __shared is p, q
        top, left, total = by * Ty, bx * Tx, 0
        for k in range(0, a.shape[1], 4):
            end = k + 4
            p = a[top : top + Ty, k:end]
            q = b[k:end, left : left + Tx]
            if ty < p.shape[0] and tx < q.shape[1]:
                for j in range(p.shape[1]):
                    total += p[ty, j] * q[j, tx]
        if top + ty < c.shape[0] and left + tx < c.shape[1]:
            c[top + ty, left + tx] = total
        return c

    a, b = integers((13, 10)), integers((10, 19), 1)
    np.testing.assert_array_equal(matmul([8, 8], [3, 2], a, b, np.full((13, 19), -1))[0], a @ b)


@pytest.mark.race_checked
def test_a_fill_is_whole_after_some_threads_have_returned():
    @Urutu("gpu")
    def reverse(a, out):
        __shared is x
        if tx >= len(out):
            return
        x = a[0:100]
        out[tx] = x[99 - tx]
        return out

    a = integers(100)
    np.testing.assert_array_equal(reverse([64], ONE, a, np.full(10, -1))[0], a[::-1][:10])


@pytest.mark.race_checked
def test_a_fill_keeps_order_with_writes_to_its_source():
    @Urutu("gpu")
    def rotate(a, out):
        __shared is x
        a[tx] += 1
        x = a[1:65]
        a[tx] = 0
        out[tx] = x[tx]
        return out

    a = integers(65)
    expected = np.append(a[1:64] + 1, a[64])
    np.testing.assert_array_equal(rotate([64], ONE, a, np.full(64, -1))[0], expected)


@pytest.mark.via_cuda_c
@pytest.mark.race_checked
def test_global_constant_and_register_arrays_are_copies(ctx):
    @Urutu("gpu")
    def memories(a, b, out):
        __global is x
        __constant is y, scale
        __register is own
        x = a[0:32]
        y = b[1:33]
        scale = 10
        own = a[tx : tx + 2]
        own[0] += own[1]
        b[tx] = 0
        x[tx] *= scale
        out[tx] = x[31 - tx] + y[tx] + own[0]
        return out

    a, b = integers(33), integers(33, 1)
    expected = 10 * a[31::-1] + b[1:] + a[:-1] + a[1:]
    on_device = ctx.to_device(a)
    for source in (a, on_device):
        np.testing.assert_array_equal(memories([32], ONE, source, b, np.full(32, -1))[0], expected)
    assert_holds(on_device, integers(33))


def test_an_array_passed_twice_stays_constant_under_one_name_and_is_a_result_under_another():
    @Urutu("gpu")
    def kernel(nothing, a, scratch, out):
        __constant is a, nothing
        scratch[tx] = 0
        scratch[tx] -= a[tx]
        return out

    a = integers(8)
    same = a.copy()
    np.testing.assert_array_equal(kernel([8], ONE, None, same, same, same)[0], -a)
    assert "__restrict__ a_" in kernel.source([8], ONE, None, same, same, same)


def test_the_body_and_the_sizes_see_the_same_globals():
    @Urutu("gpu")
    def kernel(out):
        Bx = settings.count
        out[bx] = settings.count
        return out

    settings = SimpleNamespace(count=2)
    assert kernel(np.zeros(3))[0].tolist() == [2, 2, 0]
    settings.count = 3
    assert kernel(np.zeros(3))[0].tolist() == [3, 3, 3]


def test_a_change_is_noticed_and_only_an_unwatched_object_is_translated_again(monkeypatch):
    def bias():
        return settings.bias

    @Urutu("gpu")
    def watched(out):
        out[tx] = math.floor(table[tx]) + bias()
        return out

    @Urutu("gpu")
    def unwatched(out):
        out[tx] = sum(items)
        return out

    table, items, settings = np.array([1.0, 2.0]), [1, 2], SimpleNamespace(bias=0)
    for bias_now, total in ((0, 3), (10, 7)):
        table[0] = settings.bias = bias_now
        assert watched([2], [1], np.zeros(2))[0].tolist() == [2 * bias_now, 2 + bias_now]
        items[1] = total - 1
        assert unwatched([2], [1], np.zeros(2))[0].tolist() == [total] * 2
    table[1] = 5
    assert watched([2], [1], np.zeros(2))[0].tolist() == [20, 15]
    monkeypatch.delattr(program, "load")
    assert unwatched([2], [1], np.zeros(2))[0].tolist() == [7, 7]
    monkeypatch.delattr(lowering, "lower")
    assert watched([2], [1], np.zeros(2))[0].tolist() == [20, 15]


def test_a_function_without_reserved_names_applies_to_every_element(ctx):
    @Urutu({"cuda": "CU", "opencl": "CL"}[ctx.device.backend])
    def daxpy(a, x, y):
        y = a * x + y + origin.tx
        return y

    x, origin = random_array(1000, "float64"), SimpleNamespace(tx=0)
    result = daxpy(2.0, x, daxpy(2.0, x, x))
    assert result.context is ctx
    np.testing.assert_allclose(result, 5 * x, rtol=1e-15)
    assert "daxpy" in daxpy.source(2.0, x, x)


def test_the_source_is_in_the_devices_language(ctx):
    text = block_sums.source([64], ONE, integers(64), integers(1))
    language = program.target_for(ctx.device, Options()).language
    assert {"cuda": "__shared__", "opencl": "__local"}[language] in text


def test_cu_runs_as_cuda_c_even_with_no_gpu(ctx):
    if not program.runs_all_cuda(ctx.device):
        pytest.skip("takes a CUDA device or a CPU")

    @Urutu("CU")
    def reverse(a, out):
        __shared is x
        x = a[0:8]
        out[tx] = x[7 - tx]
        return out

    a, twice = integers(8), Urutu("CU")(lambda x: x + x)
    arguments = [8], ONE, twice(a), np.full(8, -1)
    np.testing.assert_array_equal(reverse(*arguments)[0], 2 * a[::-1])
    assert "__shared__" in reverse.source(*arguments) and "__global__" in twice.source(a)


def test_a_back_end_that_cannot_reach_the_arrays_is_refused(ctx):
    if not (ctx.device.is_cpu and program.runs_all_cuda(ctx.device)):
        other = Urutu({"cuda": "CL", "opencl": "CU"}[ctx.device.backend])(lambda x: x + 1)
        with pytest.raises(kerna.Error, match=r"(?i)cuda"):
            other(ctx.zeros(3))
    with pytest.raises(ValueError, match="CU"):
        Urutu("metal")


def test_arguments_are_checked():
    a = integers(64)
    with pytest.raises(TypeError, match=r"block_sums\(\[Tx, Ty, Tz\], \[Bx, By, Bz\], a, out\)"):
        block_sums(a, a)
    with pytest.raises(TypeError, match=r"argument out: .* must be an array"):
        block_sums([64], ONE, a, 3)
    with pytest.raises(TypeError, match=r"argument a: .*not a list"):
        block_sums([64], ONE, [1, 2], a)
    with pytest.raises(ValueError, match="positive sizes"):
        block_sums([0], ONE, a, a)


def test_debug_reports_an_index_out_of_bounds():
    @Urutu("gpu", debug=True)
    def overrun(a):
        a[tx + 1] = 0

    with pytest.raises(IndexError, match=r"index 4 .* thread \(3, 0, 0\)"):
        overrun([4], ONE, np.zeros(4))


def writes_constant(a, n):
    __constant is a
    a[tx] = 0  # __constant


def writes_constant_by_another_name(a, n):
    __constant is x  # __constant
    x = a[0:4]
    y = x
    y[tx] = 0


def unknown_size(a, n):
    __shared is x
    x = a[0:n]  # must be known


def growing_size(a, n):
    __shared is x
    for k in range(1, n):
        x = a[0 : k + 1]  # must be known


def slice_for_each_thread(a, n):
    __shared is x
    x = a[tx : tx + 2]  # differs between
    a[0] = x[0]


def shared_number(a, n):
    __shared is x
    x = 0  # filled from a slice


def never_filled(a, n):
    __shared is x
    x[tx] = a[tx]  # nothing sizes and fills


def late_global(a, n):
    __global is x
    a[tx] = 1
    x = a[0:4]  # as the kernel starts


def sets_reserved(a, n):
    tx = 0  # reserved


def sizes_from_local(a, n):
    half = n // 2
    Tx = half  # before the kernel starts


def returns_value(a, n):
    return a[tx]  # names the arguments


def rebinds_result(a, n):
    a = a[tx] + 1
    return a  # set its elements


def text_in_arithmetic(a, n):
    label = "text"
    a[tx] = label + 1  # must be a number


@pytest.mark.parametrize(
    "function",
    [
        writes_constant, writes_constant_by_another_name, unknown_size, growing_size,
        slice_for_each_thread, shared_number, never_filled, late_global, sets_reserved,
        sizes_from_local, returns_value, rebinds_result, text_in_arithmetic,
    ],
)  # fmt: skip
def test_a_refusal_is_at_the_commented_line_with_that_reason(function):
    lines, first = inspect.getsourcelines(function)
    ((line, reason),) = [
        (at, text.partition("# ")[2].strip()) for at, text in enumerate(lines, first) if "#" in text
    ]
    with pytest.raises(kerna.CompileError) as caught:
        Urutu("gpu")(function)([4], ONE, np.zeros(8), 4)
    assert reason in caught.value.reason
    assert caught.value.place[:2] == (__file__, line)
