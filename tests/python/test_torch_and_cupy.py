"""Sharing with the real PyTorch and CuPy, on a CUDA device."""

import gc
import weakref

import kerna
import numpy as np
import pytest
from kerna import cuda as numba

from support import assert_holds, random_array

HOST = random_array((10, 10))


class Torch:
    def __init__(self, ordinal):
        self.module = pytest.importorskip("torch")
        self.module.cuda.set_device(ordinal)

    def array(self, host):
        return self.module.tensor(host, device="cuda")

    def host(self, array):
        return array.cpu().numpy()

    def address(self, array):
        return array.data_ptr()

    def from_interface(self, array):
        return self.module.as_tensor(array, device="cuda")

    def stream(self):
        return self.module.cuda.Stream()

    def current_stream(self):
        return self.module.cuda.current_stream()

    def on(self, stream):
        return self.module.cuda.stream(stream)

    def capture(self, work):
        graph = self.module.cuda.CUDAGraph()
        with self.module.cuda.graph(graph):
            work()
        return graph.replay


class CuPy:
    def __init__(self, ordinal):
        self.module = pytest.importorskip("cupy")
        self.module.cuda.Device(ordinal).use()

    def array(self, host):
        return self.module.array(host)

    def host(self, array):
        return array.get()

    def address(self, array):
        return array.data.ptr

    def from_interface(self, array):
        return self.module.asarray(array)

    def stream(self):
        return self.module.cuda.Stream(non_blocking=True)

    def current_stream(self):
        return self.module.cuda.get_current_stream()

    def on(self, stream):
        return stream

    def capture(self, work):
        with self.stream() as stream:
            stream.begin_capture()
            work()
            return stream.end_capture().launch


@pytest.fixture(params=[Torch, CuPy])
def peer(request, device, cuda):
    peer = request.param(device.ordinal)
    # Compiling or loading a kernel takes long enough to hide a missing wait.
    warm = peer.array(np.zeros(64, "int32"))
    warm *= 2
    peer.host(warm + 0)
    return peer


@pytest.fixture
def delay(ctx, slow_add):
    """delay(stream) keeps a peer's stream busy, in a way that no shared array can tell."""
    return lambda stream: slow_add(ctx.zeros(1, "int32"), 1, stream, seconds=0.1)


def test_their_arrays_go_straight_to_a_kernel(ctx, kernels, peer):
    a, c = peer.array(HOST), peer.array(np.zeros_like(HOST))
    kernels["add"][4, 32](a, ctx.to_device(HOST), c, 100)
    np.testing.assert_array_equal(peer.host(c), HOST + HOST)
    empty = peer.array(HOST[:0])
    kernels["add"][0, 32](empty, empty, empty, 0)


def test_launches_and_operations_join_their_graphs(ctx, kernels, peer):
    @kerna.fuse
    def double(x):
        return x * 2

    values, step = peer.array(HOST), ctx.to_device(HOST + 1)
    peer.host(values)

    def work():
        nonlocal values
        values += 1
        kernels["add"][4, 32](values, step, values, 100)
        ctx.from_dlpack(values)[...] = double(values)

    work()
    peer.host(values)
    replay = peer.capture(work)
    step.free()
    ctx.zeros(HOST.shape, "float32").synchronize()  # It must not get the memory of `step`.
    replay()
    replay()
    expected = HOST
    for _ in range(3):
        expected = (expected + 1 + (HOST + 1)) * 2
    np.testing.assert_array_equal(peer.host(values), expected)


def test_work_follows_an_array_that_their_stream_wrote_in_a_capture(ctx, kernels, peer):
    ones, total = ctx.to_device(np.ones(100, "float32")), ctx.zeros(100, "float32")

    def work():
        kernels["add"][4, 32, peer.current_stream()](total, ones, total, 100)
        kernels["add"][4, 32](total, total, total, 100)

    replay = peer.capture(work)
    replay()
    replay()
    assert_holds(total, np.full(100, 6, "float32"))


