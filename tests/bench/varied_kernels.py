"""Ten kernels in Numba's dialect. Each function here builds one for Kerna's `cuda` or Numba's."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import float32

TILE = 16


class Work(NamedTuple):
    kernel: Any
    grid: Any
    block: Any
    inputs: tuple[Any, ...]
    output: np.ndarray[Any, Any]
    """What the last argument starts as."""


def noise(*shape: int) -> np.ndarray[Any, Any]:
    return np.random.default_rng(3).random(shape, dtype=float32)


def tiled_matmul(cuda: Any, side: int) -> Work:
    @cuda.jit
    def kernel(a, b, c):
        left = cuda.shared.array((TILE, TILE), float32)
        right = cuda.shared.array((TILE, TILE), float32)
        x, y = cuda.grid(2)
        tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
        total = float32(0)
        for tile in range(a.shape[1] // TILE):
            left[ty, tx] = a[y, tile * TILE + tx]
            right[ty, tx] = b[tile * TILE + ty, x]
            cuda.syncthreads()
            for k in range(TILE):
                total += left[ty, k] * right[k, tx]
            cuda.syncthreads()
        c[y, x] = total

    n = side // 4
    a = noise(n, n)
    return Work(kernel, (n // TILE, n // TILE), (TILE, TILE), (a, a), np.zeros_like(a))


def stencil(cuda: Any, side: int) -> Work:
    @cuda.jit
    def kernel(old, new):
        x, y = cuda.grid(2)
        if 0 < x < old.shape[1] - 1 and 0 < y < old.shape[0] - 1:
            new[y, x] = 0.25 * (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1])

    a = noise(side, side)
    return Work(kernel, (side // 32, side // 8), (32, 8), (a,), np.zeros_like(a))


def histogram(cuda: Any, side: int) -> Work:
    @cuda.jit
    def kernel(samples, counts):
        own = cuda.shared.array(256, np.int32)
        own[cuda.threadIdx.x] = 0
        cuda.syncthreads()
        for i in range(cuda.grid(1), len(samples), cuda.gridsize(1)):
            cuda.atomic.add(own, int(samples[i] * 256), 1)
        cuda.syncthreads()
        cuda.atomic.add(counts, cuda.threadIdx.x, own[cuda.threadIdx.x])

    return Work(kernel, side // 4, 256, (noise(side * side),), np.zeros(256, np.int32))


def reduction(cuda: Any, side: int) -> Work:
    @cuda.jit
    def kernel(values, sums):
        partial = cuda.shared.array(256, float32)
        thread = cuda.threadIdx.x
        partial[thread] = values[cuda.grid(1)]
        half = cuda.blockDim.x // 2
        while half > 0:
            cuda.syncthreads()
            if thread < half:
                partial[thread] += partial[thread + half]
            half //= 2
        if thread == 0:
            sums[cuda.blockIdx.x] = partial[0]

    blocks = side * side // 256
    return Work(kernel, blocks, 256, (noise(side * side),), np.zeros(blocks, float32))


def mandelbrot(cuda: Any, side: int) -> Work:
    @cuda.jit(device=True)
    def escape_time(c):
        z = 0j
        for step in range(100):
            z = z * z + c
            if z.real * z.real + z.imag * z.imag >= 4:
                return step
        return 100

    @cuda.jit
    def kernel(image):
        x, y = cuda.grid(2)
        height, width = image.shape
        image[y, x] = escape_time(complex(3 * x / width - 2, 2 * y / height - 1))

    n = side // 2
    return Work(kernel, (n // 32, n // 8), (32, 8), (), np.zeros((n, n), np.uint8))


def saxpy(cuda: Any, side: int) -> Work:
    @cuda.jit
    def kernel(a, x, y):
        i = cuda.grid(1)
        if i < x.size:
            y[i] += a * x[i]

    x = noise(side * side)
    return Work(kernel, x.size // 256, 256, (float32(2), x), x)


def transpose(cuda: Any, side: int) -> Work:
    @cuda.jit
    def kernel(source, result):
        tile = cuda.shared.array((32, 33), float32)
        tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
        left, top = cuda.blockIdx.x * 32, cuda.blockIdx.y * 32
        for row in range(0, 32, 8):
            tile[ty + row, tx] = source[top + ty + row, left + tx]
        cuda.syncthreads()
        for row in range(0, 32, 8):
            result[left + ty + row, top + tx] = tile[tx, ty + row]

    a = noise(side, side)
    return Work(kernel, (side // 32, side // 32), (32, 8), (a,), np.zeros_like(a))


def black_scholes(cuda: Any, side: int) -> Work:
    @cuda.jit(device=True)
    def normal_cdf(x):
        return 0.5 + 0.5 * math.erf(x / math.sqrt(2.0))

    @cuda.jit
    def kernel(spot, rate, volatility, price):
        i = cuda.grid(1)
        years, stock = 0.5 + spot[i], 20 + 10 * spot[i]
        spread = volatility * math.sqrt(years)
        d = (math.log(stock / 25) + (rate + volatility**2 / 2) * years) / spread
        price[i] = stock * normal_cdf(d) - 25 * math.exp(-rate * years) * normal_cdf(d - spread)

    x = noise(side * side // 2)
    return Work(kernel, x.size // 256, 256, (x, 0.02, 0.3), np.zeros_like(x))


def n_body(cuda: Any, side: int) -> Work:
    @cuda.jit
    def kernel(places, pulls):
        i = cuda.grid(1)
        x, y, z = places[i, 0], places[i, 1], places[i, 2]
        ax = ay = az = float32(0)
        for j in range(places.shape[0]):
            dx, dy, dz = places[j, 0] - x, places[j, 1] - y, places[j, 2] - z
            square = dx * dx + dy * dy + dz * dz + float32(0.01)
            weight = float32(1) / (square * math.sqrt(square))
            ax, ay, az = ax + dx * weight, ay + dy * weight, az + dz * weight
        pulls[i, 0], pulls[i, 1], pulls[i, 2] = ax, ay, az

    places = noise(2 * side, 3)
    return Work(kernel, len(places) // 64, 64, (places,), np.zeros_like(places))


def collatz(cuda: Any, side: int) -> Work:
    @cuda.jit
    def kernel(modulus, lengths):
        i = cuda.grid(1)
        n, steps = i + 1, 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        lengths[i] = steps % modulus

    count = side * side // 16
    return Work(kernel, count // 256, 256, (97,), np.zeros(count, np.int32))


WORKS: list[Callable[[Any, int], Work]] = [
    tiled_matmul, stencil, histogram, reduction, mandelbrot,
    saxpy, transpose, black_scholes, n_body, collatz,
]  # fmt: skip
