"""float32 division and square roots are exact, also where OpenCL does not promise that."""

import numpy as np
import pytest

SOURCE = """
__global__ void divide(const float* a, const float* b, float* out, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = a[i] / b[i];
    out[i + n] = 1 / b[i];
    out[i + 2 * n] = sqrtf(a[i]);
}
"""


@pytest.mark.on_intel
def test_float32_quotients_and_roots_are_correctly_rounded(ptx_ctx):
    n = 1 << 20
    a, b = np.random.default_rng(3).integers(0, 1 << 32, (2, n), "uint32").view("float32")
    out = ptx_ctx.to_device(np.full((3, n), 7, "float32"))
    kernel = ptx_ctx.compile(SOURCE, "cuda")["divide"]
    kernel[n // 64, 64](ptx_ctx.to_device(a), ptx_ctx.to_device(b), out, n)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(out.to_host(), [a / b, 1 / b, np.sqrt(a)])
