"""The host's side of Numba's dialect: arguments, memory, streams, caching, reduce and vectorize."""

import math
import threading

import kerna
import numpy as np
import pytest
from kerna import complex64, cuda, float32, float64, int32, vectorize, void
from kernel_support import poisoned

from support import run_python

pytestmark = pytest.mark.usefixtures("current")
RANDOM = np.random.default_rng(4)


@cuda.jit
def scale(source, factor, target):
    for i in range(cuda.grid(1), len(source), cuda.gridsize(1)):
        target[i] = source[i] * factor


def test_each_set_of_argument_types_gets_its_own_kernel():
    host = RANDOM.integers(1, 99, 8)
    whole, real, out = map(cuda.to_device, (host, host / 4, poisoned(8, complex)))
    cases = [(whole, 2), (whole, 0.5), (real, True), (real[::-1], True), (real, np.complex64(2j))]
    for source, factor in cases * 2:
        scale[1, 1](source, factor, out)
        np.testing.assert_array_equal(out.copy_to_host(), source.copy_to_host() * factor)
        out.fill(77)


def test_numpy_arrays_come_back_only_if_written(monkeypatch):
    source, target, fetched = np.arange(8.0), poisoned(16, float), []
    to_host = kerna.Array.to_host
    monkeypatch.setattr(
        kerna.Array, "to_host", lambda *x, **k: fetched.append(x[1]) or to_host(*x, **k)
    )
    scale[1, 1](source, 2, target[::-2])
    assert [each.base is target for each in fetched] == [True]
    assert target[::-2].tolist() == list(2 * source) and set(target[::2]) == {77}
    scale[1, 1](source.astype(">f8"), 3, source)
    scale[1, 1](source, 2, source)
    scale[0, 1](source[:0], 2, source[:0])
    assert source.tolist() == list(6 * np.arange(8))


def test_an_array_passed_twice_is_one_array_and_overlapping_results_are_refused():
    @cuda.jit
    def kernel(a, b):
        a[0] = 1
        b[1] = b[0] + 1

    a = poisoned(3)
    kernel[1, 1](a, a)
    assert a.tolist() == [1, 2, 77]
    with pytest.raises(ValueError, match="overlap"):
        kernel[1, 1](a, a[1:])


def test_a_signature_converts_numbers_and_refuses_other_arrays():
    @cuda.jit("int32(float32)", device=True, inline=True)
    def whole(x):
        return x * 10

    kernels = []
    for offset in (1, 2):

        @cuda.jit(
            void(float64[:], float32, int32, complex64), fastmath=True, cache=True, lineinfo=True
        )
        def kernel(out, x, n, z):
            out[0], out[1] = x, whole(z.real) + n + offset  # noqa: B023

        kernels.append(kernel)
    out = cuda.device_array(2)
    for _ in range(2):
        kernels[0][1, 1](out, 0.1, 100, 1.26)
        assert out.copy_to_host().tolist() == [np.float32(0.1), 113]
    with pytest.raises(ValueError, match="argument 3"):
        kernels[0][1, 1](out, 0.1, 2**40, 1j)
    with pytest.raises(TypeError, match=r"declared as \(float64\[:\], float32, int32, c"):
        kernels[0][1, 1](np.zeros(2, "f"), 0.1, 1, 1j)


def test_arrays_are_made_and_copied_by_numbas_names():
    host = np.asfortranarray(RANDOM.random((3, 4), "f"))
    device = cuda.to_device(host)
    assert device.strides == cuda.device_array_like(host).strides == host.strides
    assert device.copy_to_host().flags.f_contiguous
    assert cuda.to_device(device) is cuda.as_cuda_array(device) is device
    assert cuda.is_cuda_array(device) and not cuda.is_cuda_array(host)
    pinned, stream = cuda.pinned_array((3, 4), float32), cuda.stream()
    pinned[:] = 2 * host
    with stream.auto_synchronize():
        device.copy_to_device(pinned, stream=stream)
        assert device.copy_to_host(host, stream=stream) is host
    np.testing.assert_array_equal(host, pinned)
    assert cuda.device_array(5).dtype == np.float64 and cuda.to_device([1, 2]).shape == (2,)


def test_streams_events_and_forall_order_the_work():
    stream, start, end = cuda.stream(), cuda.event(), cuda.event()
    host = RANDOM.random(1000)
    a, b = cuda.to_device(host, stream=stream), cuda.device_array_like(host)
    start.record(stream)
    for launch in [scale.forall(1000, stream=stream), scale.forall(9, 1), scale[4, 1, stream]] * 2:
        launch(a, 2, b)
        a, b = b, a
    scale.forall(0)(a, 0, a)
    end.record(stream)
    end.wait()
    cuda.synchronize()
    assert end.query() and stream.query() and cuda.event_elapsed_time(start, end) >= 0
    np.testing.assert_array_equal(a.copy_to_host(), 64 * host)


def test_devices_are_listed_and_selected(current, capsys):
    assert cuda.is_available() and cuda.detect()
    assert current.device.name in capsys.readouterr().out
    number = cuda.get_current_device().id
    assert cuda.gpus[number] == cuda.gpus.current and len(cuda.gpus) == len(kerna.devices())
    with cuda.gpus[number]:
        assert kerna.current_context() is current.device.default_context
    assert kerna.current_context() is current
    assert (
        min(current.device.max_block_threads, 1024)
        == cuda.select_device(number).MAX_THREADS_PER_BLOCK
    )
    kept = cuda.to_device([5])
    cuda.close()
    assert kept[0] == 5


