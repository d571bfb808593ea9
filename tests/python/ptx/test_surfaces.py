"""What only CUDA C can do with a surface: read it, take any bytes of it, and pass its edges."""

import kerna
import numpy as np
import pytest

SOURCE = """
__global__ void swap_pairs(cudaSurfaceObject_t image) {
  const ushort2 pair = surf2Dread<ushort2>(image, 4 * threadIdx.x, blockIdx.x);
  surf2Dwrite(make_ushort2(pair.y, pair.x), image, 4 * threadIdx.x, blockIdx.x);
}
__global__ void outside(cudaSurfaceObject_t image, int* out, int x, int y) {
  out[0] = surf2Dread<int>(image, 4 * x, y, cudaBoundaryModeClamp);
  out[1] = surf2Dread<int>(image, 4 * x, y, cudaBoundaryModeZero);
  surf2Dwrite(-1, image, 4 * x, y, cudaBoundaryModeZero);
}"""


@pytest.fixture(scope="module")
def module(ctx):
    if ctx.device.backend != "cuda" and not ctx.device.shares_host_memory:
        pytest.skip("PTX reaches no texture on an OpenCL GPU")
    return ctx.compile(SOURCE)


def test_a_surface_counts_bytes_whatever_its_texels_are(ctx, module):
    host = np.random.default_rng(1).integers(0, 65536, (3, 8, 2), "uint16")
    for texels, channels in [(host, 2), (host.reshape(3, 16), 1), (host.reshape(3, 4, 4), 4)]:
        texture = ctx.texture(texels, channels=channels, storage="writable")
        module["swap_pairs"][3, 8](texture)
        assert (texture.to_array().to_host().reshape(host.shape) == host[..., ::-1]).all()
    with pytest.raises(TypeError, match=r"\(image\) is a surface.*not writable"):
        module["swap_pairs"][3, 8](ctx.texture(host, channels=2))


def test_an_access_past_the_edge_is_clamped_or_left_out(ctx, module):
    host = np.arange(1, 13, dtype="int32").reshape(3, 4)
    texture, out = ctx.texture(host, storage="writable"), ctx.to_device([-5, -5], "int32")
    for x, y in [(4, 1), (-1, 0), (2, 3), (9, -2)]:
        module["outside"][1, 1](texture, out, x, y)
        assert out.to_host().tolist() == [host[np.clip(y, 0, 2), np.clip(x, 0, 3)], 0]
    assert (texture.to_array().to_host() == host).all()


def test_a_cpu_stops_a_kernel_that_leaves_its_surface(ctx, cpu, module):
    module["swap_pairs"][3, 8](ctx.texture(np.zeros((3, 7), "int32"), storage="writable"))
    with pytest.raises(kerna.StoppedError, match="outside a surface"):
        ctx.synchronize()
