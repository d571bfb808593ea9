"""Array expressions inside a recording belong to the graph."""

import copy
from concurrent.futures import ThreadPoolExecutor

import kerna
import numpy as np
import pytest

from support import assert_holds, random_array

HOST = random_array((4, 6))

twice = kerna.vectorize(lambda x: x + x)


def shifted(array):
    result = copy.copy(array)
    result[1:] = array[:-1]
    result[0] = 5
    return result


def accumulated(array):
    result = array.copy()
    result[1:] += result[:-1]
    return result


EXPRESSIONS = {
    "ravel": lambda array: array.T.ravel(),
    "reshape": lambda array: array[:, ::2].T.reshape(2, 6),
    "copy": lambda array: array[::-1].copy(),
    "assignment": shifted,
    "vectorize": twice,
    "operator": lambda array: array * 2,
    "reduction": lambda array: (array > 0).sum(axis=1),
    "in place": accumulated,
}


@pytest.fixture(params=["default stream", "side stream"])
def stream(request, ctx):
    return ctx.default_stream if request.param == "default stream" else ctx.stream()


@pytest.mark.parametrize("expression", EXPRESSIONS.values(), ids=EXPRESSIONS)
def test_each_replay_computes_an_expression_anew(ctx, stream, expression):
    array = ctx.to_device(HOST)
    with stream.record_graph() as graph:
        result = expression(array)
    for host in (-HOST, HOST + 1):
        array.copy_from(host)
        graph.launch()
        assert_holds(result, expression(host))


def test_no_value_is_frozen_into_a_graph(ctx, stream):
    array = ctx.to_device(HOST)
    for attempt in [
        lambda: array[0, 0],
        lambda: float(array[0, 0, ...]),
        lambda: float(array.max()),
        lambda: array + HOST,
        lambda: list(array[0]),
        lambda: np.asarray(array),
        lambda: array.__setitem__(0, HOST[1]),
        lambda: twice(HOST, out=array),
    ]:
        with pytest.raises(kerna.StateError, match="recording"), stream.record_graph():
            attempt()
    assert_holds(array, HOST)


def test_work_does_not_overtake_a_recorded_expression_unless_told_to(ctx, kernels):
    stream, array, other = ctx.stream(), ctx.to_device(HOST), ctx.zeros(24, "float32")
    add = kernels["add"]
    with stream.record_graph() as graph:
        other.fill(1)
        assert other.to_host().all()
        flat = array.T.ravel()
        for attempt in [
            flat.to_host,
            lambda: other.copy_from(flat),
            lambda: add[1, 32](flat, other, other, 24),
            lambda: kerna.blas.axpy(1, flat, other),
        ]:
            with pytest.raises(kerna.StateError, match="names no stream"):
                attempt()
        add[1, 32, stream](flat, other, other, 24)
        other.fill(2, stream=ctx.default_stream)
    graph.launch()
    assert_holds(other, HOST.T.ravel() + 2)


def test_another_threads_expressions_are_not_recorded(ctx):
    array = ctx.to_device(HOST)
    with ctx.stream().record_graph(), ThreadPoolExecutor(1) as pool:
        array.copy()
        assert pool.submit(lambda: array.T.ravel()[1]).result() == HOST[1, 0]
