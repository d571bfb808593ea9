import gc
from pathlib import Path

import kerna
import numpy as np
import pytest

from support import ROOT, assert_holds, random_array

GALLERY = ROOT / "examples/gallery/gpu_only"


@pytest.fixture(scope="module")
def module(load):
    return load("tensor_maps.cu", "tensor_maps")


def loaded(module, tensor_map, x, y, shape, stream=None):
    out = tensor_map.array.context.to_device(np.full(shape, 113, tensor_map.array.dtype))
    module["load_box"][1, 1, stream](tensor_map, x, y, out.nbytes, kerna.unchecked(out))
    return out


@pytest.mark.parametrize(
    ("shape", "view", "box", "options", "words"),
    [
        ((8, 30), ..., (4, 4), {}, "stride of 120 bytes, which is no multiple of 16"),
        ((8, 32), np.s_[:, 1:], (4, 4), {}, "aligned to 16 bytes, and is 4 past"),
        ((8, 32), np.s_[:, ::2], (4, 4), {}, "last axis must be dense"),
        ((8, 32), np.s_[::-1], (4, 4), {}, "runs backwards"),
        ((8, 32), np.s_[:0], (4, 4), {}, "no elements"),
        ((1, 1, 1, 1, 1, 4), ..., (1, 1, 1, 1, 1, 4), {}, "1 to 5 dimensions"),
        ((8, 32), ..., 4, {}, "a positive number for each axis"),
        ((8, 32), ..., (257, 4), {}, "from 1 to 256 for each axis, and has 257"),
        ((8, 32), ..., (4, 6), {}, "6 elements in 24 bytes, which is no multiple of 16"),
        ((1, 8, 32), ..., (256, 256, 256), {}, "does not fit"),
        ((8, 32), ..., (4, 32), {"swizzle": 64}, "128 bytes, which is more than its swizzle"),
        ((8, 32), ..., (4, 4), {"swizzle": 16}, "one of 32, 64, 128"),
        ((8, 32), ..., (4, 4), {"l2_promotion": 32}, "one of 64, 128, 256"),
        ((8, 32), ..., (4, 4), {"steps": (9, 1)}, "step of 9 is over the limit of 8"),
        ((8, 32), ..., (4, 4), {"steps": (1, 2)}, "only in an interleaved layout"),
        ((8, 32), ..., (4, 4), {"interleave": 16}, "at least 3 dimensions"),
        ((2, 8, 32), ..., (1, 4, 8), {"interleave": 32}, "takes a swizzle of 32"),
        ((2, 8, 36), ..., (1, 4, 8), {"interleave": 32, "swizzle": 32}, "no multiple of 32"),
    ],
)
def test_each_broken_rule_is_named(ctx, shape, view, box, options, words):
    with pytest.raises(ValueError, match=words):
        ctx.tensor_map(ctx.empty(shape, "float32")[view], box, **options)


@pytest.mark.parametrize(
    "path",
    [Path(__file__).with_name("tensor_maps.cu"), *GALLERY.glob("*.cu")],
    ids=lambda p: p.stem,
)
def test_kernels_that_only_a_gpu_runs_compile_anywhere(path):
    for kernel in kerna.Code.load(path, options=["-arch=sm_90"]).functions:
        assert kernel.is_cooperative == (kernel.name == "solve")
        assert ("CUtensorMap" in kernel.signature) == (kernel.name != "solve")


def test_wrong_types_are_named(ctx):
    with pytest.raises(TypeError, match="integers or real numbers"):
        ctx.tensor_map(ctx.empty(8, "complex64"), 2)
    with pytest.raises(TypeError, match="only floating-point elements"):
        ctx.tensor_map(ctx.empty(8, "int32"), 4, fill="nan")
    with pytest.raises(TypeError, match=r"made of a kerna\.Array"):
        ctx.tensor_map(np.zeros(8), 4)


def test_a_device_that_has_none_says_so(ctx):
    if "tensor_maps" in ctx.device.features:
        pytest.skip("this device has them")
    with pytest.raises(kerna.UnsupportedError, match=f"{ctx.device.id} .* has none"):
        ctx.tensor_map(ctx.empty((8, 32), "float32"), (4, 4))


