"""A kernel's bug is raised at the next wait, and a correct kernel is never stopped."""

import pickle
import random
import re

import kerna
import numpy as np
import pytest
from kerna import cuda
from kerna._jit.dispatch import Dispatcher
from kerna.urutu import Urutu
from kernel_support import assert_runs_as_in_python, function_from, poisoned

pytestmark = pytest.mark.usefixtures("current")


def ones(out, shift):
    out[cuda.grid(1) + shift] = 1


def with_margins(count):
    """An array, and the view of it that leaves 64 elements on each side."""
    whole = cuda.to_device(poisoned(count + 128))
    return whole, whole[64:-64]


def test_a_cpu_checks_indices_unasked_and_raises_at_the_next_wait(current):
    if not current.device.is_cpu:
        pytest.skip("a GPU checks indices only on request")
    kernel, (whole, out) = cuda.jit(ones), with_margins(63)
    kernel[2, 32](out, 0)
    with pytest.raises(IndexError) as caught:
        current.synchronize()
    assert isinstance(caught.value, kerna.StoppedError)
    assert str(caught.value).splitlines() == [
        "index 63 is out of bounds for axis 0 with size 63, "
        "in thread (31, 0, 0) of block (1, 0, 0)",
        f'  File "{__file__}", line {ones.__code__.co_firstlineno + 1}, in ones',
        "    out[cuda.grid(1) + shift] = 1",
    ]
    assert whole.to_host().tolist() == [77] * 64 + [1] * 63 + [77] * 64
    kernel[1, 32](out, -63)
    current.synchronize()


@pytest.mark.parametrize("variable", ["", "0", "1"])
@pytest.mark.parametrize("check", [False, True, "none"])
def test_the_option_overrides_the_variable(current, monkeypatch, variable, check):
    monkeypatch.setenv("KERNA_CHECK", variable)
    is_checked = check is True or (not check and variable != "0" and current.device.is_cpu)
    whole, out = with_margins(3)
    cuda.jit(ones, check=check)[1, 4](out, 0)
    if is_checked:
        with pytest.raises(IndexError):
            current.synchronize()
    assert whole.to_host()[67] == (77 if is_checked else 1)


class Overheated(Exception):
    def __init__(self, *, degrees=0, place):
        super().__init__(degrees, place)


def test_a_failure_that_a_later_launch_meets_is_not_blamed_on_its_arguments(current):
    @cuda.jit
    def overheat():
        raise Overheated

    later, host = cuda.jit(ones), poisoned(4)
    later[1, 4](host, 0)
    overheat[1, 1]()
    with pytest.raises(Overheated, match=r"^Overheated, in thread") as caught:
        later[1, 4](host, 0)
    assert caught.value.status == kerna.capi.KERNA_ERROR_STOPPED


def test_a_pickle_keeps_the_option():
    sources = [
        pickle.loads(pickle.dumps(cuda.jit(ones, check=check))).source("int64[:], int64")
        for check in (True, "none")
    ]
    assert ["report" in each for each in sources] == [True, False]


def test_an_unknown_level_is_refused():
    with pytest.raises(ValueError, match="not 'most'"):
        cuda.jit(ones, check="most")


class OutOfRange(ArithmeticError):
    def __init__(self, low, high):
        super().__init__(low, high)


FAILING = {
    "assert a[0, 0] < 0, 'a {bad} 100%'": (AssertionError, "a {bad} 100%"),
    "raise KeyError('é')": (KeyError, "é"),
    "raise OutOfRange(1, 2)": (OutOfRange, "1 2"),
    "raise Exception": (Exception, "Exception"),
    "x, y = a[0]": (ValueError, "not 2 values to unpack"),
    "a[0, :] = 1, 2": (ValueError, "2 values do not fit"),
    "x = a[0].reshape(2, 2)": (ValueError, "another number of elements"),
    "x = a[0].reshape(-n, -3 * n)": (ValueError, "cannot be negative"),
    "x = a[0, n:n].max()": (ValueError, "of no items"),
    "x = zip(a, a[0], strict=True)": (ValueError, "differ in length"),
    "a[0, 0] = None if n else 1": (TypeError, "None stands where"),
}
OUTSIDE = {
    "a[0, 3 * n] = 0": "index 3 is out of bounds for axis 1 with size 3",
    "a[-3, 0] = 0": "index -3 is out of bounds for axis 0 with size 2",
    "a[np.uint64(-n), 0] = 0": "for axis 0 with size 2",
    "a[0, n:n][0] = 0": "index 0 is out of bounds for axis 0 with size 0",
    "a.flat[6 * n] = 0": "index 6 is out of bounds for axis 0 with size 6",
    "a[0, 0] = (4, 5)[2 * n]": "index 2 is out of bounds for axis 0 with size 2",
    "cuda.atomic.add(a, (2 * n, 0), 1)": "index 2 is out of bounds for axis 0 with size 2",
    "cuda.local.array(4, np.int8)[4] = 0": "index 4 is out of bounds for axis 0 with size 4",
    "cuda.shared.array(0, np.int32)[4 * n] = 0": "index 4 is out of bounds for axis 0 with size 4",
}


@pytest.mark.parametrize("line", FAILING | OUTSIDE)
def test_what_python_would_raise_is_raised(current, line):
    kind, text = FAILING.get(line) or (IndexError, OUTSIDE[line])
    function = function_from(f"def kernel(a, n):\n {line}\n a[1, 1] = 0", OutOfRange=OutOfRange)
    a = cuda.to_device(poisoned((2, 3)))
    cuda.jit(function, check=line in OUTSIDE)[1, 2, 0, 16](a, 1)
    with pytest.raises(kind, match=re.escape(text)) as caught:
        a.to_host()
    assert f"line 2, in kernel\n    {line}" in str(caught.value)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (type(caught.value), str(caught.value))
    assert (a.to_host() == 77).all()


