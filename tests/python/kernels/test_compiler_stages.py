"""The compiler's stages, each alone and with no device."""

import kerna
import pytest
from kerna._compiler import tree
from kerna._compiler.builder import Builder, const
from kerna._compiler.known_bits import natural_bits
from kerna._compiler.passes.barriers import make_barriers_uniform
from kerna._compiler.passes.dead_code import remove_unused
from kerna._compiler.passes.writes import written_arrays
from kerna._compiler.targets import CUDA, OPENCL
from kerna._compiler.types import INT8, INT64, ArrayType


@pytest.fixture
def build():
    return Builder("kernel", OPENCL)


def test_constants_fold_as_a_device_would_compute_them(build):
    assert build.op("add", const(127, INT8), const(1, INT8)).value == -128
    assert build.op("floor_divide", const(-7), const(2)).value == -4
    assert build.op("remainder", const(7), const(0)).value == 0


def test_a_product_is_natural_only_if_it_cannot_overflow(build):
    position = build.global_position(0)
    assert natural_bits(build.op("multiply", position, const(4))) is not None
    assert natural_bits(build.op("multiply", position, position)) is None
    assert natural_bits(build.op("subtract", position, const(1))) is None


def test_an_array_is_written_through_any_pointer_that_may_be_its(build):
    first, second, source = (build.array_parameter(name, ArrayType(INT64, 1)) for name in "abc")
    pointer = build.variable(first.pointer)
    offset = build.load(source.pointer, INT64)
    with build.when(build.truth(offset)):
        build.emit(tree.Assign(pointer, build.advance(second.pointer, offset)))
    build.emit(tree.Store(pointer, offset))
    assert written_arrays(build.kernel) == {first, second}


def test_what_nothing_uses_is_removed(build):
    value = build.load(build.buffer("shared", 8), INT64)
    with build.when(build.truth(value)):
        build.variable(value)
    for _ in range(2):
        remove_unused(build.kernel)
    assert (build.kernel.body, build.kernel.buffers) == ([], [])


@pytest.mark.parametrize("by", ["block", "thread"])
def test_a_loop_takes_a_vote_only_if_threads_may_leave_it_apart(build, by):
    with build.count(build.cast(build.position(by, 0), INT64)):
        build.emit(tree.Barrier())
    make_barriers_uniform(build.kernel)
    barriers = [each for each in tree.walk(build.kernel.body) if isinstance(each, tree.Barrier)]
    assert [each.vote is not None for each in barriers] == [False] + [True] * (by == "thread")


def test_the_cuda_prelude_lets_nvrtc_leave_its_headers_out():
    check = """
    #if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204 && defined(__CUDACC_RTC__)
    #ifndef __CUDACC_RTC_MINIMAL__
    #error NVRTC read all of its headers
    #endif
    #endif
    __global__ void k() {}
    """

    def compiled(prelude):
        return kerna.Code.compile(prelude + check, "cuda", cache=False)

    try:
        compiled("")
    except kerna.UnavailableError:
        pytest.skip("takes NVRTC")
    assert [kernel.name for kernel in compiled(CUDA.prelude).functions] == ["k"]
