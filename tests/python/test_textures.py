"""Layers, cubemaps, shared texels, boxes and handles. tests/c/textures.c has plain sampling."""

import kerna
import numpy as np
import pytest

from support import assert_holds, random_array

CUDA_C = """
#define AT const float4 at = places[threadIdx.x]
#define READER(name, read) \\
  __global__ void name(float* out, cudaTextureObject_t t, const float4* places) { \\
    AT; out[threadIdx.x] = read; }
READER(plane, tex2D<float>(t, at.x, at.y))
READER(lines, tex1DLayered<float>(t, at.x, at.w))
READER(planes, tex2DLayered<float>(t, at.x, at.y, at.w))
READER(cubes, texCubemapLayered<float>(t, at.x, at.y, at.z, at.w))
__global__ void mark(cudaSurfaceObject_t s) { surf2DLayeredwrite(-1.f, s, 4 * 3, 1, 2); }
__global__ void stored(float* out, const unsigned long long* handles) {
  *out = tex2D<float>(handles[0], 1, 0);
}"""
OPENCL_C = """
#define READER(name, image, where) \\
  __kernel void name(__global float* out, __read_only image t, sampler_t s, \\
                     __global const float4* places) { \\
    const float4 at = places[get_local_id(0)]; out[get_local_id(0)] = read_imagef(t, s, where).x; }
READER(plane, image2d_t, at.xy)
READER(lines, image1d_array_t, at.xw)
READER(planes, image2d_array_t, at.xyww)
__kernel void mark(__write_only image2d_array_t s) {
  write_imagef(s, (int4)(3, 1, 2, 0), (float4)-1);
}"""


@pytest.fixture(scope="module")
def cuda_c(ctx):
    if ctx.device.backend != "cuda" and not ctx.device.shares_host_memory:
        pytest.skip("PTX reaches no texture on an OpenCL GPU")
    return ctx.compile(CUDA_C)


@pytest.fixture(scope="module")
def opencl_c(ctx):
    if ctx.device.backend != "opencl":
        pytest.skip("this is for OpenCL devices")
    return ctx.compile(OPENCL_C)


@pytest.fixture(params=["cuda_c", "opencl_c"])
def module(request, ctx):
    return request.getfixturevalue(request.param)


def read(ctx, kernel, texture, places):
    """Each place is (x, y, z, layer)."""
    out = ctx.to_device(np.full(len(places), np.nan, "f4"))
    kernel[1, len(places)](out, texture, ctx.to_device(places, "f4"))
    return out.to_host()


def test_layers_are_read_and_written_one_by_one(ctx, module):
    host = random_array((3, 2, 4), np.float32)
    planes = ctx.texture(host, layered=True, storage="writable", filter="linear")
    module["mark"][1, 1](planes)
    host[2, 1, 3] = -1
    places = [(x + 0.5, y + 0.5, 0, layer) for layer, y, x in np.ndindex(host.shape)]
    np.testing.assert_array_equal(read(ctx, module["planes"], planes, places), host.ravel())

    lines = ctx.texture(host[:, 0], layered=True)
    places = [(x + 0.5, 0, 0, layer) for layer, x in np.ndindex(3, 4)]
    np.testing.assert_array_equal(read(ctx, module["lines"], lines, places), host[:, 0].ravel())


def test_a_direction_picks_a_face_of_a_cubemap(ctx, cuda_c):
    host = random_array((12, 2, 2), np.float32)
    cubes = ctx.texture(host, cubemap=True, layered=True)
    s, t = 0.5, -0.5  # the second column, and the first row
    faces = [(1, -t, -s), (-1, -t, s), (s, 1, t), (s, -1, -t), (s, -t, 1), (-s, -t, -1)]
    places = [(*face, layer) for layer in (0, 1) for face in faces]
    np.testing.assert_array_equal(read(ctx, cuda_c["cubes"], cubes, places), host[:, 0, 1])


def test_textures_share_texels_and_keep_their_own_sampling(ctx, module):
    nearest = ctx.empty_texture((2, 2), "float32")
    linear = nearest.share(filter="linear")
    nearest.copy_from(np.float32([[0, 10], [20, 30]]), stream=ctx.stream())
    assert read(ctx, module["plane"], nearest, [(1, 0.5, 0, 0)]) == [10]
    nearest.close()
    assert read(ctx, module["plane"], linear, [(1, 0.5, 0, 0)]) == [5]
    with pytest.raises(TypeError, match="no option storage"):
        linear.share(storage="view")


def test_cuda_c_reads_a_view_as_tall_as_a_gpu_allows(ctx, cuda_c):
    host = random_array((65000, 8), np.float32)
    texture = ctx.texture(ctx.to_device(host), storage="view")
    assert read(ctx, cuda_c["plane"], texture, [(3, 64999, 0, 0)]) == host[-1, 3]


