"""Plain PTX names no pointer's type, yet floats of the wrong width are refused."""

import kerna
import numpy as np
import pytest

from support import ROOT, assert_holds

DOUBLE = """.version 6.0
.target sm_50
.address_size 64
.visible .entry double_first(.param .u64 data) {
  .reg .u64 %address;
  .reg .TYPE %value;
  ld.param.u64 %address, [data];
  cvta.to.global.u64 %address, %address;
  ld.global.TYPE %value, [%address];
  add.TYPE %value, %value, %value;
  st.global.TYPE [%address], %value;
  ret;
}"""
REFUSED = {
    "float32": ["float16", "float64", "complex128"],
    "float64": ["float16", "float32", "complex64"],
}


@pytest.mark.parametrize("accessed", REFUSED)
def test_only_floats_of_another_width_are_refused(ptx_ctx, accessed):
    module = ptx_ctx.compile(DOUBLE.replace("TYPE", "f" + accessed[-2:]))
    launch, as_void = module["double_first"][1, 1], module.function("double_first", "void*")[1, 1]
    start = np.full(4, 3, accessed)
    for dtype in ["f2", "f4", "f8", "c8", "c16", "i1", "u4", "i8", "f8,f8", "f2,f2"]:
        array, name = ptx_ctx.to_device(start.view(dtype)), np.dtype(dtype).name
        if name in REFUSED[accessed]:
            with pytest.raises(TypeError, match=f"argument 1.* as {accessed}, .* holds {name}"):
                launch(array)
            launch(kerna.unchecked(array))
        else:
            launch(array)
        as_void(array)
        assert array.to_host().view(accessed).tolist() == [12, 3, 3, 3]


def test_vadd_refuses_float64_in_each_place_and_then_works(ptx_ctx):
    vadd = ptx_ctx.load(ROOT / "ptx/vadd.ptx")["vadd"][4, 1]
    a, c = ptx_ctx.to_device(np.float32([1, 2, 3, 4])), ptx_ctx.zeros(4, "float32")
    for place in range(3):
        arguments = [a, a, c]
        arguments[place] = ptx_ctx.zeros(4, "float64")
        with pytest.raises(TypeError, match=f"argument {place + 1}.* as float32"):
            vadd(*arguments)
    vadd(a, a, c)
    assert_holds(c, np.float32([2, 4, 6, 8]))
