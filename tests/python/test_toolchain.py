"""Strings of options, and finding the parts of CUDA."""

import os
import pickle
import shutil
import subprocess
import sys

import kerna
import numpy as np
import pytest


def stored_by(module):
    out = np.full(1, -1, "int32")
    module["put"][1, 1](kerna.Out(out))
    return out[0]


def test_no_option_of_a_string_is_lost_even_in_a_pickle(ctx, tmp_path):
    folder = tmp_path / "my headers"
    folder.mkdir()
    (folder / "scale.h").write_text("#define SCALE (3 + FOUR)\n")
    if ctx.device.backend == "cuda":
        start, flag, sign = "__global__ void put(int* out)", "-std=c++20", "__cplusplus > 201703L"
    else:
        start, flag = "__kernel void put(__global int* out)", "-cl-fast-relaxed-math"
        sign = "__FAST_RELAXED_MATH__"
    source = f"{start} {{ *out = SCALE * sizeof(T);\n#if {sign}\n*out += 100;\n#endif\n}}"
    options = f'-DT=unsigned short -I "{folder}" {flag} -include scale.h -D FOUR="2 + 2"'
    module = ctx.compile(source, options=options)
    assert stored_by(module) == 114
    sent = pickle.dumps(module)
    shutil.rmtree(folder)
    with ctx.selected():
        assert stored_by(pickle.loads(sent)) == 114


def test_quotes_are_cs_in_a_list_and_a_shells_in_a_string(ctx):
    is_cuda = ctx.device.backend == "cuda"
    start = "__global__ void put(int* out)" if is_cuda else "__kernel void put(__global int* out)"
    source = start + " { *out = sizeof(X); }"
    assert stored_by(ctx.compile(source, options=['-DX="short int"'])) == 10
    assert stored_by(ctx.compile(source, options='-DX="short int"')) == 2


def library(path, code, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{path.name}", "-o", path, "-xc", "-"]
    subprocess.run([*command, "-xnone", *flags], input=code, text=True, check=True)


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
@pytest.mark.parametrize("is_other_loaded", [False, True])
def test_cublas_runs_with_the_cublaslt_of_its_own_build(tmp_path, is_other_loaded):
    wheel, other = tmp_path / "nvidia/cublas/lib", tmp_path / "other"
    for build, folder in enumerate([wheel, other]):
        lt = folder / "libcublasLt.so.12"
        library(lt, f"int lt_build(void) {{ return {build}; }}")
        code = f"int lt_build(void); int is_paired(void) {{ return lt_build() == {build}; }}"
        library(folder / "libcublas.so.12", code, lt)
    script = f"""if True:
        import ctypes, sys
        sys.path.insert(0, {str(tmp_path)!r})
        import kerna
        if {is_other_loaded}:
            ctypes.CDLL("libcublasLt.so.12")
        found = kerna.find_component("cublas")
        print(found, ctypes.CDLL(found).is_paired())"""
    env = os.environ | {"LD_LIBRARY_PATH": f"{other}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    expected = (other if is_other_loaded else wheel).resolve()
    assert done.stdout == f"{expected}/libcublas.so.12 1\n", done.stderr