def test_each_axis_has_its_edge_and_the_border_a_colour(ctx, cuda_c):
    texels = np.float32([[1, 2], [3, 4]])
    texture = ctx.texture(texels, edge=("wrap", "border"), border=9, normalized=True)
    places = [(1.25, 0.75, 0, 0), (0.25, 1.25, 0, 0)]
    assert read(ctx, cuda_c["plane"], texture, places).tolist() == [3, 9]


@pytest.mark.parametrize(
    ("shape", "options", "at", "size"),
    [
        ((9,), {}, (3,), (4,)),
        ((5, 8), {"storage": "view"}, (1, 2), (3, 4)),
        ((5, 8), {}, (0, 0), (2, 3)),
        ((5, 7, 2), {"channels": 2}, (1, 2), (3, 4, 2)),
        ((4, 5, 7), {}, (1, 2, 3), (2, 3, 1)),
        ((4, 7), {"layered": True}, (2, 3), (2, 4)),
        ((6, 4, 4), {"cubemap": True}, (3, 1, 2), (2, 3, 2)),
    ],
)
def test_a_box_of_texels_is_copied_in_and_out(ctx, shape, options, at, size):
    if options.get("storage") and ctx.device.backend != "cuda" and not ctx.device.is_cpu:
        pytest.skip("an OpenCL GPU has no view of 2 dimensions")
    host, box = random_array(shape, np.int32), random_array(size, np.int32) + 1
    texture = ctx.texture(ctx.to_device(host), **options)
    texture.copy_from(box, at=at)
    host[tuple(slice(start, start + extent) for start, extent in zip(at, size, strict=False))] = box
    assert_holds(texture.to_array(), host)
    assert_holds(texture.to_array(ctx.zeros(size, np.int32), at=at), box)
    for outside in (-1, *at[1:]), (shape[0] - size[0] + 1, *at[1:]), (*at, 0):
        with pytest.raises(ValueError, match="at "):
            texture.copy_from(box, at=outside)


@pytest.mark.parametrize(
    ("shape", "options", "why"),
    [
        ((4,), {"layered": True}, "first axis"),
        ((2049, 4), {"layered": True}, "2048 layers"),
        ((6, 4, 5), {"cubemap": True}, "6 square faces"),
        ((12, 4, 4), {"cubemap": True}, "6 square faces"),
        ((4, 8), {"storage": "view"}, "needs an array"),
        ((4, 4), {"edge": ("clamp", "wrap")}, "normalized"),
        ((4, 4), {"border": 256}, "uint8 texels cannot be 256"),
    ],
)
def test_an_impossible_texture_is_refused(ctx, shape, options, why):
    with pytest.raises(ValueError, match=why):
        ctx.empty_texture(shape, "uint8", **options)


def test_opencl_c_is_refused_what_its_images_lack(ctx, opencl_c):
    for kernel, shape, options, why in [
        ("planes", (6, 2, 2), {"cubemap": True, "layered": True}, "cubemap"),
        ("planes", (2, 2), {}, "not layered"),
        ("plane", (2, 2), {"edge": ("clamp", "border")}, "edges differ"),
        ("plane", (2, 2), {"edge": "border", "border": 1}, "border colour"),
    ]:
        with pytest.raises(kerna.Error, match=why):
            read(ctx, opencl_c[kernel], ctx.empty_texture(shape, "f4", **options), [(0, 0, 0, 0)])


def test_a_handle_works_from_memory_and_as_a_number(ctx, cuda_c):
    texture, out = ctx.texture(np.float32([[3, 7]])), ctx.zeros(1, "f4")
    cuda_c["stored"][1, 1](out, ctx.to_device([texture.texture_object], "u8"))
    assert out.to_host() == [7]
    handle = kerna.unchecked(texture.texture_object)
    assert read(ctx, cuda_c["plane"], handle, [(0, 0, 0, 0)]) == [3]
    assert texture.surface_object == 0


def test_a_cpu_stops_a_kernel_whose_handle_is_no_textures(ctx, cpu, cuda_c):
    with ctx.texture(np.float32([[3, 7]])) as gone:
        stale = gone.texture_object
    ctx.synchronize()
    texture = ctx.texture(np.float32([[3, 7]]), storage="writable")
    for handle in 0, 1, stale, texture.surface_object, 2**64 - 1:
        cuda_c["stored"][1, 1](ctx.zeros(1, "f4"), ctx.to_device([handle], "u8"))
        with pytest.raises(kerna.StoppedError, match="null"):
            ctx.synchronize()
    with pytest.raises(kerna.StoppedError, match="wrong way"):
        read(ctx, cuda_c["planes"], texture, [(0, 0, 0, 0)])
