"""Python's constructs in one thread, against Python running the same function."""

import collections
import enum
import math
from math import sqrt

import numpy as np
import pytest
from kerna import cuda, float32, int32
from kernel_support import assert_runs_as_in_python, function_from, poisoned

pytestmark = pytest.mark.usefixtures("current")

Point = collections.namedtuple("Point", "x y", defaults=[10])
Colour = enum.IntEnum("Colour", "RED GREEN")
SHAPE, ORIGIN, TABLE = (2, 3), Point(1, 2.5), np.arange(12.0).reshape(3, 4).T
CUBE = np.arange(60).reshape(3, 4, 5) ** 2


@pytest.mark.via_cuda_c
def test_slices_clip_as_in_python():
    def kernel(a, bounds, out):
        for n, (start, stop, step) in enumerate(bounds):
            views = a[start:stop:step], a[start::step], a[:stop:step], a[start:stop], a[::step]
            for m, view in enumerate(views):
                out[n, m] = 1000 * len(view) + len(range(start, stop, step))
                for k, x in enumerate(view, 1):
                    out[n, m] += 10000 * k * x

    ends = [-9, -7, -3, -1, 0, 2, 6, 7, 9]
    bounds = np.array([(x, y, step) for x in ends for y in ends for step in (-8, -2, -1, 1, 3)])
    assert_runs_as_in_python(kernel, CUBE.ravel()[:7], bounds, poisoned((len(bounds), 5)))


def test_arrays_of_any_layout_are_indexed_alike(current):
    def index(a, out):
        out[0] = a[1, 2, 3] + a[1][2][-1] + a[-1, -2][0] + a[(0, 1, 2)] + a[..., 1][2, 1]
        out[1] = a.size + 100 * a.ndim + 1000 * len(a) + a.shape[-1] + a.itemsize + a.T[4, 1, 2]
        out[2] = 0
        for plane in a[1:]:
            for x, y in zip(plane[:, 0], plane[::-1, 2], strict=True):
                out[2] += x * 2 - y
        where = 2, 1
        a[where][1:3] = -1
        a[0, :, 0] = 5, 6, 7, 8
        a[1, 1, 1] |= 64
        a[1, 1, np.uint8(2)] //= 7

    @cuda.jit
    def kernel(arrays, out):
        index(arrays[0], out[0]), index(arrays[1], out[1]), index(arrays[2], out[2])

    strided = current.zeros((3, 9, 10), "int64")[::-1, 1::2, ::2]
    strided.copy_from(CUBE)
    arrays = cuda.to_device(CUBE), cuda.to_device(np.asfortranarray(CUBE)), strided
    got, expected, host = poisoned((3, 3)), poisoned(3), CUBE.copy()
    kernel[1, 1](arrays, got)
    index(host, expected)
    for array, row in zip(arrays, got, strict=True):
        np.testing.assert_array_equal(row, expected)
        np.testing.assert_array_equal(array.copy_to_host(), host)


def test_a_thread_reduces_and_walks_whole_arrays_as_numpy_does():
    def kernel(a, small, x, z, out):
        corner = a[1:, ::-2, 2:]
        out[:5] = corner.sum(), np.max(corner), a[0].min(), small.sum(), small[:3].prod()
        out[5:9] = corner.argmax(), np.argmin(small), x.argmin(), x[:2].mean()
        out[9:13] = small.mean(), sum(a[1, 1], 0.5), max(small), min(x[:2])
        out[13:18] = a.all(), np.any(a), all(small), any((0, x[0] > 9)), x.max()
        out[18:22] = 49 in a, 50 in a, corner.flat[-2], a.transpose()[4, 1, 2]
        out[22] = z.real[1] - z.imag[0] + Colour.GREEN.value
        for index in np.ndindex(corner.shape):
            out[23] = out[23] / 2 + corner[index]
        for (plane, row, _), value in np.ndenumerate(corner):
            out[24] += (plane - 3 * row) * value
        corner[0].fill(-1)
        corner.flat[7] = z.imag[1] = 5

    small, x = np.array([200, 250, 100, 3, 3], "u1"), np.array([1.5, 0.25, np.nan, 0], "f")
    assert_runs_as_in_python(kernel, CUBE, small, x, np.array([1j, 2]), poisoned(25, float))


def polar(x, y, *, scale=1):
    return scale * sqrt(x * x + y * y), math.atan2(y, x)


def first_over(values, limit=None):
    for index, value in enumerate(values):
        if limit is None or value > limit:
            return index
    return -0.5


def apply_twice(function, *args):
    return function(function(*args), *args[1:])


def test_functions_tuples_and_constants_work_as_in_python():
    captured = 4

    def kernel(a, pair, nothing, out, last=9):
        """A docstring."""
        unused, const, kernel, größe = "text", 1, 2, 3  # noqa: F841
        radius, angle = polar(a[1], y=a[2], scale=2)
        out[0], out[1] = radius, angle
        out[2] = first_over(a, 1.5) + first_over(a, 99) + first_over(a, nothing)

        def shifted(x, by=captured):
            return x + by + const

        const = 10
        out[3] = shifted(kernel) + apply_twice(lambda x, y: x * y, größe, 2) + last
        head, *rest = pair + SHAPE[::-1]
        out[4] = head + rest[0][1] + len(rest) + sum(SHAPE) + SHAPE[int(a[1])]
        point = Point(a[3])
        out[5] = point.x * point.y + ORIGIN.y + Colour.GREEN + TABLE[3, int(a[2])]
        out[6] = (a[2] in (1, 2)) + 2 * (SHAPE == (2, 3)) + 4 * (a[1] not in [1]) + (a[0] or 8)
        for never in ():
            out[6] = never
        x: float = a[0] and 5
        out[7] = x + (a.dtype == np.float64) + np.finfo(np.float32).eps + float("1e3")

    assert_runs_as_in_python(kernel, np.arange(4.0), (7, (1.5, 2)), None, poisoned(8, float))