def test_many_threads_may_make_a_kernels_first_launch(current):
    kernel, outs = cuda.jit(scale.py_func), [current.zeros(8) for _ in range(8)]
    source = cuda.to_device(np.ones(8))
    threads = [threading.Thread(target=kernel[1, 1], args=(source, n, outs[n])) for n in range(8)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert [out[7] for out in outs] == list(range(8))


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_arrays_of_other_libraries_pass_without_a_copy(library, current):
    if current.device.backend != "cuda":
        pytest.skip("takes a CUDA device")
    module = pytest.importorskip(library)
    a = module.arange(16.0, **({"device": "cuda"} if library == "torch" else {}))
    for _ in range(3):
        scale[1, 8](a[::2], 2, a[::2])
    scale[1, 8](cuda.as_cuda_array(a), -1, a)
    assert a.tolist() == [-x if x % 2 else -8 * x for x in range(16)]


CACHED = """
    import numpy as np
    from kerna import Context, cuda

    compile = Context.compile
    Context.compile = lambda *a, **k: print((m := compile(*a, **k)).from_cache) or m

    def put(out, x):
        out[0] = x

    def launch(captured, default):
        def helper(x, by=default):
            return x + by

        out = np.zeros(1, int)
        cuda.jit(lambda out: put(out, helper(captured) * STEP))[1, 1](out)
        print(out[0])

    for STEP, captured, default in {}:
        launch(captured, default)

    @cuda.jit
    def show(x):
        print("put", x, x / 8, x > 0, "100%", (x, np.uint8(200)), f"é{{x}}\\\\", sep='"')

    show[1, 1](1)
    cuda.synchronize()
"""


def test_the_cache_notices_each_change_and_kernels_print(current, tmp_path):
    def words(*settings):
        environment = {"KERNA_DEVICE": current.device.id, "KERNA_CACHE_DIR": tmp_path}
        return run_python(CACHED.format(settings), PYTHONUNBUFFERED=1, **environment).split()

    printed = ['put"1"0.125000"True"100%"(1,', '200)"é1\\']
    assert words((1, 1, 0)) == ["False", "1", "False", *printed]
    again = words((1, 1, 0), (3, 1, 0), (1, 2, 0), (1, 1, 4))
    assert again == ["True", "1", "False", "3", "False", "2", "False", "5", "True", *printed]


@pytest.mark.via_cuda_c
@pytest.mark.race_checked
def test_together_blocks_reduce_any_length():
    total, values = cuda.reduce(lambda a, b: a + b), RANDOM.integers(-99, 99, 5000)
    for size in (0, 1, 127, 129, 5000):
        assert total(values[:size], init=3) == values[:size].sum() + 3
    result = cuda.to_device(poisoned(2))
    assert total(cuda.to_device(values), size=300, res=result) is None
    assert result.copy_to_host().tolist() == [values[:300].sum(), 77]


def test_vectorize_broadcasts_and_follows_its_signatures():
    @vectorize(["float32(float32, float32)", "float64(float64, float64)"], target="cuda")
    def distance(x, y):
        return math.sqrt(x * x + y * y)

    a, b = RANDOM.random((3, 1, 5), "f"), RANDOM.random((4, 1), "f")
    np.testing.assert_allclose(distance(a, b), np.hypot(a, b), rtol=1e-6, strict=True)
    np.testing.assert_allclose(distance(a, 2.0), np.hypot(a, 2.0), rtol=1e-6, strict=True)
    out = cuda.device_array((3, 1, 5), float32)
    assert distance(cuda.to_device(a), 0, out=out) is out
    np.testing.assert_allclose(out.copy_to_host(), a, rtol=1e-6)
    assert distance(np.array([3]), 4).tolist() == [5.0] and distance(a[:0], 1).shape == (0, 1, 5)
    with pytest.raises(ValueError, match="broadcast"):
        distance(a, np.zeros(2, "f"))
    with pytest.raises(TypeError, match="declared as"):
        distance(a, a * 1j)


def test_vectorize_never_narrows_an_array_though_it_has_narrowed_a_number():
    same = vectorize("float32(float32)")(lambda x: x)
    assert same(0.1) == np.float32(0.1)
    with pytest.raises(TypeError, match="declared as"):
        same(np.full(3, 0.1))


def test_vectorize_gives_a_bare_integer_the_arrays_type_if_it_fits():
    add = vectorize(["int32(int32, int32)", "int64(int64, int64)"])(lambda x, y: x + y)
    a = np.arange(3, dtype="int32")
    np.testing.assert_array_equal(add(a, 2**30), a + 2**30, strict=True)
    np.testing.assert_array_equal(add(a, 2**40), a + np.int64(2**40), strict=True)


def test_vectorize_without_signatures_infers_the_result():
    result = vectorize(lambda x, limit: x > limit)(cuda.to_device(np.arange(4)), 1.5)
    np.testing.assert_array_equal(result.copy_to_host(), np.arange(4) > 1.5, strict=True)


def test_clearing_deallocations_gives_pooled_memory_back(current):
    cuda.device_array(1 << 20).free()
    pooled = current.device.memory().pooled_bytes
    cuda.current_context().deallocations.clear()
    assert current.device.memory().pooled_bytes <= pooled - (8 << 20)
