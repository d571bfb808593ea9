"""Spreads heat over a plate that is read through a texture, and writes heat.png and heat.gif."""

import time
from pathlib import Path

import kerna
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from . import _heat
from .common import load, report

SIDE, FRAMES, RATE = 512, 30, 0.25
FREE = -1.0
# From cold to hot, at even steps.
COLOURS = [
    (6, 5, 28),
    (64, 16, 110),
    (168, 40, 108),
    (240, 96, 50),
    (252, 190, 60),
    (255, 252, 214),
]

Plate = NDArray[np.float32]


def make_sources() -> Plate:
    """Hot spots in a sunflower's spiral, smaller and cooler towards its rim."""
    y, x = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2
    points = x + 1j * y
    sources = np.full((SIDE, SIDE), FREE, np.float32)
    for index in range(89):
        outwards = np.sqrt((index + 0.5) / 89)
        centre = 0.43 * SIDE * outwards * np.exp(2.39996j * index)
        sources[abs(points - centre) < 12 - 8 * outwards] = 1 - 0.45 * outwards**2
    return sources


def step_with_numpy(plate: Plate, sources: Plate) -> Plate:
    padded = np.pad(plate, 1, mode="edge")
    around = padded[1:-1, :-2] + padded[1:-1, 2:] + padded[:-2, 1:-1] + padded[2:, 1:-1]
    return np.where(sources >= 0, sources, plate + RATE * (around - 4 * plate))


def paint(plate: Plate) -> Image.Image:
    stops = np.linspace(0, 255, len(COLOURS))
    palette = np.stack([np.interp(range(256), stops, band) for band in np.transpose(COLOURS)], 1)
    image = Image.fromarray(np.rint(255 * plate).astype(np.uint8))
    image.putpalette(palette.astype(np.uint8).tobytes())
    return image


def main(context: kerna.Context, out: Path) -> None:
    steps_per_frame = 8 if context.device.is_cpu else 20
    host_sources = make_sources()
    sources = context.to_device(host_sources)
    kernel = load(context, "heat")["heat_step"]
    frames = np.full((FRAMES, SIDE, SIDE), np.nan, np.float32)

    _heat.simulate(context, kernel, sources, RATE, 1, frames[:1])  # The first launch may compile.
    start = time.perf_counter()
    _heat.simulate(context, kernel, sources, RATE, steps_per_frame, frames)
    what = f"{FRAMES * steps_per_frame} steps of heat in {SIDE}x{SIDE} cells, with {FRAMES} frames,"
    report(context, what, time.perf_counter() - start)

    expected = np.zeros((SIDE, SIDE), np.float32)
    for frame in frames:
        for _ in range(steps_per_frame):
            expected = step_with_numpy(expected, host_sources)
        np.testing.assert_allclose(frame, expected, atol=1e-4)

    paint(frames[-1]).save(out / "heat.png")
    first, *rest = (paint(frame[::2, ::2]) for frame in frames)
    first.save(out / "heat.gif", save_all=True, append_images=rest, duration=80, loop=0)
