"""Turns a picture grey and blurs it, and writes colour.png, greyscale.png and blur.png."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import kerna
import numpy as np
from numpy.typing import NDArray
from PIL import Image

KERNELS = Path(__file__).parent / "kernels"
RADIUS = 6

Picture = NDArray[np.uint8]


def fractal(width: int = 750, height: int = 500) -> Picture:
    """A Julia set: it has every hue to turn grey, and fine detail to blur."""
    y, x = np.mgrid[:height, :width]
    z = (x - width / 2 + 1j * (y - height / 2)) * (3.1 / width)
    depth = np.zeros(z.shape)
    for _ in range(120):
        is_near = abs(z) < 100
        z[is_near] = z[is_near] ** 2 + (-0.79 + 0.15j)
        depth += is_near
    depth = np.log1p(depth - np.log2(np.log(np.maximum(abs(z), 100)) / np.log(100)))[..., None]
    colour = (0.55 + 0.45 * np.cos(2.4 * depth + [0.6, 1.9, 3.6])) * np.clip(depth - 1.3, 0.1, 1)
    return np.asarray(255 * colour, np.uint8)


def load(context: kerna.Context, name: str) -> kerna.Module:
    is_cuda_c = context.device.backend == "cuda" or os.environ.get("GALLERY_KERNELS") == "cuda"
    return context.load(KERNELS / (name + (".cu" if is_cuda_c else ".cl")))


def timed(context: kerna.Context, what: str, launch: Callable[[], object]) -> None:
    launch()  # The first launch may still compile.
    start = context.default_stream.record_event()
    launch()
    seconds = context.default_stream.record_event().seconds_since(start)
    print(f"{what} on {context.device.name}: {seconds * 1e3:.3f} ms")


def greyscale(context: kerna.Context, picture: Picture) -> Picture:
    height, width, _ = picture.shape
    rgb, grey = context.to_device(picture), context.zeros((height, width), "uint8")
    kernel = load(context, "greyscale")["greyscale"]
    launch = kernel.for_threads((width, height), may_overshoot=True)
    timed(context, f"greyscale of {width}x{height}", lambda: launch(rgb, grey, width, height))

    result: Picture = grey.to_host()
    np.testing.assert_allclose(result, picture @ [0.21, 0.72, 0.07], rtol=0, atol=0.501)
    return result


def box_sums(values: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each pixel, the sum of the box around it, from a table of summed areas."""
    side = 2 * RADIUS + 1
    table = np.pad(values, [(RADIUS + 1, RADIUS)] * 2 + [(0, 0)]).cumsum(0).cumsum(1)
    rows = table[side:] - table[:-side]
    return np.asarray(rows[:, side:] - rows[:, :-side])


def blur(context: kerna.Context, picture: Picture) -> Picture:
    height, width, _ = picture.shape
    sharp, blurred = context.to_device(picture), context.zeros(picture.shape, "uint8")
    grid, block = ((width + 15) // 16, (height + 15) // 16, 3), (16, 16, 1)
    launch = load(context, "blur")["box_blur"][grid, block]
    what = f"blur of {width}x{height} with a radius of {RADIUS}"
    timed(context, what, lambda: launch(sharp, blurred, width, height, RADIUS))

    result: Picture = blurred.to_host()
    mean = box_sums(picture.astype(np.int64)) / box_sums(np.ones(picture.shape, np.int64))
    np.testing.assert_array_equal(result, np.floor(mean + 0.5))
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", type=Path, help="by default, a fractal")
    parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="where pictures go")
    arguments = parser.parse_args()
    try:
        source = arguments.picture
        picture = np.asarray(Image.open(source).convert("RGB")) if source else fractal()
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(str(error))

    context = kerna.device().create_context()
    Image.fromarray(picture).save(arguments.out / "colour.png")
    Image.fromarray(greyscale(context, picture)).save(arguments.out / "greyscale.png")
    Image.fromarray(blur(context, picture)).save(arguments.out / "blur.png")


if __name__ == "__main__":
    main()
