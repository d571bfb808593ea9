"""Traces 32 random spheres, with shadows and reflections, and writes ray_tracer.png."""

import colorsys
from pathlib import Path

import kerna
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from . import _ray_tracer
from .common import load, timed

SIDE, SPHERES, BOUNCES = 1024, 32, 3
NOTHING, FLOOR = -1, SPHERES
SPHERE = np.dtype([("centre", "f4", 3), ("radius", "f4"), ("colour", "f4", 3), ("gloss", "f4")])

Floats = NDArray[np.float64]
Spheres = NDArray[np.void]


def random_spheres(seed: int) -> Spheres:
    """Spheres that rest on the floor and do not touch, the largest first."""
    random = np.random.default_rng(seed)
    spheres = np.zeros(SPHERES, SPHERE)
    for count, radius in enumerate(0.3 + 1.05 * np.linspace(1, 0, SPHERES) ** 3):
        placed = spheres[:count]
        while True:
            depth = random.uniform(-5.8, 3.7)
            centre = np.array([random.uniform(-1, 1) * (4.5 + depth / 4 - radius), radius, depth])
            if all(np.linalg.norm(placed["centre"] - centre, axis=1) > placed["radius"] + radius):
                break
        colour = np.array(colorsys.hsv_to_rgb(count * 0.618 % 1, 0.85, 0.95)) ** 2
        spheres[count] = centre, radius, colour, 0.7 if count % 5 == 0 else 0.12
    return spheres


def dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i", a, b))[..., None]


def normalize(a: Floats) -> Floats:
    return a / np.sqrt(dot(a, a))


def first_hit(spheres: Spheres, origin: Floats, ray: Floats) -> tuple[NDArray[np.int64], Floats]:
    is_falling = ray[..., 1:2] < 0
    distance = np.where(is_falling, -origin[:, 1:2] / ray[..., 1:2], 1e30)
    hit = np.where(is_falling, FLOOR, NOTHING)
    for index, sphere in enumerate(spheres):
        to_centre = sphere["centre"] - origin
        along = dot(to_centre, ray)
        inside = sphere["radius"] ** 2 - dot(to_centre, to_centre) + along**2
        entry = along - np.sqrt(np.maximum(inside, 0))
        is_nearer = (inside > 0) & (along > 0) & (entry < distance)
        hit, distance = np.where(is_nearer, index, hit), np.where(is_nearer, entry, distance)
    return hit, distance


def trace_with_numpy(spheres: Spheres, x: NDArray[np.int64], y: NDArray[np.int64]) -> Floats:
    """The colours of some pixels, in float64."""
    across, up = (x[:, None] + 0.5) / SIDE - 0.5, 0.55 - (y[:, None] + 0.5) / SIDE
    ray = normalize([0, -0.96, 1.28] + across * [1, 0, 0] + up * [0, 0.8, 0.6])
    origin = np.broadcast_to([0.0, 8.0, -12.0], ray.shape)
    sun = normalize(np.array([-0.6, 0.7, -0.4]))
    light, share = np.zeros_like(ray), np.ones_like(across)
    for _ in range(BOUNCES):
        hit, distance = first_hit(spheres, origin, ray)
        light += np.where(hit == NOTHING, share * (1 - ray[:, 1:2] * [0.8, 0.6, 0.2]), 0)
        share = np.where(hit == NOTHING, 0, share)

        origin = origin + np.where(hit == NOTHING, 0, distance) * ray
        sphere, is_floor = spheres[hit[:, 0] % SPHERES], hit == FLOOR
        normal = np.where(is_floor, [0, 1, 0], normalize(origin - sphere["centre"]))
        colour = np.where(is_floor, [0.8, 0.8, 0.82], sphere["colour"])
        gloss = np.where(is_floor, 0.2, sphere["gloss"][:, None])
        origin = origin + 1e-3 * normal
        ray = ray - 2 * dot(ray, normal) * normal

        is_lit = first_hit(spheres, origin, sun)[0] == NOTHING
        diffuse = is_lit * np.maximum(dot(normal, sun), 0)
        glint = is_lit * np.maximum(dot(ray, sun), 0) ** 60
        light += share * ((1 - gloss) * (0.25 + 0.85 * diffuse) * colour + glint)
        share = share * gloss
    return 255 * np.sqrt(np.minimum(light, 1))


def main(context: kerna.Context, out: Path) -> None:
    spheres = random_spheres(seed=4)
    module = load(context, "ray_tracer")
    picture = context.zeros((SIDE, SIDE, 4), "uint8")
    what = f"tracing {SIDE}x{SIDE} pixels"
    timed(context, what, lambda: _ray_tracer.render(context, module, spheres, picture))
    pixels = picture.to_host()
    Image.fromarray(pixels[..., :3]).save(out / "ray_tracer.png")

    # Every pixel must be written, and a random twentieth is traced again. A ray that grazes an edge
    # may fall on the other side of it in float32.
    np.testing.assert_array_equal(pixels[..., 3], 255)
    x, y = np.random.default_rng().integers(SIDE, size=(2, SIDE * SIDE // 20))
    error = np.abs(pixels[y, x, :3] - trace_with_numpy(spheres, x, y)).max(axis=1)
    np.testing.assert_array_less(np.mean(~(error <= 1)), 1e-3, "the share of wrong pixels")
