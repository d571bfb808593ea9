import gc
import signal
import threading

import kerna
import numpy as np
import pytest

from support import assert_holds, random_array

SEVENS = np.full(64, 7, "int32")


def test_a_download_waits_for_any_stream(ctx, slow_add):
    pinned = ctx.zeros(64, "int32", memory="pinned")
    view = pinned.numpy()
    for out, host in [(None, None), (pinned, view)]:
        array = ctx.zeros(64, "int32")
        slow_add(array, 7, ctx.stream())
        result = array.to_host(out)
        np.testing.assert_array_equal(result if host is None else host, SEVENS)


def test_streams_wait_for_events_and_for_each_other(ctx, slow_add):
    for as_event in [True, False]:
        first, second = ctx.stream(), ctx.stream()
        slow_add(ctx.zeros(1, "int32"), 1, first)
        event = first.record_event()
        second.wait(event if as_event else first)
        second.record_event().synchronize()
        assert event.done


def test_events_time_the_work_between_them(ctx, slow_add):
    stream, cell = ctx.stream(), ctx.zeros(1, "int32")
    start = stream.record_event()
    slow_add(cell, 1, stream)
    middle = stream.record_event()
    slow_add(cell, 1, stream)
    end = stream.record_event()
    whole = end.seconds_since(start)
    assert 0 < middle.seconds_since(start) < whole
    assert whole == pytest.approx(middle.seconds_since(start) + end.seconds_since(middle), rel=0.01)


def test_ctrl_c_and_timeouts_end_every_wait(ctx, kernels, slow_add):
    stream, array = ctx.stream(), ctx.zeros(64, "int32")
    host, pinned = np.zeros(64, "int32"), ctx.zeros(64, "int32", memory="pinned")
    start = stream.record_event()
    slow_add(array, 7, stream, seconds=2.5)
    pinned.copy_from(array, stream=stream)
    end = stream.record_event()
    waits = {
        "context": ctx.synchronize,
        "stream": stream.synchronize,
        "event": end.synchronize,
        "array": array.synchronize,
        "elapsed time": lambda: end.seconds_since(start),
        "download": array.to_host,
        "element": lambda: array[0],
        "upload": lambda: array.copy_from(host),
        "NumPy view": pinned.numpy,
        "export": lambda: np.from_dlpack(pinned),
        "InOut": lambda: kernels["slow_add"][1, 1, stream](kerna.InOut(host), 1, 1, 0),
    }
    with pytest.raises(TimeoutError):
        stream.synchronize(timeout=0.01)
    for name, wait in waits.items():
        # The timer is Python code, so it runs only if the wait lets go of the GIL.
        timer = threading.Timer(0.01, signal.raise_signal, [signal.SIGINT])
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            wait()
            timer.join()
        assert not end.done, f"Ctrl-C did not get through the wait for: {name}"
    assert_holds(array, SEVENS)


@pytest.mark.parametrize("memory", ["pinned", "managed"])
def test_kernels_take_host_visible_arrays_directly(ctx, slow_add, memory):
    array = ctx.empty(64, "int32", memory=memory)
    array.numpy()[:] = 3
    slow_add(array, 4, ctx.stream())
    view = array[::-2].numpy()
    assert memory in repr(array)
    array.free()
    ctx.zeros(64, "int32", memory=memory).synchronize()
    np.testing.assert_array_equal(view, SEVENS[::2], strict=True)


def test_a_pinned_source_lives_until_its_copy_ends(ctx, slow_add):
    stream, array = ctx.stream(), ctx.zeros(64, "int32")
    slow_add(array, 1, stream)
    array.copy_from(ctx.to_device(SEVENS, memory="pinned"), stream=stream)
    ctx.empty(64, "int32", memory="pinned").numpy()[:] = -1
    assert_holds(array, SEVENS)


def test_memory_freed_while_in_use_is_not_reused_early(ctx, slow_add):
    array = ctx.zeros(64, "int32")
    slow_add(array, 1, ctx.stream())
    array.free()
    successor = ctx.to_device(SEVENS)
    ctx.synchronize()
    assert_holds(successor, SEVENS)


def test_a_closed_stream_is_not_taken_for_the_default(ctx, kernels):
    with ctx.stream() as stream:
        launch = kernels["slow_add"][1, 1, stream]
    cell = ctx.zeros(1, "int32")
    for attempt in [lambda: launch(cell, 1, 1, 0), lambda: cell.to_host(stream=stream)]:
        with pytest.raises(kerna.HandleError):
            attempt()


def test_an_adopted_native_stream_is_the_same_queue(ctx, slow_add):
    stream = ctx.stream()
    with ctx.wrap_stream(stream.native) as adopted:
        slow_add(ctx.zeros(1, "int32"), 1, adopted)
        event = adopted.record_event()
        stream.record_event().synchronize()
        assert event.done


def test_a_graph_runs_only_when_replayed_and_keeps_what_it_uses(ctx, kernels):
    stream, total, copy = ctx.stream(), ctx.zeros(100, "float32"), ctx.zeros(100, "float32")
    step = ctx.to_device(np.arange(100, dtype="float32"))
    with stream.record_graph() as graph:
        for _ in range(3):
            kernels["add"][4, 32, stream](total, step, total, 100)
        copy.copy_from(total, stream=stream)
    del step, stream
    gc.collect()
    ctx.zeros(100, "float32")
    assert not total.to_host().any()
    graph.launch()
    graph.launch(ctx.stream())
    assert_holds(copy, 6 * np.arange(100, dtype="float32"))


