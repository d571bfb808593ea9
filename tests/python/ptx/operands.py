"""Edge and random operands for instruction tests, as bit patterns.

Recorded answers depend on every bit of them, so they come from integer arithmetic written out here,
and not from a generator that NumPy is free to change.
"""

import functools
import itertools
import math
import struct
import zlib

import numpy as np

ROWS = 512
CORE = 20  # The first edges of a kind; two operands meet in every pair of them.
EDGE_ROWS = CORE * CORE

FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}  # exponent, fraction
PAIRS = {"f16x2": "f16", "bf16x2": "bf16", "b16x2": "b16"}
# Kinds for operands whose meaning is confined to a range; all are 32 bits wide.
CHOICES = {
    "pred": [0, 1],
    "shift": [
        0,
        1,
        2,
        7,
        8,
        15,
        16,
        17,
        31,
        32,
        33,
        47,
        63,
        64,
        65,
        255,
        256,
        257,
        2**31,
        2**32 - 1,
    ],
    "field": [0, 1, 2, 3, 5, 8, 13, 16, 24, 30, 31, 32, 33, 40, 62, 63, 64, 65, 128, 255],
    "lane": [(7 * i + 1) % 32 for i in range(32)],
    "few": [0, 1, 2, 3, 4],
    "texel": [index % 2**32 for index in range(-2, 10)],
}
# Places in a texture, as float32: how many texels make 1, roughly.
PLACES = {"position": 1, "proportion": 8}


def random_bits(seed):
    """SplitMix64."""
    mask, state = 2**64 - 1, zlib.crc32(seed.encode())
    while True:
        state = value = (state + 0x9E3779B97F4A7C15) & mask
        value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & mask
        value = (value ^ value >> 27) * 0x94D049BB133111EB & mask
        yield value ^ value >> 31


def width(kind):
    if kind in CHOICES or kind in PAIRS or kind in PLACES or kind == "angle":
        return 32
    return int(kind.lstrip("bfsu"))


def float_bits(value, kind):
    """The bits of the float nearest to `value` on the side of zero, or None if it is too large."""
    exponent_bits, fraction_bits = FLOATS[kind]
    bias = 2 ** (exponent_bits - 1) - 1
    exponent = max(math.frexp(value)[1] - 1, 1 - bias)
    if exponent > bias:
        return None
    return (exponent + bias - 1 << fraction_bits) + int(math.ldexp(value, fraction_bits - exponent))


def float_edges(kind):
    exponent_bits, fraction_bits = FLOATS[kind]
    normal, sign = 1 << fraction_bits, 1 << exponent_bits + fraction_bits
    infinity, one = sign - normal, float_bits(1, kind)
    half, third, three = (float_bits(value, kind) for value in (0.5, 1 / 3, 3))
    half_ulp = float_bits(2.0 ** -(fraction_bits + 1), kind)
    edges = [0, sign, one, sign | one, infinity, sign | infinity, infinity | normal >> 1, 1]
    edges += [sign | normal - 1, normal, infinity - 1, sign | infinity - 1, one + 1, one - 1]
    edges += [half, third, sign | three, half_ulp, sign | half_ulp + 1, normal + 1]
    # Ties and limits of the narrower types, for conversions, each with both its neighbours.
    limits = [0.5, 1.5, 2.5, 127.5, 255.5, 32767.5, 65504, 65520, 65535.5, 1 + 2**-8, 1 + 2**-11]
    limits += [1 + 3 * 2**-11, 1 + 2**-24, 1 + 3 * 2**-24, 2.0**128 - 2.0**103, 2**23 + 1]
    limits += [2.0**n for n in (-150, -149, -127, -126, -25, -24, -14, 7, 15, 31, 32, 52, 63, 64)]
    for bits in (float_bits(value, kind) for value in limits):
        if bits:
            edges += [side | bits + step for side in (0, sign) for step in (-1, 0, 1)]
    return [*edges, infinity | 1, sign | sign - 1]