def test_calls_of_several_steps_start_afresh_at_each_replay(ctx, peer):
    host = random_array(100_000, "int32") % 100
    theirs, results = peer.array(host), []
    peer.host(theirs)

    def work():
        values = ctx.from_dlpack(theirs)
        results[:] = np.cumsum(values), np.sort(values)

    replay = peer.capture(work)
    for _ in range(2):
        theirs += 1
        host = host + 1
        replay()
        peer.host(theirs)
        assert_holds(results[0], np.cumsum(host))
        assert_holds(results[1], np.sort(host))


def test_a_burst_of_launches_is_seen_by_their_next_work(ctx, kernels, peer):
    ones = ctx.to_device(np.ones(100, "float32"))
    for count in (9, 20, 77, 1000):
        total = ctx.zeros(100, "float32")
        for _ in range(count):
            kernels["add"][4, 32](total, ones, total, 100)
        theirs = peer.module.from_dlpack(total)
        assert (peer.host(theirs) == count).all()
        for _ in range(count):
            kernels["add"][4, 32](total, ones, total, 100)
        assert (peer.host(theirs) == 2 * count).all()


def test_their_arrays_are_checked_like_our_own(kernels, peer):
    a, add = peer.array(HOST), kernels["add"][4, 32]
    with pytest.raises(TypeError, match=r"argument 2.*float32.*float64"):
        add(a, peer.array(HOST.astype("float64")), a, 100)
    with pytest.raises(kerna.Error, match="contiguous"):
        add(a, a[:, :2], a, 20)
    with pytest.raises(TypeError, match="argument 4"):
        add(a, a, a, a)


@pytest.mark.parametrize("own_stream", [False, True], ids=["default", "side"])
@pytest.mark.parametrize("our_stream", [False, True], ids=["default", "side"])
def test_a_launch_keeps_order_with_their_current_stream(
    ctx, slow_add, delay, peer, own_stream, our_stream
):
    stream = peer.stream() if own_stream else ctx.wrap_stream(0)
    array = peer.array(np.ones(64, "int32"))
    peer.host(array)

    def work():
        nonlocal array
        delay(stream)
        array *= 2
        slow_add(array, 1, ctx.stream() if our_stream else None)
        array *= 2
        return peer.host(array)

    if own_stream:
        with peer.on(stream):
            result = work()
    else:
        result = work()
    assert result.tolist() == [6] * 64


twice = kerna.vectorize(["int32(int32)"])(lambda x: x + x)
largest = numba.reduce(lambda a, b: max(a, b))
fused_twice = kerna.fuse(lambda x: x + x)


def assigned(ctx, theirs):
    ours = ctx.empty(64, "int32")
    ours[:] = theirs
    return ours


IMPORTS = {
    "as_cuda_array": lambda ctx, theirs: numba.as_cuda_array(theirs),
    "cuda.to_device": lambda ctx, theirs: numba.to_device(theirs),
    "from_cuda_array": lambda ctx, theirs: ctx.from_cuda_array(theirs),
    "from_dlpack": lambda ctx, theirs: ctx.from_dlpack(theirs),
}
READS = {
    **{name: lambda *given, take=take: take(*given)[0] for name, take in IMPORTS.items()},
    "to_device": lambda ctx, theirs: ctx.to_device(theirs)[0],
    "assignment": lambda ctx, theirs: assigned(ctx, theirs)[0],
    "operator": lambda ctx, theirs: (ctx.zeros(64, "int32") + theirs)[0],
    "fuse": lambda ctx, theirs: fused_twice(theirs)[0] // 2,
    "vectorize": lambda ctx, theirs: twice(theirs)[0] // 2,
    "reduce": lambda ctx, theirs: largest(theirs),
}
WRITES = {
    **{name: lambda *given, take=take: take(*given).fill(2) for name, take in IMPORTS.items()},
    "vectorize": lambda ctx, theirs: twice(theirs, out=theirs),
    "reduce": lambda ctx, theirs: largest(theirs, res=theirs, init=2),
}


