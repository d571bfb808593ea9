"""Callbacks, pinning, prefetching and IPC handles. tests/c has the library's own rules for them."""

import gc
import threading
import time
import weakref

import kerna
import numpy as np
import pytest

from support import PARTICLE, assert_holds, random_array, run_python


def test_a_callback_gets_views_of_arrays_between_the_work_on_them(ctx, slow_add):
    host = random_array(8, "int32")
    pinned, stream = ctx.to_device(host, memory="pinned"), ctx.stream()
    slow_add(pinned, 5, ctx.stream())
    stream.call(np.multiply, pinned, 3, pinned)
    slow_add(pinned, 1, ctx.stream(), seconds=0)
    assert_holds(pinned, (host + 5) * 3 + 1)


def test_a_graph_calls_back_at_each_replay_and_then_lets_the_function_go(ctx):
    class Counter:
        count = 0

        def __call__(self):
            self.count += 1

    stream, counter = ctx.stream(), Counter()
    with stream.record_graph() as graph:
        stream.call(counter)
    for _ in range(3):
        graph.launch(stream)
    stream.synchronize()
    assert counter.count == 3
    held = weakref.ref(counter)
    del counter
    assert held() is not None
    graph.close()
    ctx.synchronize()
    assert held() is None


def test_what_a_callback_raises_comes_once_from_the_next_wait(ctx):
    def divide(number):
        return number / 0

    stream, array = ctx.stream(), ctx.zeros(1)
    for function, argument, message in [
        (divide, 1, r"ZeroDivisionError.*in divide"),
        (lambda _: array.to_host(), None, "StateError.*callback cannot use a device"),
    ]:
        stream.call(function, argument)
        with pytest.raises(kerna.StoppedError, match=f"(?s){message}"):
            stream.synchronize()
        stream.synchronize()
    with pytest.raises(TypeError, match="calls a function"):
        stream.call(3)
    with pytest.raises(ValueError, match="pinned"):
        stream.call(print, array)


def test_a_callback_may_drop_arrays_while_the_caller_goes_on_using_the_device(device):
    ctx = device.create_context()
    ctx.synchronize()
    gc.collect()
    stream, before = ctx.stream(), device.memory().used_bytes
    for _ in range(100):
        stream.call(list.clear, [ctx.zeros(100), ctx.stream()])
        ctx.zeros(100)[1:].fill(1, stream=stream)
    ctx.synchronize()
    assert device.memory().used_bytes == before


def test_a_wait_for_a_callback_can_time_out(ctx):
    stream, may_end = ctx.stream(), threading.Event()
    stream.call(may_end.wait, 10)
    with pytest.raises(TimeoutError):
        stream.synchronize(0.01)
    may_end.set()
    stream.synchronize()


def test_the_process_exits_with_callbacks_running_and_pending(device):
    start = time.monotonic()
    script = """
        import kerna, time
        stream = kerna.device().create_context().stream()
        for _ in range(1000):
            stream.call(time.sleep, 0.1)
    """
    run_python(script, KERNA_DEVICE=device.id)
    assert time.monotonic() - start < 60


def test_pinning_shares_the_memory_in_any_layout_and_keeps_its_owner(ctx, slow_add):
    whole = random_array((6, 8), "int32")
    expected = whole.copy()
    pinned = ctx.pin(whole[::-2, 1:])
    assert (pinned.memory, pinned.shape) == ("pinned", (3, 7))
    assert_holds(ctx.to_device(pinned), whole[::-2, 1:])
    pinned[:, ::2] = ctx.zeros((3, 4), "int32")
    slow_add(pinned[2], 4, ctx.stream())  # An OpenCL GPU's pointer must start the memory.
    assert np.shares_memory(pinned.numpy(), whole)
    expected[::-2, 1::2] = 0
    expected[1, 1:] += 4
    np.testing.assert_array_equal(whole, expected)
    held = weakref.ref(whole)
    del whole
    assert held() is not None
    del pinned
    ctx.device.trim_memory()
    ctx.synchronize()
    assert held() is None


def test_buffers_can_be_pinned_and_what_would_need_a_copy_cannot(ctx):
    buffer = bytearray(5000)
    with ctx.pin(buffer) as pinned:
        pinned.fill(7)
        pinned.synchronize()
    assert buffer == b"\7" * 5000
    fixed = ctx.pin(bytes(range(200)))
    assert fixed.is_read_only
    assert_holds(fixed.copy(), np.arange(200, dtype="uint8"))
    assert ctx.pin(np.empty((0, 3))).shape == (0, 3)
    for wrong, message in [
        ([1, 2], "buffer"),
        (ctx.zeros(1), "buffer"),
        (np.ones(2, ">f4"), "order"),
    ]:
        with pytest.raises(TypeError, match=message):
            ctx.pin(wrong)


def test_prefetching_changes_no_value(ctx):
    if "prefetch" not in ctx.device.features:
        pytest.skip("this device cannot prefetch")
    host = random_array(5000)
    managed = ctx.to_device(host, memory="managed")
    managed.prefetch(stream=ctx.stream())
    managed[10:].prefetch("host")
    np.testing.assert_array_equal(managed.numpy(), host)
    with pytest.raises(ValueError, match="'device', 'host'"):
        managed.prefetch("gpu")
    with pytest.raises(ValueError, match="managed"):
        ctx.zeros(1).prefetch()


def test_another_process_reads_and_writes_an_array_by_its_handle(ctx):
    if "ipc" not in ctx.device.features:
        pytest.skip("this device shares no memory with another process")
    host, records = random_array((40, 30)), random_array(5, PARTICLE)
    array, particles = ctx.to_device(host), ctx.to_device(records)
    handles = array[::-2, 3:].T.ipc_handle(), particles.ipc_handle()
    script = f"""
        import kerna, numpy as np
        ctx = kerna.device().create_context()
        view, particles = map(ctx.from_ipc_handle, {handles})
        view.copy_from(-view.to_host())
        print(view.shape, particles.view({PARTICLE.descr}).to_host()["id"].tolist())
    """
    assert run_python(script, KERNA_DEVICE=ctx.device.id) == f"(27, 20) {records['id'].tolist()}\n"
    host[::-2, 3:] *= -1
    assert_holds(array, host)
    with pytest.raises(ValueError, match="512 bytes, not 3"):
        ctx.from_ipc_handle(b"abc")
    with pytest.raises(TypeError, match="bytes, not a str"):
        ctx.from_ipc_handle("abc")


def test_a_texture_takes_its_storage_by_name_and_is_read_back(ctx):
    host = random_array((4, 32), "uint8")
    array = ctx.to_device(host)
    copied = ctx.texture(host, storage="writable", as_fractions=True, filter="linear")
    viewing = ctx.texture(array.ravel(), storage="view")
    array.fill(3)
    assert_holds(copied.to_array(), host)
    assert_holds(viewing.to_array(), np.full(128, 3, "uint8"))
    assert copied.to_array(array) is array
    assert_holds(array, host)
    with pytest.raises(TypeError, match=r"views a kerna\.Array"):
        ctx.texture(host, storage="view")
    with pytest.raises(ValueError, match="'copy', 'writable', 'view'"):
        ctx.texture(host, storage="surface")
