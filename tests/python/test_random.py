"""Random numbers, held against Philox written with NumPy, and against their distributions."""

import hashlib
import math
import os
import sys

import numpy as np
import pytest
from kerna._runtime.ops.algorithms import RandomSource
from layouts import laid_out

from support import run

SEED, COUNT = 0x0123456789ABCDEF, 100_003
LOW = np.uint64(0xFFFFFFFF)


def philox(counter, key):
    a, b, c, d = (np.asarray(each, "u8") for each in counter)
    for turn in range(10):
        first = np.uint64((key[0] + turn * 0x9E3779B9) % 2**32)
        second = np.uint64((key[1] + turn * 0xBB67AE85) % 2**32)
        of_a, of_c = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = (of_c >> 32) ^ b ^ first, of_c & LOW, (of_a >> 32) ^ d ^ second, of_a & LOW
    return np.stack([a, b, c, d], -1).astype("u4")


def words(count, dtype, draw=0):
    groups = np.arange(count * np.dtype(dtype).itemsize // 16 + 1)
    counter = (groups, 0 * groups, draw + 0 * groups, 0 * groups)
    return philox(counter, (SEED % 2**32, SEED >> 32)).ravel().view(dtype)[:count]


def test_the_reference_gives_the_published_answers():
    assert philox([0] * 4, [0] * 2).tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    digits_of_pi = [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344], [0xA4093822, 0x299F31D0]
    assert philox(*digits_of_pi).tolist() == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]


@pytest.fixture(params=["f4", "f8"])
def real(request, device):
    if request.param == "f8" and not device.has_float64:
        pytest.skip("takes a device with float64")
    return np.dtype(request.param)


def poisoned(ctx, shape, dtype):
    return ctx.to_device(np.full(shape, 77, dtype))


def test_uniform_numbers_are_the_top_bits(ctx, real):
    source, digits = RandomSource(SEED), np.finfo(real).nmant + 1
    for draw in range(2):
        bits = words(COUNT, f"u{real.itemsize}", draw) >> (8 * real.itemsize - digits)
        result = source.uniform(poisoned(ctx, COUNT, real)).to_host()
        np.testing.assert_array_equal(result, bits / 2.0**digits)


def test_normal_numbers_are_box_and_mullers(ctx, real):
    bits = 8 * real.itemsize
    radii, turns = words(COUNT + 1, f"u{real.itemsize}").reshape(-1, 2).T
    fraction = ((radii.astype(real).astype("g") + 0.5) / 2.0**bits).astype(real).astype("g")
    angle = ((turns | 3) - 1).view(f"i{real.itemsize}").astype("g") / 2.0**bits * (np.pi / 2)
    x, y = np.where(turns & 1, -1, 1) * np.cos(angle), np.sin(angle)
    wanted = np.sqrt(-2 * np.log(fraction)) * np.where(turns & 2, [y, x], [x, y])
    result = RandomSource(SEED).normal(poisoned(ctx, COUNT, real)).to_host()
    np.testing.assert_allclose(result, wanted.T.ravel()[:COUNT], rtol=4 * np.finfo(real).eps)


def test_normal_numbers_have_their_distribution(ctx, real):
    x = RandomSource(1).normal(poisoned(ctx, COUNT, real), 3, 2).to_host()
    chances = np.array([(1 + math.erf((each - 3) / 2 / math.sqrt(2))) / 2 for each in np.sort(x)])
    # Kolmogorov's test at 1 in 1,000, and neighbours that are as good as unrelated.
    assert abs(chances - np.arange(COUNT) / COUNT).max() < 1.95 / math.sqrt(COUNT)
    for values in (x, (x - 3) ** 2):
        assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 4 / math.sqrt(COUNT)