@pytest.mark.parametrize("dtype", ["uint8", "float16", "int32", "float64"])
def test_a_box_is_loaded_with_zeros_outside_the_view(ctx, module, dtype):
    host = random_array((40, 96), dtype)
    tensor_map = ctx.tensor_map(ctx.to_device(host)[2:31:2, 16:67], (6, 32))
    padded = np.pad(host[2:31:2, 16:67], 32)
    for x, y in [(0, 0), (16, 5), (32, 12), (-16, -2)]:
        expected = padded[y + 32 : y + 38, x + 32 : x + 64]
        assert_holds(loaded(module, tensor_map, x, y, (6, 32)), expected)


def test_steps_skip_rows_and_the_fill_may_be_nan(ctx, module):
    host = random_array((9, 8))
    tensor_map = ctx.tensor_map(ctx.to_device(host), (7, 12), steps=(3, 1), fill="nan")
    expected = np.pad(host, (0, 4), constant_values=np.nan)[4:11:3]
    assert_holds(loaded(module, tensor_map, 0, 4, (3, 12)), expected)


def test_an_axis_of_one_may_have_any_stride(ctx, module):
    host = random_array((1, 7))
    tensor_map = ctx.tensor_map(ctx.to_device(host), (1, 4))
    assert_holds(loaded(module, tensor_map, 0, 0, (1, 4)), host[:, :4])


@pytest.mark.parametrize("swizzle", [32, 64, 128])
def test_a_swizzle_moves_each_16_bytes_by_the_bits_of_their_row(ctx, module, swizzle):
    host = random_array((32, swizzle // 4))
    tensor_map = ctx.tensor_map(ctx.to_device(host), host.shape, swizzle=swizzle)
    chunks = np.arange(host.size // 4)
    expected = host.reshape(-1, 4)[chunks ^ (chunks // 8 % (swizzle // 16))].reshape(host.shape)
    assert_holds(loaded(module, tensor_map, 0, 0, host.shape), expected)


def test_a_store_stops_at_the_edge_of_the_view(ctx, module):
    host, box = random_array((12, 32)), -random_array((8, 16))
    array = ctx.to_device(host)
    tensor_map = ctx.tensor_map(array[:10, :24], box.shape)
    module["store_box"][1, 1](tensor_map, 12, 5, box.nbytes, kerna.unchecked(ctx.to_device(box)))
    host[5:10, 12:24] = box[:5, :12]
    assert_holds(array, host)


def test_it_keeps_its_array_in_order_and_a_graph_keeps_both_alive(ctx, module, slow_add):
    array, first, second = ctx.zeros(64, "int32"), ctx.stream(), ctx.stream()
    tensor_map = ctx.tensor_map(array.reshape(8, 8), (8, 8))
    slow_add(array, 7, first)
    out = loaded(module, tensor_map, 0, 0, (8, 8), second)
    assert_holds(out, np.full((8, 8), 7, "int32"))

    out.fill(0)
    with second.record_graph() as graph:
        module["load_box"][1, 1, second](tensor_map, 0, 0, out.nbytes, kerna.unchecked(out))
    del array, tensor_map
    gc.collect()
    others = [ctx.zeros(64, "int32") for _ in range(20)]
    graph.launch()
    assert_holds(out, np.full((8, 8), 7, "int32"))
    assert others


def test_a_launch_checks_it(ctx, module):
    array = ctx.zeros((8, 8), "int32")
    tensor_map, kernel = ctx.tensor_map(array, (8, 8)), module["load_box"]
    with pytest.raises(TypeError, match=r"\(map\) takes a tensor map, but got an array"):
        kernel[1, 1](array, 0, 0, 256, None)
    with pytest.raises(TypeError, match=r"\(out\) takes an array, but got a tensor map"):
        kernel[1, 1](tensor_map, 0, 0, 256, tensor_map)
    assert len(tensor_map.native) == 128
    tensor_map.close()
    with pytest.raises(kerna.HandleError, match="released"):
        kernel[1, 1](tensor_map, 0, 0, 256, None)