def test_a_recorded_launch_takes_new_arguments(ctx, kernels):
    x, y = random_array((2, 100))
    first, second, total = ctx.to_device(x), ctx.to_device(y), ctx.zeros(100, "float32")
    stream, add = ctx.stream(), kernels["add"]
    with stream.record_graph() as graph:
        add[4, 32, stream](first, first, total, 100)
        add[4, 32, stream](total, first, total, 100)
    graph.update(add[2, 32], total, second, total, 50, index=1)
    del second
    for arguments, index, error in [
        ((total, first, total, 100), 2, IndexError),
        ((total, first, total, 100), -1, IndexError),
        ((total, ctx.zeros(100, "int32"), total, 100), 1, TypeError),
    ]:
        with pytest.raises(error):
            graph.update(add[4, 32], *arguments, index=index)
    assert not total.to_host().any()
    graph.launch()
    assert_holds(total, x + x + np.where(np.arange(100) < 50, y, 0))


def test_a_recorded_python_kernel_takes_new_arguments(ctx):
    @kerna.cuda.jit
    def scale(values, factor):
        values[kerna.cuda.grid(1)] *= factor

    stream, values = ctx.stream(), ctx.to_device(SEVENS)
    with stream.record_graph() as graph:
        scale[1, 64, stream](values, 2)
    for factor in (3, 5):
        graph.launch()
        graph.update(scale[1, 64], values, factor)
    graph.launch()
    assert_holds(values, SEVENS * 2 * 3 * 5)


def test_a_long_loop_of_python_kernels_and_operators_keeps_its_order(ctx):
    @kerna.cuda.jit
    def step(source, target, amount):
        i = kerna.cuda.grid(1)
        target[i] = source[source.size - 1 - i] * 3 + amount

    expected = random_array(4096, "int32")
    values, spare = ctx.to_device(expected), ctx.empty(4096, "int32")
    amounts = np.arange(3000 if ctx.device.backend == "cuda" else 100, dtype="int32")
    for amount in amounts:
        step[32, 128](values, spare, amount)
        values = spare[::-1] + values if amount % 7 else spare ^ values
    for amount in amounts:
        stepped = expected[::-1] * np.int32(3) + amount
        expected = stepped[::-1] + expected if amount % 7 else stepped ^ expected
    assert_holds(values, expected)


def test_what_cannot_be_recorded_leaves_the_recording_whole(ctx, kernels):
    stream, cell, host = ctx.stream(), ctx.zeros(1, "int32"), np.zeros(1, "int32")
    launch = kernels["slow_add"][1, 1, stream]
    with stream.record_graph() as graph:
        for attempt in [
            stream.synchronize,
            graph.launch,
            lambda: cell.to_host(stream=stream),
            lambda: launch(kerna.In(host), 1, 1, 0),
            lambda: launch(kerna.Out(host), 1, 1, 0),
        ]:
            with pytest.raises(kerna.StateError):
                attempt()
        launch(cell, 1, 5, 0)
    graph.launch(stream)
    assert cell[0] == 5


def test_an_exception_ends_the_recording(ctx, kernels):
    stream, cell = ctx.stream(), ctx.zeros(1, "int32")
    launch = kernels["slow_add"][1, 1, stream]
    with pytest.raises(TypeError), stream.record_graph():
        launch(cell, 1, 100, 0)
        launch(cell)
    launch(cell, 1, 5, 0)
    assert cell[0] == 5


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [10, 10, 20, 40]),
        ({"edge": "border"}, [0, 10, 20, 0]),
        ({"filter": "linear"}, [10, 10, 17.5, 40]),
        ({"edge": "wrap", "normalized": True}, [30, 10, 20, 20]),
        ({"edge": "mirror", "normalized": True}, [20, 10, 20, 30]),
    ],
    ids=str,
)
def test_textures_filter_and_extend_as_asked(ctx, kernels, options, expected):
    scale = 4 if options.get("normalized") else 1
    image = np.float32([[10, 20, 30, 40], [0, 0, 0, 0]])
    x = np.float32([-1.5, 0.5, 1.25, 5.5]) / scale
    y = 0.25 if options.get("normalized") else 0.5
    out = np.empty(4, "float32")
    with ctx.texture(image, **options) as texture:
        kernels["sample"][4, 1](texture, kerna.In(x), y, kerna.Out(out))
        np.testing.assert_allclose(out, expected, atol=0.05)
        texture.copy_from(ctx.to_device(2 * image))
        kernels["sample"][4, 1](texture, kerna.In(x), y, kerna.Out(out))
        np.testing.assert_allclose(out / 2, expected, atol=0.05)


def test_a_wrong_texture_names_its_cause(ctx):
    image = random_array((2, 4))
    with pytest.raises(ValueError, match="'nearest', 'linear'"):
        ctx.texture(image, filter="cubic")
    with pytest.raises(kerna.Error, match="float64"):
        ctx.texture(image.astype("float64"))
    with pytest.raises(ValueError):
        ctx.texture(image).copy_from(image.T)


def test_use_on_puts_a_stream_behind_the_arrays_work(ctx, slow_add):
    array, busy, other = ctx.zeros(1, "int32"), ctx.stream(), ctx.stream()
    slow_add(array, 1, busy)
    array.use_on(other)
    other.synchronize()
    assert busy.done
