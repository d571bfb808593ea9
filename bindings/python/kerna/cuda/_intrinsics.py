"""The names under `cuda` that mean something only inside a kernel."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from kerna._compiler import tree, types
from kerna._compiler.builder import const
from kerna._compiler.errors import Refusal
from kerna._compiler.front import arrays, maths, values
from kerna._compiler.front.dialect import HANDLERS, Intrinsic, Special
from kerna._compiler.front.evaluate import truth
from kerna._compiler.front.values import NONE, ArrayView, Value
from kerna._compiler.tree import Expr, Var
from kerna._compiler.types import INT32, POINTERS, UINT64

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator

# Where a thread is


def _position(name: str, axis: int) -> Special:
    return Special(lambda t: t.build.position(name, axis))


threadIdx, blockIdx, blockDim, gridDim = (
    SimpleNamespace(x=_position(name, 0), y=_position(name, 1), z=_position(name, 2))
    for name in ("thread", "block", "block_size", "grid_size")
)


def _along_axes(ndim: Value, read: Callable[[int], Expr]) -> Value:
    count = values.constant_integer(ndim, "the number of dimensions")
    if not 1 <= count <= 3:
        raise Refusal(f"a grid has one, two or three dimensions, not {count}.")
    return read(0) if count == 1 else tuple(map(read, range(count)))


@Intrinsic
def grid(t: Translator, ndim: Value) -> Value:
    """The thread's position in the whole grid: a number, or a tuple of two or three."""
    return _along_axes(ndim, t.build.global_position)


@Intrinsic
def gridsize(t: Translator, ndim: Value) -> Value:
    """The number of threads in the whole grid, along each axis."""
    return _along_axes(ndim, t.build.global_size)


# Memory


def _shape(shape: Value) -> tuple[int, ...]:
    given = shape if isinstance(shape, tuple) else (shape,)
    extents = tuple(values.constant_integer(each, "an array's shape") for each in given)
    if any(extent < 0 for extent in extents):
        raise Refusal(f"an array cannot have the shape {extents}.")
    return extents


def _alignment(alignment: Value) -> int:
    nbytes = 16 if values.is_none(alignment) else values.constant_integer(alignment, "an alignment")
    if not 0 < nbytes <= 1024 or nbytes.bit_count() != 1:
        raise Refusal(f"an alignment is a power of two, up to 1024, not {nbytes}.")
    return max(nbytes, 16)


def _shared_array(t: Translator, shape: Value, dtype: Value, alignment: Value = NONE) -> Value:
    """An array that the block's threads share. The shape 0 takes the launch's shared bytes."""
    extents, element = _shape(shape), t.element_type(dtype)
    if extents == (0,):
        if _alignment(alignment) > 16:
            raise Refusal("dynamic shared memory is aligned to 16 bytes.")
        pointer, nbytes = t.build.dynamic_shared()
        count = t.build.index("/", nbytes, element.size)
        alignment_ = arrays.alignment_of(element)
        return ArrayView(element, pointer, (count,), (const(element.size),), alignment_)
    # However often a function is called, each of its shared arrays exists once.
    key = t.call_node, element, extents
    if key not in t.shared:
        pointer = t.build.buffer(
            "shared", math.prod(extents) * element.size, b"", _alignment(alignment)
        )
        t.shared[key] = arrays.dense(element, pointer, extents)
    return t.shared[key]


def _local_array(t: Translator, shape: Value, dtype: Value, alignment: Value = NONE) -> Value:
    """An array of the thread's own."""
    extents, element = _shape(shape), t.element_type(dtype)
    pointer = t.build.buffer("local", math.prod(extents) * element.size, b"", _alignment(alignment))
    return arrays.dense(element, pointer, extents)


def _constant_array(t: Translator, ndarray: Value) -> Value:
    """A read-only copy of a global NumPy array."""
    if not isinstance(ndarray, ArrayView) or ndarray.pointer.type is not POINTERS["constant"]:
        raise Refusal("const.array_like takes a NumPy array that is a global or is captured.")
    return ndarray


shared = SimpleNamespace(array=Intrinsic(_shared_array, "shared.array"))
local = SimpleNamespace(array=Intrinsic(_local_array, "local.array"))
constant = SimpleNamespace(array_like=Intrinsic(_constant_array, "const.array_like"))

