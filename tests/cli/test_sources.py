"""kerna inspect and kerna compile."""

import os
import random
import shutil
import stat
import subprocess

import pytest
from command import VADD, limited, obey_file_modes, refusal, run

TYPED = [
    "vadd(const float* a, const float* b, float* c)",
    "vadd_n(const float* a, const float* b, float* c, int n)",
]
NO_DRIVERS = {
    "OCL_ICD_VENDORS": "/nonexistent",
    "OCL_ICD_FILENAMES": "",
    "CUDA_VISIBLE_DEVICES": "",
}


def test_cuda_c_is_inspected_with_no_driver(nvrtc):
    assert run("inspect", VADD["cu"], env=NO_DRIVERS).out.splitlines() == TYPED
    listing = run("inspect", "--json", "-", input=VADD["cu"].read_bytes()).json()
    assert (listing["file"], listing["language"], listing["device"]) == ("<stdin>", "cuda", None)
    assert listing["kernels"][1]["parameters"][0] == {
        "name": "a",
        "type": "const float*",
        "kind": "pointer",
        "dtype": "float32",
        "bytes": 8,
        "is_const": True,
    }


def test_opencl_c_is_inspected_on_a_device():
    assert sorted(run("inspect", VADD["cl"]).out.splitlines()) == TYPED
    listing = run("inspect", VADD["cl"], "--device=opencl", "--json").json()
    assert listing["device"] == "opencl:0"
    assert listing["kernels"][0]["max_block_threads"] >= 1
    assert "opencl:0" in refusal("inspect", VADD["cl"], "--device=opencl:99")


def test_options_reach_the_compiler_as_they_are(nvrtc, tmp_path):
    (tmp_path / "a, b").mkdir()
    (tmp_path / "a, b/real.h").write_text("typedef REAL real;")
    (tmp_path / "k.txt").write_text(
        "#include <real.h>\nstatic_assert(sizeof(WORDS) == 7 && __cplusplus >= 202002L);\n"
        "template <class T, int N> __global__ void k(real* x, T y) { *x = y / *x; }"
    )
    arguments = ["-I", "a, b", "-DREAL=float", "-D", 'WORDS="[a, b]"', "--instance", "k<float, 2>"]
    arguments += ["k.txt", "--arch=sm_90a", "--json", "--", "-std=c++20", "--use_fast_math"]
    listing = run("compile", *arguments, cwd=tmp_path, env=NO_DRIVERS).json()
    assert [k["signature"] for k in listing["kernels"]] == ["k<float, 2>(float* x, float y)"]
    assert ".target sm_90a" in listing["ptx"]
    assert "div.approx" in listing["ptx"]


def test_compiled_ptx_has_the_sources_kernels(nvrtc, tmp_path):
    out = tmp_path / "vadd.ptx"
    assert run("compile", VADD["cu"], "-o", out, umask=0o027).out == ""
    assert stat.S_IMODE(out.stat().st_mode) == 0o640
    assert out.read_text() == run("compile", VADD["cu"]).out
    assert run("inspect", out).out == run("inspect", VADD["ptx"]).out
    assert "ptx already" in refusal("compile", out)
    assert "nvcc -cubin" in refusal("compile", VADD["cu"], "-o", out.with_suffix(".cubin"))


def test_warnings_go_to_standard_error(nvrtc):
    result = run("compile", "-", input=b"__global__ void k() { int unused; }")
    assert "unused" in result.err
    assert "unused" not in result.out


def test_a_failed_compile_or_write_leaves_the_old_output(nvrtc, tmp_path):
    out = tmp_path / "out.ptx"
    out.write_text("old")
    assert "<stdin>(2)" in refusal("compile", "-", "-o", out, input=b"__global__ void\nk() { x; }")
    assert "too large" in refusal("compile", VADD["cu"], "-o", out, preexec_fn=limited(FSIZE=100))
    assert "No such file" in refusal("compile", VADD["cu"], "-o", tmp_path / "no/out.ptx")
    assert "Is a directory" in refusal("compile", VADD["cu"], "-o", tmp_path)
    assert "No space left" in refusal("compile", VADD["cu"], "-o", "/dev/full")
    out.chmod(0o444)
    assert "denied" in refusal("compile", VADD["cu"], "-o", out, preexec_fn=obey_file_modes)
    assert (os.listdir(tmp_path), out.read_text()) == (["out.ptx"], "old")


def test_no_source_is_ever_overwritten(tmp_path):
    source = tmp_path / "kernels"
    shutil.copy(VADD["cu"], source)
    (tmp_path / "soft.ptx").symlink_to(source)
    os.link(source, tmp_path / "hard.ptx")
    shutil.copy(source, tmp_path / "header.H")
    for name in "kernels", "./kernels", "soft.ptx", "hard.ptx", "header.H":
        assert "cannot write" in refusal("compile", source, "-o", name, cwd=tmp_path)
        assert (tmp_path / name).read_bytes() == VADD["cu"].read_bytes()
    with source.open() as piped:
        assert "the input" in refusal("compile", "-", "-o", source, stdin=piped)


