"""Whole kernels whose warps shuffle, vote or run in step, against NumPy."""

import numpy as np
from launching import (
    BLOCK_SIZES,
    Launcher,
    by_warp,
    cover,
    integers,
    long_form,
    poisoned,
    reals,
    sparse_product,
)
from numpy.testing import assert_allclose, assert_array_equal

N = 777


def running_sums(rows):
    return rows.cumsum(axis=-1)


class TestWarps:
    source = "warps.cu"

    def test_a_dot_product_of_doubles(self, launch):
        x, y = reals(0, 1, (2, 5000), "f8")
        for block in BLOCK_SIZES:
            launch("dot", 5, block, x, y, out := np.zeros(1), 5000)
            assert_allclose(out, x @ y, rtol=1e-13)

    def test_a_softmax(self, launch):
        rows = reals(-5, 5, (4, 300))
        for block in [*BLOCK_SIZES, 512]:
            launch("softmax", 4, block, rows, out := poisoned(rows.shape, "f4"), 300)
            assert_allclose(out, np.exp(rows) / np.exp(rows).sum(axis=1)[:, None], rtol=1e-5)

    @long_form
    def test_an_argmax_in_packed_keys(self, launch):
        values = integers(0, 100, N, "u4")
        for block in BLOCK_SIZES:
            launch("argmax", cover(N, block), block, values, best := np.zeros(1, "u8"), N)
            assert_array_equal(best.view("u4"), [2**32 - 1 - values.argmax(), values.max()])

    def test_a_sparse_product_with_several_groups_in_a_warp(self, launch):
        arguments, expected = sparse_product(101)
        for block in (8, 40, 256):
            y = poisoned(101, "f4")
            launch("sparse_tiles", cover(8 * 101, block), block, *arguments, y, 101)
            assert_allclose(y, expected, rtol=1e-5)

    def test_warps_run_across_the_rows_of_a_block(self, launch):
        for x, y in [(32, 4), (8, 8), (7, 11), (50, 3)]:
            values = integers(-99, 99, x * y)
            launch("warp_scan", 1, (x, y), values, out := poisoned(x * y, "i4"))
            assert_array_equal(out, by_warp(running_sums, values))

    def test_a_compaction_among_the_active_lanes(self, launch):
        values = integers(-999, 999, N)
        for block in BLOCK_SIZES:
            out, count = poisoned(N, "i4"), np.zeros(1, "i4")
            launch("keep_positive", cover(N, block), block, values, out, count, N)
            assert_array_equal(np.sort(out[: count[0]]), np.sort(values[values > 0]))

    def test_a_histogram_that_matches_equal_labels(self, launch):
        labels = integers(0, 12, N)
        for block in BLOCK_SIZES:
            launch("count_labels", cover(N, block), block, labels, counts := np.zeros(12, "i4"), N)
            assert_array_equal(counts, np.bincount(labels))

    def test_a_loop_that_a_vote_ends(self, launch):
        def length(x):
            return 0 if x == 1 else 1 + length(3 * x + 1 if x % 2 else x // 2)

        def longest(rows):
            return np.broadcast_to(rows.max(axis=1, keepdims=True), rows.shape)

        for block in BLOCK_SIZES:
            starts = integers(1, 500, (2, block), "u4")
            launch("collatz", 2, block, starts, out := poisoned(starts.shape, "i4"))
            assert_array_equal(out, by_warp(longest, np.vectorize(length)(starts.astype(int))))

    def test_a_sort_through_shared_memory_and_syncwarp(self, launch):
        for block in BLOCK_SIZES:
            rows = integers(-20, 20, (3, block))
            launch("rank_sort", 3, block, out := rows.copy())
            assert_array_equal(out, by_warp(np.sort, rows))


class TestWarpSynchronousCode:
    source = "lockstep.cu"

    def test_a_reduction_whose_last_warp_has_no_barrier(self, launch):
        for block in (64, 256, 1024):
            rows = integers(-99, 99, (3, block))
            launch("unrolled_sum", 3, block, rows, sums := poisoned(3, "i4"))
            assert_array_equal(sums, rows.sum(axis=1))

    def test_a_scan_whose_lanes_part_and_join(self, launch):
        for block in BLOCK_SIZES:
            rows = integers(-99, 99, (3, block))
            launch("guarded_scan", 3, block, rows, out := poisoned(rows.shape, "i4"))
            assert_array_equal(out, by_warp(running_sums, rows))


def test_ptx_of_isa_3_2_runs(ptx_ctx):
    rows = integers(-99, 99, (5, 64)).astype("f4")
    Launcher(ptx_ctx, "old.ptx", "default")("sum64", 5, 64, rows, sums := poisoned(5, "f4"))
    assert_array_equal(sums, rows.sum(axis=1))
