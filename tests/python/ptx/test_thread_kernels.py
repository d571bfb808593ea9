"""Whole kernels whose threads work alone, against NumPy."""

import math

import numpy as np
import pytest
from launching import BLOCK_SIZES, cover, integers, poisoned, reals, sparse_product
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

N = 777


class TestIndependentThreads:
    source = "threads.cu"

    def test_vectors_are_loaded_and_stored_whole(self, launch):
        for block in BLOCK_SIZES:
            x, y = reals(1, 2, (N, 4)), reals(1, 2, (N, 4), seed=5)
            expected = 3 * x + y
            launch("saxpy4", 3, block, 3.0, x, y, N)
            assert_allclose(y, expected, rtol=1e-6)

    def test_a_stencil_in_three_dimensions(self, launch):
        field, inner = reals(0, 1, (9, 14, 23), "f8"), (slice(1, -1),) * 3
        expected = poisoned(field.shape, "f8")
        around = sum(np.roll(field, step, axis) for step in (1, -1) for axis in range(3))
        expected[inner] = (around - 6 * field)[inner]
        size = field.shape[::-1]
        as_int3 = np.array(size, "i4,i4,i4")[()]
        for block in [(8, 8, 4), (5, 3, 2), (1, 1, 7)]:
            out = poisoned(field.shape, "f8")
            launch("laplacian", tuple(map(cover, size, block)), block, field, out, as_int3)
            assert_allclose(out, expected, atol=1e-13)

    def test_a_sparse_product(self, launch):
        arguments, expected = sparse_product(N)
        for block in BLOCK_SIZES:
            launch("sparse_rows", 3, block, *arguments, y := poisoned(N, "f4"), N)
            assert_allclose(y, expected, rtol=1e-5)

    def test_loops_that_end_at_different_times(self, launch):
        points = reals(-1.5, 1, (N, 2), "f8")
        z, expected = np.zeros(N, complex), np.zeros(N, "u1")
        for _ in range(24):
            inside = abs(z) <= 2
            z[inside] = z[inside] ** 2 + points.view(complex)[inside, 0]
            expected += inside
        for block in BLOCK_SIZES:
            launch("mandelbrot", 3, block, points, steps := poisoned(N, "u1"), N)
            assert_array_equal(steps, expected)

    def test_option_prices_with_a_struct_by_value(self, launch):
        layout = np.dtype([("rate", "f8"), ("volatility", "f4"), ("is_put", "?")], align=True)
        market, options = np.array((0.03, 0.25, True), layout)[()], reals(1, 5, (N, 3))
        spot, strike, years = options.T.astype("f8")
        spread, discounted = 0.25 * np.sqrt(years), strike * np.exp(-0.03 * years)
        d = np.log(spot / discounted) / spread + spread / 2
        tail = np.vectorize(lambda x: math.erfc(x / math.sqrt(2)) / 2)
        for block in BLOCK_SIZES:
            launch("black_scholes", 3, block, market, options, prices := poisoned(N, "f4"), N)
            assert_allclose(prices, discounted * tail(d - spread) - spot * tail(d), atol=1e-5)

    def test_the_math_library_keeps_its_accuracy(self, launch):
        x = reals(0, 50, N, "f8")
        expected = [np.sin(x * 1e15), x**2.5, np.arctan2(x, -3), np.fmod(x, 0.3), np.cbrt(x)]
        for block in BLOCK_SIZES:
            launch("math_library", 3, block, x, y := poisoned((5, N), "f8"), N)
            assert_allclose(y, expected, rtol=2e-15)

    def test_a_binary_search(self, launch):
        table, keys = (
            np.sort(integers(-(2**60), 2**60, 500, "i8")),
            integers(-(2**61), 2**61, N, "i8"),
        )
        for block in BLOCK_SIZES:
            launch("lower_bound", 3, block, table, 500, keys, places := poisoned(N, "u8"), N)
            assert_array_equal(places, np.searchsorted(table, keys))

    def test_a_median_sorted_in_local_memory(self, launch):
        signal = integers(-30000, 30000, N + 10, "i2")
        for block in BLOCK_SIZES:
            launch("running_median", 3, block, signal, out := poisoned(N, "i2"), 11, N)
            assert_array_equal(out, np.median(sliding_window_view(signal, 11), axis=1))

    def test_modular_powers_in_wide_integers(self, launch):
        bases, modulus = integers(0, 2**64, N, "u8"), 2**47 - 115
        for block in BLOCK_SIZES:
            launch("modular_power", 3, block, bases, 1003, modulus, out := poisoned(N, "u8"), N)
            assert out.tolist() == [pow(int(base), 1003, modulus) for base in bases]

    def test_an_interpreter_around_a_switch(self, launch):
        programs, start = integers(0, 10, (N, 12), "u1"), integers(0, 2**32, N, "u4")
        x = start
        for codes in programs.T:
            results = [x + 12345, x * 69069, x ^ x >> 7, ~x << 5 | ~x >> 27, x << 5 | x >> 27]
            results += [x // 3, x + np.bitwise_count(x), x.byteswap()]
            x = np.where(codes < 8, np.choose(codes, results, mode="clip") + 1, x)
        for block in BLOCK_SIZES:
            launch("interpret", 3, block, programs, 12, values := start.copy(), N)
            assert_array_equal(values, x)

    def test_a_filter_shares_module_variables_with_the_host(self, launch):
        signal, taps = reals(1, 2, N + 4), reals(1, 2, 5)
        launch.module.variable("taps", "f4").copy_from(taps)
        expected = np.correlate(signal, taps) * np.resize([2, -3, 5], N)
        for block in BLOCK_SIZES:
            launch("filter", 3, block, signal, out := poisoned(N, "f4"), N)
            assert_allclose(out, expected, rtol=1e-5)
        assert launch.module.variable("filtered_count", "u4").to_host() == N * len(BLOCK_SIZES)

    def test_pairs_of_halves(self, launch):
        x = reals(-9, 9, (N, 2), "f2")
        for block in BLOCK_SIZES:
            launch("leaky_relu", 3, block, x, y := poisoned((N, 2), "f2"), 0.1, N)
            assert_array_equal(y, np.maximum(x, x * np.float16(0.1)))

    def test_a_hash_table_built_with_compare_and_swap(self, launch):
        keys = integers(1, 300, N, "u4")
        for block in BLOCK_SIZES:
            slots, counts = np.zeros(401, "u4"), np.zeros(401, "i4")
            launch("count_keys", 9, block, keys, slots, counts, 401, N)
            found = sorted(zip(slots[slots > 0], counts[slots > 0], strict=True))
            assert_array_equal(np.transpose(found), np.unique(keys, return_counts=True))

    def test_a_function_takes_structs_and_pointers_to_any_memory(self, launch):
        rows = reals(-1, 1, (N, 9))
        low, high = np.minimum.accumulate(rows, 1), np.maximum.accumulate(rows, 1)
        changes = np.count_nonzero(np.diff(low) + np.diff(high), axis=1)
        for block in BLOCK_SIZES:
            launch("row_ranges", 3, block, rows, 9, out := poisoned((N, 4), "f4"), N)
            assert_array_equal(out.T, [low[:, -1], high[:, -1], [9] * N, changes])

    def test_a_thread_sees_its_own_store_through_another_pointer(self, launch):
        for block in BLOCK_SIZES:
            pairs, seen = integers(0, 999, (3 * block, 2), "u4"), poisoned(3 * block, "u4")
            both = launch.ctx.to_device(pairs)
            launch("chain_pairs", 3, block, both, both, seen)
            assert_array_equal(seen, 3 * pairs[:, 0])


class TestCalls:
    source = "calls.cu"

    def test_recursion(self, launch):
        heap, expected = integers(-99, 99, 60), np.zeros(121, "i4")
        for node in reversed(range(60)):
            expected[node] = heap[node] + expected[2 * node + 1] - expected[2 * node + 2]
        for block in BLOCK_SIZES:
            launch("recursion", cover(60, block), block, heap, sums := poisoned(60, "i4"), 60)
            assert_array_equal(sums, expected[:60])

    def test_a_table_of_function_pointers(self, launch):
        choices, x = integers(0, 3, N), reals(1, 9, N)
        for block in BLOCK_SIZES:
            launch("function_table", cover(N, block), block, choices, values := x.copy(), N)
            assert_allclose(values, np.choose(choices, [x / 2, x * x, -x]), rtol=1e-6)

    def test_virtual_functions_of_objects_on_the_stack_and_the_heap(self, launch):
        choices, x = integers(0, 9, N), reals(1, 9, N)
        scales = np.cumprod(range(1, 10))[choices]
        for block in BLOCK_SIZES:
            launch("virtual_functions", cover(N, block), block, choices, values := x.copy(), N)
            assert_allclose(values, np.where(choices % 2, x * x, x * x / 2) * scales, rtol=1e-6)


class TestServices:
    source = "services.cu"

    @pytest.mark.parametrize(
        ("edge", "padding"),
        [("clamp", "edge"), ("border", "constant"), ("wrap", "wrap"), ("mirror", "symmetric")],
    )
    def test_a_texture_blends_and_extends_an_image(self, launch, edge, padding):
        image = reals(0, 1, (16, 32))
        texture = launch.ctx.texture(image, filter="linear", edge=edge, normalized=True)
        # Sixteenths, since a GPU keeps only eight bits of each weight.
        points = (integers(-100, 600, (N, 2)) / 16).astype("f4")
        (left, top), (u, v) = np.floor(points.T - 0.5).astype(int) + 40, (points.T - 0.5) % 1
        padded = np.pad(image, 40, padding)
        upper = padded[top, left] * (1 - u) + padded[top, left + 1] * u
        lower = padded[top + 1, left] * (1 - u) + padded[top + 1, left + 1] * u
        for block in BLOCK_SIZES:
            out = poisoned(N, "f4")
            launch(
                "resample", cover(N, block), block, texture, points / np.float32([32, 16]), out, N
            )
            assert_allclose(out, upper * (1 - v) + lower * v, atol=1e-5)

    def test_a_texture_of_bytes_in_three_dimensions(self, launch):
        volume, points = integers(0, 256, (5, 6, 7, 4), "u1"), reals(-1, 8, (N, 3))
        texture = launch.ctx.texture(volume, channels=4)
        x, y, z = np.clip(points, 0, [6, 5, 4]).astype(int).T
        for block in BLOCK_SIZES:
            out = poisoned((N, 4), "u1")
            launch("look_up_colours", cover(N, block), block, texture, points, out, N)
            assert_array_equal(out, volume[z, y, x])

    def test_printf_writes_whole_lines(self, launch, capfd):
        values = reals(-99, 99, 60)
        expected = [
            f"{i:3} {'odd' if i % 2 else 'even':5} {x:8.3f} {1 << i:x} {97 + i % 26:c}%"
            for i, x in enumerate(values)
        ]
        for block in BLOCK_SIZES:
            launch("report", cover(60, block), block, values, 60)
            launch.ctx.synchronize()
            assert sorted(capfd.readouterr().out.splitlines()) == expected
