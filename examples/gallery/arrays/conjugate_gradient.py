"""Solves A x = b by conjugate gradients. Even the step sizes stay on the device."""

import time
from typing import Any

import kerna.numpy as xp
import numpy as np

SIZE, STEPS = 500, 30


def solve(matrix: Any, b: Any) -> tuple[Any, Any]:
    """Returns the solution, and the square of its residual. The matrix is positive definite."""
    x, residual, direction = xp.zeros_like(b), b, b
    squared = residual @ residual
    for _ in range(STEPS):
        product = matrix @ direction
        step = squared / (direction @ product)
        x = x + step * direction
        residual = residual - step * product
        squared, before = residual @ residual, squared
        direction = residual + squared / before * direction
    return x, squared


def main() -> None:
    rng = np.random.default_rng(0)
    factor, b = rng.normal(size=(SIZE, SIZE)), rng.normal(size=SIZE)
    matrix = factor @ factor.T / SIZE + np.eye(SIZE)

    start = time.perf_counter()
    x, squared = solve(xp.asarray(matrix), xp.asarray(b))
    solution, residual = x.get(), float(squared) ** 0.5
    seconds = time.perf_counter() - start

    np.testing.assert_allclose(solution, np.linalg.solve(matrix, b), atol=1e-9)
    print(f"On {x.device.name}: a residual of {residual:.1e}, in {seconds:.2f} s")


if __name__ == "__main__":
    main()
