"""Graphs replayed from Python, each timed to the end of its work."""

import ctypes
from collections.abc import Callable
from typing import Any

import kerna
import numpy as np
from measure import ROOT, Contender, Result, Skipped, compare, main, peer, timed

KERNELS = 500
STEPS, SIDE, RATE, BLOCK = 1000, 512, 0.25, (32, 8)
GRID = (SIDE // BLOCK[0], SIDE // BLOCK[1])
ONE, ZERO = np.ones(1, np.float32), np.zeros(1, np.float32)


def source_file(ctx: kerna.Context, stem: str) -> Any:
    return ROOT / f"{stem}.{'cu' if ctx.device.backend == 'cuda' else 'cl'}"


def counting(run: Callable[[], object], wait: Callable[[], object], read: Any) -> Contender:
    """Each kernel adds 1 to the number that `read` fetches."""

    def contender() -> float:
        run()  # The other contenders have left the caches cold.
        wait()
        before = read()[0]
        seconds = timed(lambda: (run(), wait()))
        assert read()[0] == before + KERNELS
        return seconds

    return contender


def kerna_kernels(ctx: kerna.Context, as_graph: bool) -> Contender:
    path = ROOT / ("ptx/vadd.ptx" if ctx.device.backend == "cuda" else "ptx/vadd.cl")
    f, stream = ctx.load(path)["vadd_n"], ctx.stream()
    one, total = ctx.to_device(ONE), ctx.to_device(ZERO)

    def run() -> None:
        for _ in range(KERNELS):
            f[1, 1, stream](one, total, total, 1)

    if not as_graph:
        return counting(run, stream.synchronize, total.to_host)
    with stream.record_graph() as graph:
        run()
    return counting(lambda: graph.launch(stream), stream.synchronize, total.to_host)


def driver_graph(ctx: kerna.Context) -> Contender:
    if ctx.device.backend != "cuda":
        raise Skipped("takes a CUDA device")
    driver, pointer = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p

    def call(name: str, *arguments: Any) -> None:
        status = getattr(driver, name)(*arguments)
        assert status == 0, f"{name} returned {status}"

    module, function, stream, graph, executable = (pointer() for _ in range(5))
    one, total = ctx.to_device(ONE), ctx.to_device(ZERO)
    ctx.synchronize()
    values = [pointer(one.ptr), pointer(total.ptr), pointer(total.ptr), ctypes.c_int(1)]
    parameters = (pointer * 4)(*map(ctypes.addressof, values))
    non_blocking, thread_local = 1, 1
    call("cuCtxSetCurrent", pointer(ctx.native))
    call("cuModuleLoad", ctypes.byref(module), bytes(ROOT / "ptx/vadd.ptx"))
    call("cuModuleGetFunction", ctypes.byref(function), module, b"vadd_n")
    call("cuStreamCreate", ctypes.byref(stream), non_blocking)
    call("cuStreamBeginCapture_v2", stream, thread_local)
    for _ in range(KERNELS):
        call("cuLaunchKernel", function, 1, 1, 1, 1, 1, 1, 0, stream, parameters, None)
    call("cuStreamEndCapture", stream, ctypes.byref(graph))
    call("cuGraphInstantiateWithFlags", ctypes.byref(executable), graph, ctypes.c_uint64(0))
    return counting(
        lambda: call("cuGraphLaunch", executable, stream),
        lambda: call("cuStreamSynchronize", stream),
        lambda: total.to_host() * one.to_host(),  # This keeps both arrays alive.
    )


def cupy_kernels(ctx: kerna.Context) -> Contender:
    cupy = peer("cupy", ctx.device)
    f = cupy.RawKernel(source_file(ctx, "ptx/vadd").read_text(), "vadd_n")
    one, total, n = cupy.array(ONE), cupy.array(ZERO), np.int32(1)

    def run() -> None:
        for _ in range(KERNELS):
            f((1,), (1,), (one, total, total, n))

    return counting(run, cupy.cuda.Stream.null.synchronize, total.get)


def small_kernels(work: str, ctx: kerna.Context) -> Result:
    makers = {
        "kerna": lambda: kerna_kernels(ctx, as_graph=True),
        "cuGraphLaunch": lambda: driver_graph(ctx),
        "kerna, one by one": lambda: kerna_kernels(ctx, as_graph=False),
        "CuPy, one by one": lambda: cupy_kernels(ctx),
    }
    return compare(
        work, makers, 41, {"cuGraphLaunch": 1.05} if ctx.device.backend == "cuda" else {}
    )


class Plate:
    """A cold plate with hot spots, and what NumPy makes of it."""

    def __init__(self) -> None:
        hot = np.random.default_rng(1).random((SIDE, SIDE)) < 0.001
        self.sources = np.where(hot, 1, -1).astype(np.float32)
        self.start = self.end = hot.astype(np.float32)
        for _ in range(STEPS):
            padded = np.pad(self.end, 1, "edge")
            around = padded[1:-1, :-2] + padded[1:-1, 2:] + padded[:-2, 1:-1] + padded[2:, 1:-1]
            self.end = np.where(hot, self.sources, self.end + RATE * (around - 4 * self.end))

    def contender(self, reset: Any, run: Any, wait: Any, read: Any) -> Contender:
        def contender() -> float:
            reset()
            wait()
            seconds = timed(lambda: (run(), wait()))
            np.testing.assert_allclose(read(), self.end, atol=1e-3)
            return seconds

        return contender


def kerna_heat(ctx: kerna.Context, plate: Plate, as_graph: bool) -> Contender:
    step = ctx.load(source_file(ctx, "examples/gallery/kernels/heat"))["heat_step"]
    stream, texture = ctx.stream(), ctx.texture(plate.start)
    sources, following = ctx.to_device(plate.sources), ctx.empty_like(plate.start)

    def run() -> None:
        for _ in range(STEPS):
            step[GRID, BLOCK, stream](texture, sources, following, SIDE, SIDE, RATE)
            texture.copy_from(following, stream=stream)

    if as_graph:
        with stream.record_graph() as graph:
            run()
    return plate.contender(
        lambda: texture.copy_from(plate.start, stream=stream),
        (lambda: graph.launch(stream)) if as_graph else run,
        stream.synchronize,
        following.to_host,
    )


def cupy_heat(ctx: kerna.Context, plate: Plate, as_graph: bool) -> Contender:
    cupy = peer("cupy", ctx.device)
    runtime, textures = cupy.cuda.runtime, peer("cupy.cuda.texture", ctx.device)
    step = cupy.RawKernel(
        source_file(ctx, "examples/gallery/kernels/heat").read_text(), "heat_step"
    )
    step.compile()
    channels = textures.ChannelFormatDescriptor(32, 0, 0, 0, runtime.cudaChannelFormatKindFloat)
    texels = textures.CUDAarray(channels, SIDE, SIDE)
    texture = textures.TextureObject(
        textures.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=texels),
        textures.TextureDescriptor(
            (runtime.cudaAddressModeClamp,) * 2,
            runtime.cudaFilterModePoint,
            runtime.cudaReadModeElementType,
        ),
    )
    start, sources, following = map(cupy.array, (plate.start, plate.sources, plate.start))
    runtime.deviceSynchronize()
    stream = cupy.cuda.Stream(non_blocking=True)
    arguments = (texture, sources, following, np.int32(SIDE), np.int32(SIDE), np.float32(RATE))

    def run() -> None:
        with stream:
            for _ in range(STEPS):
                step(GRID, BLOCK, arguments)
                texels.copy_from(following, stream=stream)

    if as_graph:
        stream.begin_capture()
        run()
        graph = stream.end_capture()
    return plate.contender(
        lambda: texels.copy_from(start, stream=stream),
        (lambda: graph.launch(stream)) if as_graph else run,
        stream.synchronize,
        following.get,
    )


def heat(work: str, ctx: kerna.Context) -> Result:
    if ctx.device.is_cpu:
        raise Skipped("takes a GPU: sampling images on a CPU would take minutes")
    plate, is_cuda = Plate(), ctx.device.backend == "cuda"
    makers = {
        "kerna": lambda: kerna_heat(ctx, plate, as_graph=True),
        "kerna, one by one": lambda: kerna_heat(ctx, plate, as_graph=False),
        "CuPy, one by one": lambda: cupy_heat(ctx, plate, as_graph=False),
        "CuPy, as a graph": lambda: cupy_heat(ctx, plate, as_graph=True),
    }
    targets = {"CuPy, one by one": 0.5} if is_cuda else {}
    note = f"{SIDE}x{SIDE}; a step is a kernel and a texture refill; Kerna replays a graph"
    return compare(work, makers, 15, targets, note=note)


if __name__ == "__main__":
    main(
        {
            f"graph of {KERNELS} small kernels from Python": small_kernels,
            f"heat transfer, {STEPS} steps from Python": heat,
        }
    )
