"""Whole kernels whose threads meet at barriers, against NumPy."""

import numpy as np
from launching import BLOCK_SIZES, CHOSEN_BUILDS, cover, integers, long_form, poisoned, reals
from numpy.testing import assert_allclose, assert_array_equal

N = 777


class TestBarriers:
    source = "blocks.cu"

    def test_a_reduction_that_the_last_block_finishes(self, launch):
        values = integers(-(2**31), 2**31, 5 * N)
        for block in [*BLOCK_SIZES, 1024]:
            grid, out = cover(5 * N, block), poisoned(1, "i8")
            launch("total", grid, block, values, poisoned(grid, "i8"), out, 5 * N, shared=8 * block)
            assert out == values.sum()

    def test_a_scan_that_swaps_two_buffers(self, launch):
        for block in [*BLOCK_SIZES, 1024]:
            rows = integers(-99, 99, (3, block))
            launch("scan", 3, block, rows, out := poisoned(rows.shape, "i4"), shared=8 * block)
            assert_array_equal(out, rows.cumsum(axis=1))

    def test_a_bitonic_sort(self, launch):
        rows = reals(-1, 1, (3, 256))
        for block in BLOCK_SIZES:
            launch("bitonic_sort", 3, block, out := rows.copy())
            assert_array_equal(out, np.sort(rows))

    def test_a_sort_that_a_counting_barrier_ends(self, launch):
        for block in BLOCK_SIZES:
            rows, negatives = integers(-99, 99, (3, block)), poisoned(3, "i4")
            launch("odd_even_sort", 3, block, out := rows.copy(), negatives)
            assert_array_equal(out, np.sort(rows))
            assert_array_equal(negatives, (rows < 0).sum(axis=1))

    def test_a_histogram_in_shared_memory(self, launch):
        data = integers(0, 256, 20000, "u1")
        for block in BLOCK_SIZES:
            launch("histogram", 7, block, data, counts := np.zeros(256, "u4"), data.size)
            assert_array_equal(counts, np.bincount(data))

    def test_a_tiled_transpose(self, launch):
        matrix = reals(0, 1, (70, 45))
        for block in [(32, 8), (32, 32), (7, 5)]:
            launch("transpose", (2, 3), block, matrix, out := poisoned((45, 70), "f4"), 70, 45)
            assert_array_equal(out, matrix.T)

    @long_form
    def test_a_tiled_matrix_product(self, launch):
        a, b = reals(0, 1, (2, 45, 45))
        for side in (3, 10, 16):
            c, grid = poisoned((45, 45), "f4"), (cover(45, side),) * 2
            launch("matmul", grid, (side, side), a, b, c, 45, shared=8 * side * side)
            assert_allclose(c, a @ b, rtol=1e-5)

    def test_the_pull_of_n_bodies(self, launch):
        bodies = reals(0, 1, (300, 4))
        apart = (bodies[None, :, :3] - bodies[:, None, :3]).astype("f8")
        weights = bodies[:, 3] * ((apart**2).sum(axis=2) + 0.1) ** -1.5
        for block in BLOCK_SIZES:
            pulls = poisoned((300, 3), "f4")
            launch("gravity", cover(300, block), block, bodies, pulls, 300, shared=16 * block)
            assert_allclose(pulls, (weights[..., None] * apart).sum(axis=1), atol=1e-3)

    def test_a_stencil_whose_spare_threads_leave_before_the_barrier(self, launch):
        signal = integers(-99, 99, N)
        for block in BLOCK_SIZES:
            out = poisoned(N, "i4")
            launch("smooth", cover(N, block), block, signal, out, N, shared=4 * block)
            assert_array_equal(out, np.convolve(np.pad(signal, 1, "edge"), [1, 2, 1], "valid"))

    def test_a_fourier_transform(self, launch):
        rows = reals(-1, 1, (3, 1024)).view("c8")
        for block in BLOCK_SIZES:
            launch("fft", 3, block, out := rows.copy(), 9, shared=8 * 512)
            assert_allclose(out, np.fft.fft(rows), atol=1e-4)

    def test_local_arrays_outlast_barriers(self, launch):
        for block in BLOCK_SIZES:
            rows = integers(-99, 99, (3, block, 13))
            launch("rotate_rows", 3, block, out := rows.copy(), 13, shared=4 * block)
            assert_array_equal(out, np.roll(rows, 1, axis=1)[..., ::-1])

    @long_form
    def test_a_thread_that_spins_lets_the_others_run(self, launch):
        for block in BLOCK_SIZES:
            rows = integers(-99, 99, (3, block))
            launch("relay", 3, block, rows, out := poisoned(rows.shape, "i4"))
            assert_array_equal(out[:, ::-1], rows[:, ::-1].cumsum(axis=1))

    @long_form
    def test_a_lock_keeps_threads_apart(self, launch):
        values = reals(1, 9, N)
        for block in BLOCK_SIZES:
            lock, best = np.zeros(1, "i4"), np.zeros(2, "f4")
            launch("locked_maximum", cover(N, block), block, values, lock, best, N)
            assert_array_equal(best, [values.max(), N])