def find(values, wanted):
    for index, value in enumerate(values):
        if value == wanted:
            return index, values[index:]


def sign(x):
    if x > 0:
        return 1
    elif x <= 0:
        return -1


def mark(out, n):
    if n < 0:
        return False
    out[n] = 1


def test_a_function_or_a_variable_may_give_none_on_some_paths():
    def kernel(a, out):
        best = None
        for n, x in enumerate(a):
            mark(out[n], x - 2)
            found = find(a, 2 * x)
            if found is None:
                out[n, 3] = -1
            else:
                index, rest = found
                out[n, 3] = index + len(rest) * found[1][0]
            half = x / 2 if x & 1 else None
            out[n, 4] = (half == 0.5) + 2 * (half != None) + 4 * bool(half) + (half or 8)  # noqa: E711
            out[n, 5] = abs(sign(x)) + a[sign(x)] * np.int8(sign(x - 2)) + len(a[sign(x) :])
            if best is None or x > best:
                best = x
            out[n, 6] = best

    assert_runs_as_in_python(kernel, np.array([1, 4, -3, 2, 0, 3]), poisoned((6, 7), float))


def test_a_variable_widens_only_where_paths_meet():
    def kernel(a, out):
        total = 0
        for x in a:
            total += x
        out[0] = total
        n = 5
        for i in range(n):
            if i > 0:
                out[i] = previous  # noqa: F821
            previous = a[i] * 2  # noqa: F841
        n = n / 2
        total = float32(total)
        out[5], out[6], out[7] = n, total * total, i
        source, target = a, out[8:]
        for _ in range(3):
            target[0] = source[0] + 1
            source, target = target, source

    assert_runs_as_in_python(kernel, np.arange(5) / 7 + 1, poisoned(9, float))


def test_the_last_step_of_a_range_may_pass_what_64_bits_hold():
    def kernel(top, out):
        for i in range(top - 7, top, 5):
            out[0] += i % 100
        for i in range(-top + 7, -top, -top):
            out[1] += i % 100

    assert_runs_as_in_python(kernel, 2**63 - 1, poisoned(2))


def test_an_index_that_overflows_to_a_negative_one_counts_from_the_end():
    @cuda.jit
    def kernel(a, out):
        i = cuda.grid(1)
        mixed = i * 0x7E3779B97F4A7C15
        out[i] = a[mixed >> 60]

    a, out = np.arange(16), poisoned(32)
    kernel[1, 32](a, out)
    np.testing.assert_array_equal(out, a[np.arange(32) * 0x7E3779B97F4A7C15 >> 60])


def test_named_tuples_are_told_apart_by_their_fields():
    kernel, out = cuda.jit(lambda point, out: put(out, point.x)), poisoned(1)
    for kind, expected in ((Point, 1), (collections.namedtuple("Point", "y x"), 2)):
        kernel[1, 1](kind(1, 2), out)
        assert out[0] == expected


def put(out, value):
    out[0] = value


@pytest.mark.parametrize("align", [False, True], ids=["packed", "aligned"])
@pytest.mark.via_cuda_c
def test_records_are_read_and_written_in_place(align):
    inner = np.dtype([("on", "?"), ("z", "c16")], align=align)
    fields = [("tag", "u1"), ("mass", "f8"), ("at", "f4", (2, 2)), ("h", "f2"), ("in_", inner)]
    bodies = np.zeros(4, np.dtype(fields, align=align)).view(np.recarray)
    bodies.mass, bodies.at, bodies.h = [1, 2, 3, 4], np.arange(16).reshape(4, 2, 2), 1.5

    def kernel(bodies, one):
        body = bodies[1]
        body.mass += one["mass"] + body.at[1, 0]
        body["tag"] = 200
        body.at[0][1] = body.h = bodies.mass[2] + bodies["at"][3, 1, 1]
        body.in_["z"], body.in_["on"] = 1 - 2j, True
        bodies[0] = body
        bodies[0].tag += 1

    got, one = bodies.copy(), bodies.copy()[3]
    cuda.jit(kernel)[1, 1](got, one)
    kernel(bodies, one)
    np.testing.assert_array_equal(got, bodies)


def test_local_and_constant_arrays_hold_their_elements():
    @cuda.jit
    def kernel(out):
        i = cuda.grid(1)
        table = cuda.const.array_like(TABLE)
        own = cuda.local.array((SHAPE[0], SHAPE[1] + 1), dtype=int32)
        own[:] = i
        flat = own.reshape(-1)
        for k in range(flat.size):
            flat[k] += table[k % 4, i % 3]
        out[i] = own[i % 2, i % 4] + (float32(1).view(np.uint32) >> 23) + own.view(np.int8)[0, 0]

    out, i = poisoned(12), np.arange(12)
    kernel[3, 4](out)
    np.testing.assert_array_equal(out, 2 * i + TABLE[i % 4, i % 3] + 127 + TABLE[0, i % 3])


@pytest.mark.via_cuda_c
def test_tabs_and_long_sums_and_long_chains_compile():
    text = "def kernel(a, out):\n\tout[0] = " + " + ".join(f"a[{n % 3}]" for n in range(600))
    text += "\n\tif a[0] == 0:\n\t\tpass"
    text += "".join(f"\n\telif a[2] == {n}:\n\t\tout[1] = {n * n}" for n in range(100))
    assert_runs_as_in_python(function_from(text), np.array([1, 2, 97]), poisoned(2))