# Barriers and fences


@Intrinsic
def syncthreads(t: Translator) -> Value:
    """Waits for the threads of the block that have not ended."""
    t.build.emit(tree.Barrier(t.frame.place))
    return NONE


def _count(t: Translator, vote: Expr) -> Expr:
    count = Var(INT32, "count")
    t.build.emit(tree.Barrier(t.frame.place, count, vote))
    return count


@Intrinsic
def syncthreads_count(t: Translator, predicate: Value) -> Value:
    """Waits likewise, and gives the number of threads whose predicate is true."""
    return _count(t, truth(t, predicate))


@Intrinsic
def syncthreads_or(t: Translator, predicate: Value) -> Value:
    """Waits likewise, and gives 1 if any thread's predicate is true."""
    return t.build.cast(t.build.truth(_count(t, truth(t, predicate))), INT32)


@Intrinsic
def syncthreads_and(t: Translator, predicate: Value) -> Value:
    """Waits likewise, and gives 1 if every thread's predicate is true."""
    against = _count(t, t.build.op("logical_not", truth(t, predicate)))
    return t.build.cast(t.build.op("equal", against, const(0, INT32)), INT32)


def _fence(primitive: str, t: Translator) -> Value:
    t.build.emit(tree.Effect(None, primitive))
    return NONE


threadfence = Intrinsic(functools.partial(_fence, "fence_device"), "threadfence")
threadfence_block = Intrinsic(functools.partial(_fence, "fence_block"), "threadfence_block")
threadfence_system = Intrinsic(functools.partial(_fence, "fence_system"), "threadfence_system")

# Loops


class _LiteralUnroll(Intrinsic):
    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return args[0]


literal_unroll = _LiteralUnroll(HANDLERS["numba.literal_unroll"], "literal_unroll")

# Numbers


def _bits(t: Translator, x: Value) -> tuple[Expr, types.Scalar]:
    """An integer's bits, at the low end of a uint64, and its type."""
    value = values.integer(x, "the argument")
    unsigned = t.build.cast(value, types.scalar("u", value.type.size))
    return t.build.hold(t.build.cast(unsigned, UINT64)), value.type


@Intrinsic
def popc(t: Translator, x: Value) -> Value:
    """The number of bits that are set."""
    bits, type = _bits(t, x)
    return t.build.cast(t.build.primitive("popcount", INT32, bits), type)


@Intrinsic
def clz(t: Translator, x: Value) -> Value:
    """The number of zeros above the highest bit that is set."""
    bits, type = _bits(t, x)
    zeros = t.build.primitive("leading_zeros", INT32, bits)
    return t.build.cast(t.build.op("subtract", zeros, const(64 - 8 * type.size, INT32)), type)


@Intrinsic
def ffs(t: Translator, x: Value) -> Value:
    """The position of the lowest bit that is set, from 1; 0 if there is none."""
    build, (bits, _) = t.build, _bits(t, x)
    lowest = build.op("bitwise_and", bits, build.op("negative", bits))
    zeros = build.primitive("leading_zeros", INT32, lowest)
    return build.cast(build.op("subtract", const(64, INT32), zeros), types.UINT32)


@Intrinsic
def brev(t: Translator, x: Value) -> Value:
    """The bits in reverse order."""
    bits, type = _bits(t, x)
    high = t.build.primitive("reverse_bits", UINT64, bits)
    return t.build.cast(t.build.op("right_shift", high, const(64 - 8 * type.size, UINT64)), type)


@Intrinsic
def fma(t: Translator, a: Value, b: Value, c: Value) -> Value:
    """`a * b + c`, rounded once."""
    return t.build.op("fma", *maths.reals(t, "cuda.fma", a, b, c))


@Intrinsic
def cbrt(t: Translator, a: Value) -> Value:
    """The cube root."""
    return t.build.op("cbrt", *maths.reals(t, "cuda.cbrt", a))


@Intrinsic
def selp(t: Translator, test: Value, a: Value, b: Value) -> Value:
    """`a if test else b`, with both already computed."""
    return t.select(truth(t, test), a, b)