@pytest.fixture(params=["as it is", "by __dlpack__ alone"])
def protocol(request, ctx, monkeypatch):
    if request.param != "as it is":  # as with older releases of PyTorch
        monkeypatch.setattr(kerna._native, "borrow", lambda context, value: None)
    with ctx.selected():
        yield


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_every_read_follows_their_side_stream(ctx, delay, peer, protocol, read):
    array, stream = peer.array(np.ones(64, "int32")), peer.stream()
    assert read(ctx, array) == 1
    with peer.on(stream):
        delay(stream)
        array *= 2
        assert read(ctx, array) == 2


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_their_side_stream_follows_every_write(ctx, delay, peer, protocol, write):
    warm, array = (peer.array(np.ones(64, "int32")) for _ in range(2))
    write(ctx, warm)
    ctx.synchronize()
    with peer.on(peer.stream()):
        delay(None)
        write(ctx, array)
        assert peer.host(array)[0] == 2


@pytest.mark.parametrize("take", IMPORTS.values(), ids=IMPORTS)
def test_an_import_keeps_order_at_each_later_use(ctx, slow_add, delay, peer, take):
    array, stream = peer.array(np.ones(64, "int32")), peer.stream()
    peer.host(array)
    with peer.on(stream):
        ours = take(ctx, array)
        delay(stream)
        array *= 2
        slow_add(ours, 1, ctx.stream())
        array *= 2
        assert peer.host(array).tolist() == [6] * 64


def test_dlpack_shares_memory_both_ways(ctx, peer):
    theirs = peer.array(HOST)[2:, ::2]
    ours = kerna.from_dlpack(theirs)
    assert ours.ptr == peer.address(theirs)
    assert_holds(ours, HOST[2:, ::2])
    assert_holds(ctx.to_device(theirs), HOST[2:, ::2])

    array = ctx.to_device(HOST).T[1:]
    for shared in [peer.module.from_dlpack(array), peer.from_interface(array)]:
        assert peer.address(shared) == array.ptr
        np.testing.assert_array_equal(peer.host(shared), HOST.T[1:])


def test_an_import_follows_their_pending_work(ctx, delay, peer):
    array, stream = peer.array(np.ones(64, "int32")), peer.stream()
    peer.host(array)
    with peer.on(stream):
        delay(stream)
        array *= 2
        ours = ctx.from_dlpack(array)
    assert ours.to_host(stream=ctx.stream()).tolist() == [2] * 64


def test_an_export_follows_our_pending_work(ctx, slow_add, peer):
    array = ctx.zeros(64, "int32")
    slow_add(array, 7, ctx.stream())
    with peer.on(peer.stream()):
        assert peer.host(peer.module.from_dlpack(array)).tolist() == [7] * 64
    slow_add(array, 1, ctx.stream())
    assert peer.host(peer.from_interface(array)).tolist() == [8] * 64


def test_exported_memory_is_not_reused_under_their_work(ctx, delay, peer):
    stream = peer.stream()
    with peer.on(stream):
        peer.host(peer.array(np.zeros(64, "int32")) + 0)
        shared = peer.module.from_dlpack(ctx.to_device(np.full(64, 7, "int32")))
        delay(stream)
        copied = shared + 0
        del shared
        successors = [ctx.to_device(np.zeros(64, "int32")) for _ in range(4)]
        assert peer.host(copied).tolist() == [7] * 64
    assert not successors[0].to_host().any()


def test_their_streams_are_adopted(ctx, slow_add, peer):
    stream, array = peer.stream(), ctx.zeros(64, "int32")
    shared = peer.module.from_dlpack(array)
    ctx.synchronize()
    adopted = ctx.wrap_stream(stream)
    slow_add(array, 7, adopted)
    with peer.on(stream):
        assert peer.host(shared).tolist() == [7] * 64
    assert adopted.done