def test_output_goes_through_a_link_and_is_appended_to_standard_output(nvrtc, tmp_path):
    real, link = tmp_path / "real.ptx", tmp_path / "link.ptx"
    real.touch()
    link.symlink_to(real)
    run("compile", VADD["cu"], "-o", link)
    ptx = real.read_text()
    assert link.is_symlink()
    assert ".entry vadd(" in ptx
    with real.open("a") as appended:
        run("compile", VADD["cu"], "-o", "/dev/stdout", stdout=appended)
    assert real.read_text() == ptx * 2


@pytest.fixture(scope="module")
def binaries(tmp_path_factory):
    """Made by nvcc, from kernels whose parameters' sizes are plain to see."""
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        pytest.skip("nvcc is not installed")
    folder = tmp_path_factory.mktemp("binaries")
    source = """struct Large { char bytes[5000]; };
        __device__ __noinline__ int helper(int x) { return x * x; }
        extern "C" __global__ void none() {}
        extern "C" __global__ void plain(int* a, char b, short c, float d) { *a = helper(b); }
        __global__ void typed(Large a, double* b) {}"""
    run("compile", "-", "-o", folder / "k.ptx", input=source.encode())
    for name, options in {
        "old.cubin": "-cubin -arch=sm_75",
        "new.cubin": "-cubin -arch=sm_90 -G",
        "both.fatbin": "-fatbin -arch=sm_90",
        "text.fatbin": "-fatbin -arch=compute_90 -Xfatbin=-compress=false",
        "packed.fatbin": "-fatbin -arch=compute_90 -Xfatbin=-compress-all",
    }.items():
        subprocess.run([nvcc, *options.split(), "k.ptx", "-o", name], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize(
    "name", ["old.cubin", "new.cubin", "both.fatbin", "text.fatbin", "packed.fatbin"]
)
def test_a_binarys_kernels_are_read_with_no_driver(binaries, name):
    kernels = run("inspect", "--json", binaries / name, env=NO_DRIVERS).json()["kernels"]
    sizes = {k["name"]: [parameter["bytes"] for parameter in k["parameters"]] for k in kernels}
    assert sizes == {"none": [], "plain": [8, 1, 2, 4], "typed": [5000, 8]}
    assert kernels[2]["signature"] == "typed(Large, double*)"


def test_a_damaged_binary_never_crashes_the_reader(binaries):
    whole = (binaries / "old.cubin").read_bytes()
    chance = random.Random(7)
    codes = set()
    for _ in range(int(os.environ.get("KERNA_TEST_ROUNDS", "100"))):
        damaged = bytearray(whole)
        for _ in range(20):
            damaged[chance.randrange(4, len(whole))] = chance.choice([0, 1, 0x7F, 0xFF])
        codes.add(run("inspect", "--json", "-", input=damaged, code=None).code)
    assert codes == {0, 1}


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "cr cr lf": lambda text: text.replace("\n", "\r\r\n").encode(),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "no final newline": lambda text: text.rstrip().encode(),
    "ctrl-z": lambda text: text.encode() + b"\x1a",
    "latin-1 comment": lambda text: f"// café\n{text}".encode("latin-1"),
    "curly quotes in a comment": lambda text: f"/* \u201cit\u2019s\u201d */{text}".encode(),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0").encode(),
    "form feed": lambda text: f"\f\n{text}\f".encode(),
}


@pytest.mark.parametrize("extension", ["ptx", "cu"])
def test_a_file_as_people_save_it_has_the_clean_files_kernels(nvrtc, tmp_path, extension):
    text = VADD[extension].read_text()
    clean = run("inspect", VADD[extension]).out
    path = tmp_path / f'l\'été "1" $x.{extension.upper()}'
    for name, save in FORMS.items():
        path.write_bytes(save(text))
        assert run("inspect", path)[1:3] == (clean, ""), name
    for encoding in "utf-16", "utf-16-be", "utf-16-le", "utf-32":
        path.write_text(text, encoding)
        assert "UTF-16" in refusal("inspect", path), encoding


def test_what_is_no_file_is_refused_at_once(tmp_path):
    os.mkfifo(tmp_path / "fifo.cu")
    (tmp_path / "dangling.cu").symlink_to("nowhere")
    (tmp_path / "loop.cu").symlink_to("loop.cu")
    for path, words in {
        "fifo.cu": "a pipe",
        "/dev/zero": "a device",
        ".": "a folder",
        "dangling.cu": "No such file",
        "loop.cu": "symbolic links",
        "": "empty",
    }.items():
        assert words in refusal("inspect", path, cwd=tmp_path, timeout=30)


@pytest.mark.parametrize("extension", ["cu", "cl"])
def test_a_header_that_is_no_file_is_refused_at_once(nvrtc, tmp_path, extension):
    os.mkfifo(tmp_path / "fifo.h")
    with (tmp_path / "huge.h").open("w") as huge:
        huge.truncate(1 << 32)
    for header, words in ("fifo.h", "a pipe"), ("/dev/zero", "a device"), ("huge.h", "256 MiB"):
        (tmp_path / f"k.{extension}").write_text(f'#include "{header}"\n')
        assert words in refusal("inspect", tmp_path / f"k.{extension}", timeout=30)
