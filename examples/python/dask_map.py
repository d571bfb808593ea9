"""Maps a kernel over a Dask array that is larger than the memory of either of two workers."""

import math
import sys

import kerna
import numpy as np
from kerna import cuda

try:
    import dask.array as da
    import kerna.dask
    from distributed import Client, LocalCluster
except ImportError as reason:
    print(f"This example needs Dask ({reason}): pip install 'kerna[dask]'")
    sys.exit(77)

CHUNK_BYTES = 16 << 20


@cuda.jit
def half_circle(x, y):
    i = cuda.grid(1)
    if i < len(x):
        y[i] = math.sqrt(1 - x[i] * x[i])


def on_device(chunk: np.ndarray) -> np.ndarray:
    """Runs on a worker. The kernel comes along by value, and is compiled there once."""
    x = kerna.current_context().to_device(chunk)
    y = kerna.empty_like(x)
    half_circle.forall(len(x))(x, y)
    return y.to_host()


def main() -> None:
    # The driver and its compiler take some hundreds of MiB of this.
    limit = (768 if kerna.device().is_cpu else 1536) << 20
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, memory_limit=limit, dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        for address, device in kerna.dask.assign_devices(client).items():
            print(f"{address} runs on {device}")
        count = (limit + limit // 8) // 8
        x = da.arange(0.5, count, chunks=CHUNK_BYTES // 8) * (2 / count) - 1
        # Without `meta`, Dask would try the function here, to learn what it returns.
        y = x.map_blocks(on_device, meta=np.empty(0))
        pi = 4 * y.mean().compute()

    print(f"pi is {pi:.10f}, from {x.nbytes >> 20} MiB on workers of {limit >> 20} MiB")
    if abs(pi - math.pi) > 1e-10:
        sys.exit("that is wrong")


if __name__ == "__main__":
    main()
