"""Fits a linear classifier's bias with NumPy code that stays on the device."""

from typing import Any

import kerna
import numpy as np


@kerna.fuse
def step(scores: Any, bias: Any, wanted: Any, rate: float) -> tuple[Any, Any]:
    """One step of gradient descent. Returns the new bias, and the loss before it."""
    shifted = scores + bias
    weights = np.exp(shifted - shifted.max(axis=1, keepdims=True))
    chances = weights / weights.sum(axis=1, keepdims=True)
    loss = -np.sum(wanted * np.log(chances), axis=1).mean()
    return bias - rate * (chances - wanted).mean(axis=0), loss


def fit(function: Any, scores: Any, bias: Any, wanted: Any) -> tuple[Any, Any]:
    for turn in range(30):
        bias, loss = function(scores, bias, wanted, 2 / (1 + turn / 10))
    return bias, loss


def main() -> None:
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(2000, 4)).astype(np.float32)
    wanted = np.eye(4, dtype=np.float32)[rng.choice(4, 2000, p=[0.1, 0.2, 0.3, 0.4])]
    hosts = scores, np.zeros(4, np.float32), wanted

    ctx = kerna.current_context()
    bias, loss = fit(step, *map(ctx.to_device, hosts))

    expected, _ = fit(step.__wrapped__, *hosts)
    np.testing.assert_allclose(bias, expected, atol=1e-4)
    print(f"On {ctx.device.name}: the bias is {bias}, and the loss {loss:.4f}")


if __name__ == "__main__":
    main()