def test_only_a_kernel_that_can_fail_pays_for_it(current, monkeypatch):
    @cuda.jit
    def positive(a):
        assert a[0] > 0

    assert "report" not in cuda.jit(ones).source("int64[:], int64")
    good, bad = cuda.to_device(np.ones(1)), cuda.to_device(np.zeros(1))
    positive[1, 1](good)
    monkeypatch.delattr(Dispatcher, "_prepare_and_launch")
    positive[1, 1](bad)
    with pytest.raises(AssertionError):
        current.synchronize()


def test_checks_stop_no_correct_kernel():
    def kernel(u, out, n):
        out[0] = u[-1] + u[-len(u)] + u[-n]
        for x in u[len(u) + 5 :]:
            out[1] += x
        out[2:2] = 9
        out[2:4] = (5,)
        for i in range(n):
            out[4] += u[i - 1] * u[::-1][i] + u[(i + 7) % n]
        out[5] = u[9] if n > 9 else len(u[n:0])

    assert_runs_as_in_python(kernel, np.arange(7)[1:-1], poisoned(6), 5, check=True)


def _index_text(rng, depth):
    if depth == 0:
        return rng.choice(["i", "i", "k", "n", "-n", "len(a)", "3", "np.int8(i * 5)"])
    form = rng.choice(
        ["({} + {})", "({} - {})", "({} * {})", "min({}, {})", "max({}, {})", "({} if n else {})",
         "({} // (abs({}) + 1))", "({} % (abs({}) + 1))", "({} & {})", "({} >> 1)", "({} << 2)"]
    )  # fmt: skip
    return form.format(_index_text(rng, depth - 1), _index_text(rng, depth - 1))


def test_a_block_skips_only_checks_that_it_cannot_fail(current):
    rng = random.Random(5)
    for _ in range(8):
        text = _index_text(rng, 2)
        body = f"for k in range(n, -1, -2):\n  out[i, k] = a[{text}]"
        kernel = cuda.jit(
            function_from(f"def kernel(a, out, n):\n i = cuda.grid(1)\n {body}"), check=True
        )
        for length, n in [(1000, 3), (40, 4), (31, 0), (32, 1), (9, 2)]:
            a, expected = np.arange(100, 100 + length), poisoned((32, 5))
            is_outside = False
            for i in range(32):
                try:
                    for k in range(n, -1, -2):
                        wraps = re.sub(r"np.int8\(i \* 5\)", str((i * 5 + 128) % 256 - 128), text)
                        expected[i, k] = a[eval(wraps, {"i": i, "k": k, "n": n, "a": a})]
                except IndexError:
                    is_outside = True
            out = cuda.to_device(poisoned((32, 5)))
            kernel[4, 8](cuda.to_device(a), out, n)
            if is_outside:
                with pytest.raises(IndexError):
                    current.synchronize()
            assert out.to_host().tolist() == expected.tolist(), (text, length, n)


@pytest.mark.parametrize(
    "loop",
    [
        "for k in range(n):",  # The thread that fails can go on counting.
        "for k in range(a[0]):",
        "while cuda.syncthreads_or(k < a[0]):",
    ],
)
def test_a_thread_that_fails_among_barriers_holds_up_no_other(current, loop):
    text = f"""
    def kernel(a, out, n):
        own, t, k = cuda.shared.array(8, np.int64), cuda.threadIdx.x, 0
        total = 0
        {loop}
            own[t] = a[t + k]
            cuda.syncthreads()
            total += own[0]
            cuda.syncthreads()
            k += 1
        out[t] = total
    """
    kernel, a = cuda.jit(function_from(text), check=True), np.arange(3, 13)
    out = cuda.to_device(poisoned(8))
    kernel[1, 8](cuda.to_device(a[:-1]), out, 3)
    with pytest.raises(IndexError, match=r"index 9 .* thread \(7, 0, 0\)"):
        current.synchronize()
    assert out.to_host().tolist() == [12] * 7 + [77]
    kernel[1, 8](a, out, 3)
    assert out.to_host().tolist() == [12] * 8


def test_threads_part_again_after_a_loop_with_barriers():
    @cuda.jit(check="none")
    def kernel(a, out, n):
        own, t = cuda.shared.array(8, np.int64), cuda.threadIdx.x
        total, is_inside = 0, True
        for k in range(n):
            if is_inside:
                if t + k < len(a):
                    own[t] = a[t + k]
                else:
                    is_inside = False
                    cuda.atomic.add(a, 0, 0)
            cuda.syncthreads()
            if is_inside:
                total += own[0]
            cuda.syncthreads()
        if is_inside:
            out[t] = total

    out = poisoned(8)
    kernel[1, 8](np.arange(3, 12), out, 3)
    assert out.tolist() == [12] * 7 + [77]


def test_a_loop_that_only_a_bad_index_can_end_ends(current):
    @cuda.jit(check=True)
    def kernel(a):
        i = 0
        while True:
            a[i] = 1
            cuda.syncthreads()
            i += 1

    with pytest.raises(IndexError, match="index 5 "):
        kernel[1, 1](poisoned(5))


def test_urutus_threads_fail_likewise(current):
    @Urutu("gpu")
    def copy(a, b):
        assert a[tx] >= 0  # noqa: F821
        b[tx] = a[tx]  # noqa: F821
        return b

    with pytest.raises(AssertionError):
        copy([4, 1, 1], [1, 1, 1], np.array([1, -1, 2, 3]), poisoned(4))
    if current.device.is_cpu:
        with pytest.raises(IndexError, match="index 3 "):
            copy([4, 1, 1], [1, 1, 1], np.arange(4), poisoned(3))
