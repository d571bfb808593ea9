"""Large copies between NumPy and the device, each timed to its end."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import kerna
import numpy as np
from measure import Contender, Result, compare, main, opencl_queue, peer, timed


class Library(NamedTuple):
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    wait: Callable[[], object]


def libraries(ctx: kerna.Context) -> dict[str, Callable[[], Library]]:
    def with_cupy(staged: bool) -> Library:
        cupy = peer("cupy", ctx.device)

        def empty_and_set(host: Any) -> Any:
            array = cupy.empty(host.shape, host.dtype)
            array.set(host)
            return array

        upload = cupy.asarray if staged else empty_and_set
        return Library(upload, cupy.asnumpy, cupy.cuda.runtime.deviceSynchronize)

    def with_numba() -> Library:
        cuda = peer("numba.cuda", ctx.device)
        return Library(cuda.to_device, lambda array: array.copy_to_host(), cuda.synchronize)

    def with_torch() -> Library:
        torch = peer("torch", ctx.device)

        def download(tensor: Any) -> Any:
            # NumPy asks for huge pages, and PyTorch's own allocator does not.
            host = np.empty(tensor.shape, np.int32)
            torch.from_numpy(host).copy_(tensor)
            return host

        return Library(lambda host: torch.from_numpy(host).cuda(), download, torch.cuda.synchronize)

    def with_pyopencl() -> Library:
        arrays, queue = peer("pyopencl.array", ctx.device), opencl_queue(ctx.device)
        return Library(lambda host: arrays.to_device(queue, host), arrays.Array.get, queue.finish)

    return {
        "kerna": lambda: Library(ctx.to_device, kerna.Array.to_host, ctx.synchronize),
        "CuPy": lambda: with_cupy(staged=False),
        "cupy.asarray": lambda: with_cupy(staged=True),
        "Numba": with_numba,
        "PyTorch": with_torch,
        "PyOpenCL": with_pyopencl,
    }


@cache
def source() -> Any:
    return np.arange(2**28, dtype=np.int32)


def check(host: Any) -> None:
    # Several times a page, at a fraction of the cost of comparing all.
    assert np.array_equal(host[::251], source()[::251]) and host[-1] == source()[-1]


def uploads(library: Library) -> Contender:
    def upload() -> Any:
        array = library.upload(source())
        library.wait()
        return array

    check(library.download(upload()))
    return lambda: timed(upload)


def downloads(library: Library) -> Contender:
    array = library.upload(source())
    library.wait()
    return lambda: timed(lambda: library.download(array), check)


def measure(
    work: str, ctx: kerna.Context, copies: Callable[[Library], Contender], speedup: int
) -> Result:
    chosen = libraries(ctx)
    if copies is downloads:
        del chosen["cupy.asarray"]
    makers = {name: lambda make=make: copies(make()) for name, make in chosen.items()}
    peers = [name for name in chosen if name not in ("kerna", "PyOpenCL")]
    targets = dict.fromkeys(peers if ctx.device.backend == "cuda" else [], 1 / speedup)
    return compare(work, makers, 3, targets, bytes=source().nbytes)


if __name__ == "__main__":
    main(
        {
            "1 GiB up from NumPy": lambda work, ctx: measure(work, ctx, uploads, 4),
            "1 GiB down into a new NumPy array": lambda work, ctx: measure(work, ctx, downloads, 6),
        }
    )
