"""Blurs a picture with a wide filter, as a product of spectra."""

import time
from typing import Any

import kerna.numpy as xp
import numpy as np

HEIGHT, WIDTH, TAPS = 226, 482, 31


def convolve(picture: Any, weights: Any) -> Any:
    """The full convolution. Zeros pad both to its size, so that nothing wraps around."""
    size = [a + b - 1 for a, b in zip(picture.shape, weights.shape, strict=True)]
    return xp.fft.irfft2(xp.fft.rfft2(picture, size) * xp.fft.rfft2(weights, size), size)


def main() -> None:
    picture = np.random.default_rng(0).random((HEIGHT, WIDTH), np.float32)
    bell = np.exp(-(np.linspace(-3, 3, TAPS) ** 2) / 2)
    bell /= bell.sum()

    start = time.perf_counter()
    result = convolve(xp.asarray(picture), xp.asarray(np.outer(bell, bell), "float32"))
    blurred = result.get()
    seconds = time.perf_counter() - start

    expected: Any = picture
    for axis in (0, 1):
        expected = np.apply_along_axis(np.convolve, axis, expected, bell)
    np.testing.assert_allclose(blurred, expected, atol=1e-5)
    print(f"On {result.device.name}: {WIDTH} x {HEIGHT} by {TAPS} x {TAPS}, in {seconds:.2f} s")


if __name__ == "__main__":
    main()