def some(*choices):
    """CUB makes a new kernel for each size, so only the long form takes more than the first."""
    return choices if CHOSEN_BUILDS == "all" else choices[:1]


class TestCub:
    source = "cub.cu"

    def test_block_load_reduce_and_scan(self, launch):
        for block in some(50, 128):
            rows = integers(-99, 99, (4, 3 * block))
            running, sums = poisoned(rows.shape, "i4"), poisoned(4, "f4")
            launch(f"block_statistics<{block}>", 4, block, rows, running, sums)
            assert_array_equal(running, rows.cumsum(axis=1) - rows)
            assert_array_equal(sums, rows.sum(axis=1))

    def test_block_radix_sort(self, launch):
        for block in some(64, 40):
            rows = reals(-9, 9, (3, 2 * block))
            launch(f"radix_sort<{block}>", 3, block, out := rows.copy())
            assert_array_equal(out, np.sort(rows))

    def test_warp_scan_reduce_and_sort(self, launch):
        for lanes, block in [(8, 40), (8, 128), *some((8, 8), (32, 32), (32, 256))]:
            rows = integers(-99, 99, (3 * block // lanes, lanes))
            keys, running, sums = rows.copy(), poisoned(rows.shape, "i4"), poisoned(len(rows), "i4")
            launch(f"warp_statistics<{lanes}>", 3, block, keys, running, sums)
            assert_array_equal(running, rows.cumsum(axis=1))
            assert_array_equal(sums, rows.sum(axis=1))
            assert_array_equal(keys, np.sort(rows))


class TestCooperativeGroups:
    source = "groups.cu"

    def test_tiles_scan_and_reduce(self, launch):
        for block in (8, 40, 256):
            rows = integers(-99, 99, (3 * block // 8, 8))
            running, maxima = poisoned(rows.shape, "i4"), poisoned(len(rows), "i4")
            launch("tile_statistics", 3, block, rows, running, maxima)
            assert_array_equal(running, rows.cumsum(axis=1))
            assert_array_equal(maxima, rows.max(axis=1))

    def test_coalesced_threads_share_one_atomic(self, launch):
        values = integers(0, 9999, N)
        for block in BLOCK_SIZES:
            out, count = poisoned(N, "i4"), np.zeros(1, "i4")
            launch("keep_odd", cover(N, block), block, values, out, count, N)
            assert_array_equal(np.sort(out[: count[0]]), np.sort(values[values % 2 == 1]))

    def test_labeled_partitions_reduce(self, launch):
        labels, values = integers(0, 6, N), integers(-99, 99, N, seed=5)
        for block in BLOCK_SIZES:
            sums = np.zeros(6, "i4")
            launch("sum_by_label", cover(N, block), block, labels, values, sums, N)
            assert_array_equal(sums, np.bincount(labels, values))

    def test_a_block_copies_to_shared_memory_together(self, launch):
        for block in BLOCK_SIZES:
            rows = integers(-99, 99, (3, block))
            launch("reverse_blocks", 3, block, rows, out := poisoned(rows.shape, "i4"))
            assert_array_equal(out, rows[:, ::-1])