def test_normal_numbers_have_the_same_bits_on_every_device(ctx, real):
    result = RandomSource(SEED).normal(poisoned(ctx, COUNT, real), 0.1, 0.7).to_host()
    on_a_cpu = {"f": "e4e940311e413cd5", "d": "4d787a93829d0968"}
    assert hashlib.sha256(result.tobytes()).hexdigest()[:16] == on_a_cpu[real.char]


@pytest.mark.parametrize(
    ("dtype", "first", "last"),
    [
        ("?", 0, 1),
        ("i1", -128, 127),
        ("i8", -3, 3),
        ("i8", -(2**63), 2**63 - 1),
        ("u8", 5, 2**64 - 9),
    ],
)
def test_integers_are_a_fraction_of_their_range(ctx, dtype, first, last):
    pairs = words(2000, "u8").reshape(-1, 2).tolist()
    wanted = [first + ((high << 64 | low) * (last - first + 1) >> 128) for low, high in pairs]
    result = RandomSource(SEED).integers(poisoned(ctx, 1000, dtype), first, last)
    assert result.to_host().tolist() == wanted


def test_rounding_never_reaches_the_open_end(ctx):
    halves = RandomSource(2).uniform(poisoned(ctx, COUNT, "f2")).to_host()
    assert (halves.min(), halves.max()) == (0, 1 - 2**-11)
    assert abs(halves.mean(dtype="f8") - 0.5) < 0.005
    floats = RandomSource(2).uniform(poisoned(ctx, COUNT, "f4"), 2**24, 2**24 + 4).to_host()
    assert set(floats.tolist()) == {2**24, 2**24 + 2}


def test_any_layout_is_filled_in_row_major_order(ctx):
    wanted = RandomSource(3).uniform(poisoned(ctx, 70, "f4")).to_host()
    for layout in [((0, 1), (1, 1), 1), ((1, 0), (1, 1), 0), ((0, 1), (-1, 2), 0)]:
        view = RandomSource(3).uniform(laid_out(ctx, np.full((5, 7), 77, "c8"), layout))
        np.testing.assert_array_equal(view.to_host().ravel(), wanted.view("c8"))
    padded = poisoned(ctx, 8, "f4")
    RandomSource(3).uniform(padded[:5])
    RandomSource(3).uniform(padded[:0])
    assert padded.to_host().tolist() == [*wanted[:5], 77, 77, 77]


def test_each_replay_of_a_graph_draws_anew(ctx):
    x, seen = poisoned(ctx, 100, "f4"), []
    with ctx.stream().record_graph() as graph:
        RandomSource(4).uniform(x)
    for _ in range(3):
        graph.launch()
        seen.append(x.to_host())
    assert len(np.unique(seen)) == 300
    np.testing.assert_array_equal(seen[0], RandomSource(4).uniform(x).to_host())


def test_wrong_requests_are_named(ctx):
    source, floats, bytes_ = RandomSource(5), ctx.zeros(3, "f4"), ctx.zeros(3, "i1")
    for kind, words_, call in [
        (TypeError, "real numbers cannot fill an int8", lambda: source.uniform(bytes_)),
        (TypeError, "integers cannot fill a float32", lambda: source.integers(floats, 0, 1)),
        (ValueError, "128 does not fit", lambda: source.integers(bytes_, 0, 128)),
        (ValueError, "no integers", lambda: source.integers(bytes_, 1, -1)),
        (ValueError, "reversed", lambda: source.uniform(floats, 1, 0)),
        (ValueError, "too wide", lambda: source.uniform(floats, -3e38, 3e38)),
        (ValueError, "deviation -1", lambda: source.normal(floats, 0, -1)),
        (ValueError, "mean nan", lambda: source.normal(floats, math.nan)),
    ]:
        with pytest.raises(kind, match=words_):
            call()


def test_the_kernels_for_cuda_run_on_a_cpu(cpu, device):
    if "KERNA_OPS_PLANS" in os.environ:
        pytest.skip("they are what this run uses")
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "same_bits and f4"]
    run(command, KERNA_OPS_PLANS="cuda", KERNA_DEVICE=device.id)
