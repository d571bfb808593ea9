# ruff: noqa: B015, F821, F841
"""A dot product in Urutu's dialect: products at the data level, and sums at the thread level."""

import kerna
import numpy as np
from kerna.urutu import Urutu

BLOCK = 128


@Urutu("gpu")
def multiply(x, y):
    return x * y


@Urutu("gpu")
def block_sums(a, sums):
    Tx, Ty, Tz = BLOCK, 1, 1
    Bx, By, Bz = len(sums), 1, 1
    __shared is part
    part = a[bx * Tx : (bx + 1) * Tx]
    half = Tx // 2
    while half > 0:
        if tx < half and tx + half < len(part):
            part[tx] += part[tx + half]
        half //= 2
    if tx == 0:
        sums[bx] = part[0]
    return sums


def main() -> None:
    x, y = np.random.default_rng(0).random((2, 10_000), dtype=np.float32)
    products = multiply(x, y)  # These stay on the device.
    [sums] = block_sums(products, np.empty(-(-len(x) // BLOCK), np.float32))
    np.testing.assert_allclose(sums.sum(), x @ y, rtol=1e-5)
    print(f"On {kerna.device().name}: x . y = {sums.sum():.2f}")


if __name__ == "__main__":
    main()