def integer_edges(bits):
    top, middle = 1 << bits - 1, 1 << bits // 2
    edges = [0, 1, 2, 3, 7, -1, -2, -7, top, top - 1, top + 1, middle, middle - 1, -middle]
    edges += [top >> 1, 0x5555555555555555, 0xAAAAAAAAAAAAAAAA, 0x0123456789ABCDEF, 2**23, 255]
    for power in (7, 8, 11, 15, 16, 24, 25, 31, 32, 53, 54):
        edges += [side * (2**power + step) for side in (1, -1) for step in (-1, 0, 1, 2, 3)]
    edges += [65519, 65520, 2**62 + 2**38, 2**62 + 2**38 + 1, 2**63 + 2**39 + 1, 2**63 + 2**10 + 1]
    return [edge % 2**bits for edge in edges]


def random_float(kind, stream):
    exponent_bits, fraction_bits = FLOATS[kind]
    bits, choice = next(stream) % 2 ** width(kind), next(stream)
    if choice % 4 == 0:
        return bits
    bias = 2 ** (exponent_bits - 1) - 1
    exponent = min(bias - 4 + (choice >> 8) % (70 if choice % 4 == 1 else 9), 2 * bias)
    return bits & ~(2**exponent_bits - 1 << fraction_bits) | exponent << fraction_bits


def random_integer(bits, stream):
    value, choice = next(stream) % 2**bits, next(stream)
    if choice % 2:
        value >>= (choice >> 8) % bits
    return (-value if choice & 2 else value) % 2**bits


def edges_and_draw(kind):
    if kind in CHOICES:
        return CHOICES[kind], lambda stream: CHOICES[kind][next(stream) % len(CHOICES[kind])]
    if kind in FLOATS:
        return float_edges(kind), functools.partial(random_float, kind)
    if kind == "angle":  # The manual bounds sine and cosine only near zero.

        def angle(stream):
            value = (next(stream) % 2**24 / 2**23 - 1) * 6.28
            return int.from_bytes(struct.pack("<f", value), "little")

        return float_edges("f32")[:10], angle
    if kind in PLACES:

        def bits(texels):
            return int.from_bytes(struct.pack("<f", texels / PLACES[kind]), "little")

        edges = [
            0,
            -0.0,
            0.5,
            1,
            1.25,
            2 - 2**-12,
            3.5,
            4,
            5,
            7,
            8,
            9.5,
            16,
            -0.5,
            -1,
            -8,
            -(2**-20),
        ]
        edges += [1e9, -math.inf, math.nan]
        return list(map(bits, edges)), lambda stream: bits(next(stream) % 2**20 / 2**20 * 11 - 2)
    return integer_edges(width(kind)), functools.partial(random_integer, width(kind))


@functools.cache
def column(kind, position, is_alone):
    """The values of an instruction's operand number `position`."""
    if kind in PAIRS:
        low = column(PAIRS[kind], position, is_alone)
        return low | np.roll(low, 7 * CORE + 3) << np.uint64(16)
    edges, draw = edges_and_draw(kind)
    stream = random_bits(f"{width(kind)} {position}")
    core = list(itertools.islice(itertools.cycle(edges), CORE))
    if kind in ("lane", "few", "pred") and (is_alone or position > 1):
        values = [draw(stream) for _ in range(EDGE_ROWS - 64)] + [edges[0]] * 32 + [edges[1]] * 32
    elif is_alone and kind in PLACES:
        values = edges + [draw(stream) for _ in range(EDGE_ROWS - len(edges))]
    elif is_alone:
        values = list(itertools.islice(itertools.cycle(edges), EDGE_ROWS))
    elif position < 2:
        values = [core[row // CORE**position % CORE] for row in range(EDGE_ROWS)]
    else:
        values = [core[next(stream) % CORE] for _ in range(EDGE_ROWS)]
    return np.array(values + [draw(stream) for _ in range(ROWS - EDGE_ROWS)], np.uint64)
