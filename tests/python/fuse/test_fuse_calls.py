"""Arguments, results, operators and refusals."""

import inspect
import math

import kerna
import numpy as np
import pytest
from kerna._jit import program

from support import assert_holds, random_array, run_python

HOST = np.arange(-4, 6, dtype=np.float32)
SCALE = 2


@kerna.fuse
def axpy(a, x, y=1):
    """A times x, plus y."""
    return a * x + y


@pytest.fixture
def x(ctx):
    return ctx.to_device(HOST)


def test_host_arrays_go_up_and_results_stay_on_the_device(ctx):
    with ctx.selected():
        result = axpy(2, axpy(0.5, HOST, HOST), y=HOST)
    assert result.context is ctx
    np.testing.assert_array_equal(np.asarray(result), 4 * HOST, strict=True)
    assert str(result) == str(4 * HOST)
    assert axpy.__doc__ == "A times x, plus y."


def test_a_new_number_or_length_needs_no_new_kernel(x, monkeypatch):
    axpy(2.0, x, x)
    monkeypatch.delattr(program, "prepare")
    assert_holds(axpy(-3.5, x[:7], x[:7]), -2.5 * HOST[:7])


def test_a_call_goes_to_the_stream_that_it_is_given(ctx, x):
    stream = ctx.stream()
    assert_holds(axpy(2.0, HOST, x, stream=stream), 3 * HOST)
    with stream.record_graph() as graph:
        result = axpy(2.0, x, x, stream=stream)
    x.fill(1)
    graph.launch()
    assert_holds(result, np.full_like(HOST, 3))
    assert_holds(kerna.fuse(lambda x, stream: x + stream)(x, stream=x), np.full_like(HOST, 2))


def test_python_may_branch_and_loop_on_numbers(x):
    def repeat(x, count, scale, axpy=axpy):
        for _ in range(count):
            x = axpy(math.sqrt(scale), x) if isinstance(scale, float) else x * scale**-1
        return x

    fused = kerna.fuse(repeat)
    for args in [(1, 4.0), (2, 4.0), (2, 16.0), (2, 4), (1, 4.0)]:
        assert_holds(fused(x, *args), repeat(HOST, *args, axpy.__wrapped__))
    with pytest.raises(ZeroDivisionError):
        fused(x, 2, 0)


def test_flags_and_operators_in_place_mean_what_they_do_in_numpy(x):
    def function(x, doubles):
        y = alias = x + 1
        if doubles is True:
            y *= 2
        total = before = y.sum()
        total += 1
        return alias, before, total

    fused = kerna.fuse(function)
    for flag in (True, False):
        for result, expected in zip(fused(x, flag), function(HOST, flag), strict=True):
            assert_holds(result, np.asarray(expected))


def test_numpys_other_functions_agree_with_it(x):
    def function(x):
        shaped = np.round(x / 4, 1), np.zeros_like(x, int), np.clip(x, a_min=0, a_max=2)
        return *shaped, *divmod(x, 3), (x * 1j).conj().imag, np.maximum.reduce(x)

    for result, expected in zip(kerna.fuse(function)(x), function(HOST), strict=True):
        assert_holds(result, np.asarray(expected))


def test_a_rebound_global_or_captured_variable_is_noticed(x, monkeypatch):
    offset = 1
    fused = kerna.fuse(lambda x: x * SCALE + offset)
    assert_holds(fused(x), HOST * 2 + 1)
    monkeypatch.setitem(globals(), "SCALE", 3)
    assert_holds(fused(x), HOST * 3 + 1)
    offset = 5
    assert_holds(fused(x), HOST * 3 + 5)


def test_a_python_integer_out_of_range_compares_but_does_not_add(ctx):
    host = np.array([0, 255], np.uint8)
    small = ctx.to_device(host)

    def compare(x, *numbers):
        return x + 1, *(x < number for number in numbers)

    numbers = 7, 256, -1, 2**70
    results = kerna.fuse(compare)(small, *numbers)
    for result, expected in zip(results, compare(host, *numbers), strict=True):
        assert_holds(result, expected)
    with pytest.raises(OverflowError):
        small + 256
    with pytest.raises(ValueError, match="negative integer powers"):
        small.view("int8") ** -1


def test_operators_take_numbers_and_host_arrays_on_either_side(x):
    assert_holds(np.float32(2) * x - HOST, HOST)
    assert_holds(HOST - x**2, HOST - HOST**2)
    assert_holds(np.equal(x, 0), HOST == 0)
    assert_holds(x == 3, HOST == 3)
    assert float(np.max(x)) == 5 and f"{x.max():.1f}" == "5.0"
    assert x not in (None, "text")
    assert {x: 1}[x] == 1


def test_an_operator_in_place_writes_through_views(x):
    expected, same = HOST.copy(), x
    for array in (x, expected):
        array[::2] *= 2
        array += array
    assert_holds(same, expected)
    host = HOST.copy()
    host += x
    np.testing.assert_array_equal(host, HOST + expected)


def test_an_operator_in_place_reads_overlapping_elements_first(ctx):
    host = random_array(100_000)
    x = ctx.to_device(host)
    for array in (x, host):
        array[1:] += array[:-1]
    assert_holds(x, host)


def test_an_operator_in_place_refuses_what_would_not_fit(ctx, x):
    whole = ctx.zeros(10, "int32")
    with pytest.raises(kerna.CompileError, match="float64 cannot be stored in int32"):
        whole += 0.5
    with pytest.raises(ValueError, match="does not fit"):
        x += ctx.zeros((2, 10), "float32")
    assert_holds(x, HOST)


def changes_its_argument(x):
    x += 1


REFUSED = [
    (lambda x: x if x > 0 else -x, "numpy.where"),
    (lambda x: math.sin(x), "not those of `math`"),
    (lambda x: x[1:], "cannot index"),
    (lambda x: x.reshape(-1), r"\.reshape"),
    (lambda x: np.sort(x), "numpy.sort"),
    (lambda x: x @ x, "matmul"),
    (lambda x: x + HOST, "pass it as an argument"),
    (lambda x: x << 1, "left_shift for float32 and a Python int"),
    (lambda x: np.add(x, 1, where=x > 0), "where="),
    (lambda x: np.sum(x, initial=1), "initial"),
    (lambda x: (x * 1j).astype(float), r"take its \.real"),
    (lambda x: None, "must return"),
    (changes_its_argument, "cannot change its arguments"),
]


@pytest.mark.parametrize(("function", "reason"), REFUSED, ids=[each for _, each in REFUSED])
def test_a_refusal_has_the_users_line_and_the_reason(x, function, reason):
    with pytest.raises(kerna.CompileError, match=reason) as caught:
        kerna.fuse(function)(x)
    lines, first = inspect.getsourcelines(function)
    assert f'"{__file__}", line {first + len(lines) - 1}' in str(caught.value)


def test_a_refused_operator_has_the_users_line(x):
    with pytest.raises(kerna.CompileError, match=r"(?s)invert for float32.*\n +_ = ~x"):
        _ = ~x


def test_too_many_arrays_are_refused_with_the_limit(x):
    with pytest.raises(kerna.CompileError, match="can have 192"):
        kerna.fuse(lambda *arrays: sum(arrays))(*[x] * 200)


def test_a_list_is_refused_with_advice(x):
    with pytest.raises(TypeError, match=r"argument 3 is a list.*numpy\.asarray"):
        axpy(1, x, [1.0] * 10)


def test_importing_kerna_does_not_import_the_compiler():
    assert run_python("import sys, kerna; print('kerna._compiler' in sys.modules)") == "False\n"