def test_blas_takes_their_arrays(peer):
    product = kerna.blas.matmul(peer.array(HOST), peer.array(HOST).T)
    np.testing.assert_allclose(product.to_host(), HOST @ HOST.T, rtol=1e-5)
    total = peer.array(HOST)
    assert kerna.blas.axpy(1, total, total) is total
    np.testing.assert_array_equal(peer.host(total), 2 * HOST)


def test_temporaries_outlast_their_launch_and_their_graph(ctx, kernels, slow_add, peer):
    add, stream, out = kernels["add"], ctx.stream(), ctx.zeros((10, 10), "float32")
    slow_add(ctx.zeros(1, "int32"), 1, stream)
    add[4, 32, stream](peer.array(HOST), out, out, 100)
    successors = [peer.array(-HOST)]
    with stream.record_graph() as graph:
        add[4, 32, stream](peer.array(HOST), out, out, 100)
    successors.append(peer.array(-HOST))
    graph.launch()
    assert_holds(out, 2 * HOST)


def test_the_cuda_interface_orders_every_use_and_outlives_the_stream(ctx, cuda, slow_add, delay):
    peer = CuPy(ctx.device.ordinal)
    array = peer.array(np.ones(64, "int32"))
    array *= 1
    peer.host(array)
    with peer.stream() as stream:
        ours = ctx.from_cuda_array(array)
        delay(stream)
        array *= 2
        slow_add(ours, 1, ctx.stream())
        array *= 2
    owner = weakref.ref(array)
    del stream, array
    gc.collect()
    assert ours.to_host().tolist() == [6] * 64
    ours.free()
    ctx.synchronize()
    assert owner() is None


def test_tensors_with_pytorchs_own_features(ctx, cuda, kernels):
    torch = Torch(ctx.device.ordinal).module
    weight = torch.nn.Parameter(torch.tensor(HOST, device="cuda"))
    out, add = torch.zeros(100, device="cuda"), kernels["add"][4, 32]
    add(weight, weight, out, 100)
    np.testing.assert_array_equal(out.cpu().numpy(), 2 * HOST.ravel())
    with pytest.raises(TypeError, match="to_device"):
        add(out.cpu(), out, out, 100)
    with pytest.raises(TypeError, match="bfloat16"):
        add(out.bfloat16(), out, out, 100)
    with pytest.raises(BufferError, match="resolve_conj"):
        add(torch.complex(out, out).conj(), out, out, 100)
    halves = torch.from_dlpack(kerna.from_dlpack(out.bfloat16()))
    assert torch.equal(halves, out.bfloat16())


def test_each_launch_sees_the_array_that_is_at_that_address_now(ctx, kernels, peer):
    @numba.jit
    def describe(array, out):
        out[0], out[1], out[2] = array.shape[0], array.strides[0], array[1, 0]

    whole, out = peer.array(HOST), ctx.empty(3)
    views = [lambda x: x, lambda x: x[:4], lambda x: x.T, lambda x: x[::2], lambda x: x[1:]]
    for view in views * 3:
        describe[1, 1](view(whole), out)
        expected = view(HOST)
        assert out.to_host().tolist() == [len(expected), expected.strides[0], expected[1, 0]]
    for _ in range(2):
        kernels["add"][4, 32](whole, whole, whole, 100)
        with pytest.raises(TypeError, match="int32"):
            kernels["add"][4, 32](whole.view(peer.module.int32), whole, whole, 100)
    assert (peer.host(whole) == 4 * HOST).all()


def test_their_arrays_copy_to_another_device(peer):
    cpu = kerna.device("cpu").default_context
    assert_holds(copy := cpu.to_device(peer.array(HOST)), HOST)
    copy.copy_from(peer.array(-HOST))
    assert_holds(copy, -HOST)
