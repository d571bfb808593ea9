"""Random numbers in kernels: Blackman and Vigna's xoroshiro128+, with a state for each thread.

A seed gives the same sequences as in Numba. The states are 2**64 steps apart.
"""

from __future__ import annotations

import functools
import math
import operator
from typing import Any, TypeAlias

import numpy as np

from kerna import capi
from kerna._runtime.array import Array
from kerna.cuda._jit import jit
from kerna.cuda._memory import as_cuda_array, device_array
from kerna.types import float32, float64, uint64

__all__ = [
    "create_xoroshiro128p_states", "init_xoroshiro128p_states", "xoroshiro128p_dtype",
    "xoroshiro128p_next", "xoroshiro128p_normal_float32", "xoroshiro128p_normal_float64",
    "xoroshiro128p_uniform_float32", "xoroshiro128p_uniform_float64",
]  # fmt: skip

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)

_JUMP_POLYNOMIAL = 0xD86B048B86AA9922_BEAC0467EBA5FACB
_WORD = 2**64 - 1

Words: TypeAlias = "np.ndarray[Any, np.dtype[np.uint64]]"


def _step(s0: Any, s1: Any) -> tuple[Any, Any]:
    """Runs in kernels, and on the host over arrays."""
    s1 = s1 ^ s0
    return (s0 << 55 | s0 >> 9) ^ s1 ^ s1 << 14, s1 << 36 | s1 >> 28


# In kernels


def _next(states: Any, index: Any) -> Any:
    state = states[index]
    s0, s1 = state.s0, state.s1
    state.s0, state.s1 = _step(s0, s1)
    return s0 + s1


def _uniform64(states: Any, index: Any) -> Any:
    return float64(uint64(_next(states, index)) >> 11) * 2.0**-53


def _uniform32(states: Any, index: Any) -> Any:
    # Rounds as the float64 would, on devices that have none too.
    return float32(uint64(_next(states, index)) >> 11) * float32(2.0**-53)


def _normal(states: Any, index: Any, real: Any) -> Any:
    # Box and Muller's transform. For both widths, Numba draws float32 and takes its logarithm.
    radius = math.sqrt(real(-2) * math.log(_uniform32(states, index)))
    return radius * math.cos(real(math.tau) * _uniform32(states, index))


def _normal32(states: Any, index: Any) -> Any:
    return _normal(states, index, float32)


def _normal64(states: Any, index: Any) -> Any:
    return _normal(states, index, float64)


xoroshiro128p_next = jit(_next, device=True)
xoroshiro128p_uniform_float32 = jit(_uniform32, device=True)
xoroshiro128p_uniform_float64 = jit(_uniform64, device=True)
xoroshiro128p_normal_float32 = jit(_normal32, device=True)
xoroshiro128p_normal_float64 = jit(_normal64, device=True)

# On the host. A jump is linear in the state's 128 bits, so it is a matrix: here, what it makes of
# each bit. Squaring that doubles the jump, and so n states take log n passes.


@functools.cache
def _jump() -> Words:
    bits = np.array([[1 << bit & _WORD, 1 << bit >> 64] for bit in range(128)], np.uint64)
    result, (s0, s1) = np.zeros_like(bits), bits.T
    for power in range(128):
        if _JUMP_POLYNOMIAL >> power & 1:
            result ^= np.stack([s0, s1], axis=1)
        s0, s1 = _step(s0, s1)
    return result


def _apply(matrix: Words, states: Words) -> Words:
    result = np.zeros_like(states)
    for position, column in enumerate(states.view(np.uint8).T):
        images = np.zeros((1, 2), np.uint64)
        for image in matrix[8 * position : 8 * position + 8]:
            images = np.concatenate([images, images ^ image])
        result ^= images.take(column, axis=0)
    return result


def _split_mix(seed: int) -> int:
    mixed = seed + 0x9E3779B97F4A7C15 & _WORD
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> shift) * factor & _WORD
    return mixed ^ mixed >> 31


def _states(count: int, seed: int, skipped: int) -> Words:
    states, matrix = np.full((1, 2), _split_mix(seed), np.uint64), _jump()
    while skipped or len(states) < count:
        if skipped & 1:
            states = _apply(matrix, states)
        if len(states) < count:
            states = np.concatenate([states, _apply(matrix, states[: count - len(states)])])
        matrix, skipped = _apply(matrix, matrix), skipped >> 1
    return states[:count]


def init_xoroshiro128p_states(
    states: Any, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> None:
    """Seeds a device array of states. The first is `subsequence_start` jumps from the seed."""
    array, start = as_cuda_array(states), operator.index(subsequence_start)
    if array.dtype != xoroshiro128p_dtype or array.ndim != 1:
        raise capi.KernaTypeError(f"states are a row of xoroshiro128p_dtype, not {array!r}.")
    if not 0 <= start <= _WORD:
        raise capi.KernaValueError(f"subsequence_start must be from 0 to 2**64 - 1, not {start}.")
    words = _states(len(array), int(seed), start)
    array.copy_from(words.view(xoroshiro128p_dtype)[:, 0], stream=stream)


def create_xoroshiro128p_states(
    n: int, seed: int, subsequence_start: int = 0, stream: Any = 0
) -> Array:
    """A device array of `n` seeded states."""
    states = device_array(n, xoroshiro128p_dtype)
    init_xoroshiro128p_states(states, seed, subsequence_start, stream)
    return states
