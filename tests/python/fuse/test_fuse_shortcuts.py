"""Repeated calls stay in the extension, and give what the first call would."""

import gc
import operator
import sys
import weakref

import kerna
import numpy as np
import pytest

from support import assert_holds

HOST = np.arange(1, 7, dtype="int32")


def python_calls(work):
    """The functions of Kerna's that run as Python during `work`, and its result."""
    names = []

    def note(frame, event, _):
        if event == "call" and frame.f_globals["__name__"].startswith("kerna"):
            names.append(frame.f_code.co_name)

    sys.setprofile(note)
    try:
        result = work()
    finally:
        sys.setprofile(None)
    return names, result


axpy = kerna.fuse(lambda a, x, y: (a * x + y, (x * y).sum()))
EXPRESSIONS = {
    "arrays": lambda x, n: x + x,
    "number": lambda x, n: x - n,
    "reflected": lambda x, n: n - x,
    "comparison": lambda x, n: n < x,
    "power": lambda x, n: x**2,
    "unary": lambda x, n: -x,
    "in place": lambda x, n: operator.isub(x - n, n),
}


@pytest.mark.parametrize("expression", EXPRESSIONS.values(), ids=EXPRESSIONS)
def test_a_repeated_operator_runs_no_python(ctx, expression):
    x = ctx.to_device(HOST)
    shorter = x[::2]
    assert_holds(expression(x, 2), expression(HOST, 2))
    calls, result = python_calls(lambda: expression(shorter, 3))
    assert calls == []
    assert_holds(result, expression(HOST[::2], 3))


def test_a_repeated_fused_function_runs_no_python_and_gives_scalars(ctx):
    x = ctx.to_device(HOST)
    axpy(2, x, x)
    calls, (result, total) = python_calls(lambda: axpy(5, x, x))
    assert calls == []
    assert_holds(result, 6 * HOST)
    before = total
    total -= 1
    assert (int(before), int(total)) == (91, 90)


def test_a_shortcut_refuses_what_a_first_call_does(ctx):
    x, small = ctx.to_device(HOST), ctx.to_device(HOST.astype("int8"))
    for _ in range(2):
        x -= x - x
        assert_holds(small < 3, HOST < 3)
        assert_holds(small - 1, (HOST - 1).astype("int8"))
        assert int(x.max()) == 6
    assert_holds(small < 1000, HOST < 1000)
    with pytest.raises(OverflowError):
        small - 1000
    with pytest.raises(ValueError, match=r"\(6,\) and \(5,\)"):
        x - x[1:]
    with pytest.raises(ValueError, match="does not fit"):
        operator.isub(x[:1], x)
    with pytest.raises(ValueError, match="read-only"):
        operator.isub(x.broadcast_to(6), x)
    with pytest.raises(ValueError, match="no maximum"):
        x[:0].max()
    assert_holds(x, HOST)
    x.free()
    with pytest.raises(kerna.HandleError):
        x - x


def test_results_that_had_one_shape_may_have_two_in_the_next_call(ctx):
    def grown(x, y):
        z = x + 1
        z += y
        return z

    x, both, fused = ctx.to_device(HOST), kerna.fuse(lambda x, y: (x, x + y)), kerna.fuse(grown)
    for count in (6, 6, 1):
        first, second = both(x[:count], x)
        assert_holds(first, HOST[:count])
        assert_holds(second, HOST[:count] + HOST)
    assert_holds(fused(x, x), 2 * HOST + 1)
    with pytest.raises(ValueError, match="does not fit"):
        fused(x[:1], x)


def test_a_shortcut_keeps_to_its_context_and_does_not_keep_it(ctx):
    contexts = []
    for _ in range(2):
        other = ctx.device.create_context()
        x = other.to_device(HOST)
        assert [(x + x).context for _ in range(2)] == [other, other]
        contexts.append(weakref.ref(other))
    del other, x
    gc.collect()
    assert [each() for each in contexts] == [None, None]
