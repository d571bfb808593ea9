"""Adds two arrays on the best device."""

from pathlib import Path

import kerna
import numpy as np

KERNELS = Path(__file__).resolve().parents[2] / "ptx"


def main() -> None:
    device = kerna.device()
    ctx = device.create_context()
    module = ctx.load(KERNELS / "vadd.ptx")

    a, b = np.random.default_rng().random((2, 3, 4), dtype=np.float32)
    c = ctx.empty((3, 4), "float32")
    module["vadd"][12, 1](ctx.to_device(a), ctx.to_device(b), c)

    result = c.to_host()
    np.testing.assert_array_equal(result, a + b)
    print(f"Python, on {device.name} ({device.id}): a + b is right")
    print(result.round(2))


if __name__ == "__main__":
    main()
