"""Tensor cores give what a real GPU gave. On a CUDA device, this checks the recording."""

import kerna
import numpy as np
import pytest
import tensor_cases
from launching import KERNELS, poisoned, reals
from tensor_cases import FAMILIES


@pytest.fixture(scope="module")
def tensor_ctx(ptx_ctx):
    device = ptx_ctx.device
    if device.backend == "opencl" and not device.shares_host_memory:
        pytest.skip("of OpenCL devices, only a CPU has warps")
    return ptx_ctx


@pytest.fixture(scope="module")
def product(tensor_ctx):
    return tensor_ctx.load(KERNELS / "tensors.cu")["product"]


@pytest.mark.parametrize("family", FAMILIES)
def test_each_instruction_gives_the_bits_that_a_gpu_gave(tensor_ctx, family):
    if tensor_ctx.device.backend == "cuda" and tensor_ctx.device.capability != (9, 0):
        pytest.skip("the answers are those of compute capability 9.0")
    answers, cases = tensor_cases.read_answers(), FAMILIES[family]
    results = zip(cases, tensor_cases.run(tensor_ctx, cases), strict=True)
    found = {case.name: tensor_cases.checksums(case, words) for case, words in results}
    assert found == {case.name: answers[case.name] for case in cases}


def test_a_product_by_fragments(ctx, product):
    a, b = reals(-1, 1, (32, 80), "float16"), reals(-1, 1, (80, 48), "float16", seed=5)
    d = ctx.to_device(poisoned((32, 48), "float32"))
    product[(2, 2), (32, 2)](ctx.to_device(a), ctx.to_device(b), d, 48, 80)
    np.testing.assert_allclose(d.to_host(), np.maximum(a.astype("f8") @ b, 0), atol=1e-5)


@pytest.mark.usefixtures("cpu")
@pytest.mark.parametrize(
    ("lanes", "missing", "words"),
    [
        (32, 1, r"thread \(31, 0, 0\).* offset 510 of argument 2 \(b\).*tensors.cu:15"),
        (20, 0, "can never complete"),
    ],
)
def test_an_overrun_or_a_part_of_a_warp_is_stopped(ctx, product, lanes, missing, words):
    a, b = ctx.zeros(256, "float16"), ctx.zeros(256 - missing, "float16")
    product[1, lanes](a, b, ctx.zeros(256, "float32"), 16, 16)
    with pytest.raises(kerna.StoppedError, match=words):
        ctx.synchronize()
