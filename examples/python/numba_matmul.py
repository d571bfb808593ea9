"""A tiled matrix product in Numba's dialect. Only the first import differs from Numba's."""

import numpy as np
from kerna import cuda, float32

TILE = 16


@cuda.jit
def matmul(a, b, c):
    left = cuda.shared.array((TILE, TILE), float32)
    right = cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    height, depth = a.shape
    width = b.shape[1]

    total = float32(0)
    for start in range(0, depth, TILE):
        left[y, x] = a[row, start + x] if row < height and start + x < depth else 0
        right[y, x] = b[start + y, column] if start + y < depth and column < width else 0
        cuda.syncthreads()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    if row < height and column < width:
        c[row, column] = total


def main() -> None:
    generator = np.random.default_rng()
    a, b = generator.random((200, 300), np.float32), generator.random((300, 150), np.float32)
    c = cuda.device_array((200, 150), np.float32)

    grid = tuple(-(-extent // TILE) for extent in c.shape[::-1])
    matmul[grid, (TILE, TILE)](cuda.to_device(a), cuda.to_device(b), c)

    np.testing.assert_allclose(c.copy_to_host(), a @ b, rtol=1e-4)
    print(f"On {cuda.get_current_device().name.decode()}: the product is right")


if __name__ == "__main__":
    main()
