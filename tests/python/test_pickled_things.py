"""What another process pickled, today or in an earlier release, works in this one."""

import io
import pickle
import shutil
import sys

import kerna
import numpy as np
import pytest
from kerna._pickle import VERSION
from kerna.cuda.random import xoroshiro128p_dtype

from support import HERE, assert_holds, random_array, run

FOLDER = HERE / "pickles"
RELEASED = sorted(path.name for path in FOLDER.glob("version_*.pickle"))


class OnlyTheLoader(pickle.Unpickler):
    def find_class(self, module, name):
        assert (module, name) == ("kerna", "restore")
        return super().find_class(module, name)


@pytest.fixture(scope="session")
def sent(tmp_path_factory):
    """The pickles of a script that is then deleted."""
    folder = tmp_path_factory.mktemp("sender")
    scripts = shutil.copytree(FOLDER, folder / "scripts")
    run([sys.executable, scripts / "sender.py", folder / "today.pickle"])
    shutil.rmtree(scripts)
    return folder / "today.pickle"


@pytest.fixture(params=["today", *RELEASED])
def receive(request, ctx):
    path = request.getfixturevalue("sent") if request.param == "today" else FOLDER / request.param
    pickles = pickle.loads(path.read_bytes())
    with ctx.selected():
        yield lambda name: OnlyTheLoader(io.BytesIO(pickles[name])).load()


def test_each_version_up_to_todays_has_its_released_pickles():
    assert set(RELEASED) == {f"version_{number}.pickle" for number in range(1, VERSION + 1)}


def test_arrays_keep_their_values_type_order_and_memory(receive, ctx):
    numbers = np.arange(6).reshape(2, 3)
    columns, pinned, records = map(receive, ["columns", "pinned", "records"])
    assert_holds(columns, numbers.astype("complex64"))
    assert_holds(pinned, numbers.astype("uint8"))
    assert (columns.context, columns.order, pinned.memory) == (ctx, "F", "pinned")
    assert (records.dtype.isalignedstruct, records.itemsize) == (True, 24)
    assert_holds(records["position"], numbers.astype("float32"))
    assert_holds(records["tag"]["id"], np.array([8, 9]))
    assert "bfloat16" in str(receive("bfloat16").dtype)
    assert receive("bfloat16").view("uint16").item() == 0x3F80


def test_opencl_c_brings_its_headers_as_they_were(receive, ctx):
    if ctx.device.backend != "opencl":
        with pytest.raises(kerna.UnsupportedError, match=r"sum\.cl.*OpenCL C"):
            receive("opencl")
        return
    out = ctx.to_device([-1], "int32")
    receive("opencl")["sum"][1, 1](out)
    assert out.item() == 3221


def test_cuda_c_brings_its_instances_and_variables_too(receive, ctx):
    if ctx.device.backend != "cuda" and not ctx.device.is_cpu:
        pytest.skip("an OpenCL GPU has no variables")
    out = ctx.to_device([-1], "int32")
    receive("cuda")["sum<int>"][1, 1](out)
    assert out.item() == 43221


@pytest.mark.parametrize("receive", ["today", *RELEASED[1:]], indirect=True)
def test_a_linked_module_brings_each_parts_headers_and_instances(receive, ctx):
    out = ctx.to_device([-1], "int32")
    if ctx.device.backend == "opencl":
        receive("linked opencl")["run"][1, 1](out)
        assert out.item() == 3221
    if ctx.device.backend == "cuda" or ctx.device.is_cpu:
        receive("linked cuda")["run<int>"][1, 1](out)
        assert out.item() == 3241


def test_a_function_keeps_its_declared_signature(receive, ctx):
    vadd, host = receive("ptx"), random_array(12)
    a, c = ctx.to_device(host), ctx.to_device(-host)
    vadd[12, 1](a, a, c)
    assert_holds(c, host + host)
    with pytest.raises(TypeError, match=r"\(b\) takes float32"):
        vadd[12, 1](a, ctx.zeros(12, "float64"), c)


def test_a_kernel_brings_all_that_it_names(receive):
    out, total = np.full(8, np.nan), np.zeros(1, "int32")
    receive("gather")[1, 1](out, total, np.array([(3, 4)], xoroshiro128p_dtype))
    assert out.tolist() == [4, 107, 20, 0.5, 1011, 3, 4.5, 7]
    assert total == 5


def test_a_kernel_keeps_its_signature_options_and_first_globals(receive):
    store_step, out = receive("store_step"), np.zeros(2, "int64")
    store_step[1, 1](out, 1)
    assert out.tolist() == [0, 3]
    with pytest.raises(TypeError, match="declared"):
        store_step[1, 1](np.zeros(2), 1)
    with pytest.raises(
        IndexError, match=r"sender\.py.*line \d+, in store_step\n +out\[at\] = STEP"
    ):
        store_step[1, 1](out, 2)


def test_an_error_shows_the_users_lines(receive):
    with pytest.raises(kerna.CompileError) as raised:
        receive("broken")[1, 1](np.zeros(1))
    assert "in broken\n    out[0] = helpers.allocating()" in str(raised.value)
    assert "helpers.py" in str(raised.value)
    assert "line 13, in allocating\n    return np.zeros(3)[0]" in str(raised.value)


def test_vectorize_and_reduce_travel(receive):
    a, b = random_array((2, 300))
    np.testing.assert_array_equal(receive("blend")(a, b), a * np.float32(0.5) + b, strict=True)
    assert receive("largest")(a) == a.max()


def test_urutu_and_fuse_travel(receive):
    a = random_array(8)
    (b,) = receive("reverse")([8, 1, 1], [1, 1, 1], a, np.full_like(a, np.nan))
    np.testing.assert_allclose(b, a[::-1] + 5, rtol=1e-6)
    assert_holds(receive("lifted")(a), a + 5)
    assert_holds(receive("series")(a), 1 + a * (2 + a * 3))
