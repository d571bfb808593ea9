"""The limits on a source that docs/limits.md states, from both sides."""

import pytest
from command import limited, run

# The stack is the usual one, which NVRTC may not raise.
CAPPED = limited(AS=1 << 30, STACK=8 << 20)
KERNELS = {
    "cu": "\n__global__ void k(int* out, int x) { %s; }",
    "cl": "\n__kernel void k(__global int* out, int x) { %s; }",
}


def chain(count, line):
    return "".join(line.format(i, i + 1) for i in range(count))


# For each kind: its limit, and what stands before the kernel and in it at a given depth.
NESTINGS = {
    "parentheses": (1024, lambda n: ("", "*out = " + "(" * n + "x" + ")" * n)),
    "braces": (1024, lambda n: ("", "{" * n + "}" * n)),
    "a macro's": (1024, lambda n: ("#define X " + "(" * n + "x" + ")" * n, "*out = X")),
    "conditions": (1024, lambda n: ("#if 1\n" * n + "#endif\n" * n, "")),
    "typedefs": (1024, lambda n: ("typedef int t0;" + chain(n, "typedef t{} t{};"), f"t{n} y")),
    "structs": (
        1024,
        lambda n: ("struct s0 { int x; };" + chain(n, "struct s{1} {{ struct s{0} x; }};"), ""),
    ),
    "templates": (
        256,
        lambda n: ("template <class> struct A {};", "A<" * n + "int" + ">" * n + " y"),
    ),
    "signs": (32768, lambda n: ("", "*out = " + "~" * n + "x")),
    "casts": (32768, lambda n: ("", "*out = " + "(int)" * n + "x")),
    "sums": (32768, lambda n: ("", "*out = " + "1+" * n + "x")),
    "commas": (32768, lambda n: ("", "x," * n + "x")),
    "labels": (32768, lambda n: ("", chain(n + 1, "label{}:"))),
    "loops": (32768, lambda n: ("", "do " * n + ";" + "while (0);" * n)),
    "sizes": (32768, lambda n: ("", "*out = " + "sizeof " * n + "x")),
    "else if": (32768, lambda n: ("", "if (0) x; else " * n)),
}


def write_nested(folder, extension, kind, depth):
    before, body = NESTINGS[kind][1](depth)
    path = folder / f"deep.{extension}"
    path.write_text(before + KERNELS[extension] % body)
    return path


def quick_refusal(*arguments, **options):
    result = run("inspect", *arguments, code=1, preexec_fn=CAPPED, **options)
    assert result.cpu_seconds < 2
    return result.err


@pytest.fixture(autouse=True)
def few_threads_and_no_gpu(monkeypatch):
    """Each core and each GPU's driver would take its share of the address space."""
    monkeypatch.setenv("POCL_DEVICES", "basic")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.mark.parametrize("kind", NESTINGS)
def test_nesting_past_its_limit_is_refused_at_once(tmp_path, kind):
    limit = NESTINGS[kind][0]
    for depth in limit + 1, 200_000:
        message = quick_refusal(write_nested(tmp_path, "cu", kind, depth))
        assert f"is nested too deeply; the limit is {limit} " in message


def test_opencl_c_and_headers_have_the_same_limits(tmp_path):
    header = write_nested(tmp_path, "cl", "signs", 200_000)
    assert "deep.cl: line 2 is nested too deeply" in quick_refusal(header)
    (tmp_path / "k.cl").write_text('#include "deep.cl"')
    assert "deep.cl: line 2 is nested too deeply" in quick_refusal(tmp_path / "k.cl")


# The other kinds take a compiler seconds.
QUICK = ["parentheses", "braces", "conditions", "typedefs", "structs", "templates", "signs", "sums"]


@pytest.mark.parametrize(
    ("extension", "kind"), [*(("cu", kind) for kind in QUICK), ("cl", "signs")]
)
def test_nesting_within_its_limit_compiles(nvrtc, tmp_path, extension, kind):
    path = write_nested(tmp_path, extension, kind, NESTINGS[kind][0] - 8)
    result = run("inspect", path, preexec_fn=limited(STACK=8 << 20))
    assert result.out == "k(int* out, int x)\n"


def test_includes_nest_200_deep_and_may_not_go_round(nvrtc, tmp_path):
    for i in range(201):
        (tmp_path / f"{i}.h").write_text(f'#include "{i + 1}.h"\n')
    (tmp_path / "201.h").write_text(KERNELS["cu"] % "")
    assert run("inspect", "--language=cuda", tmp_path / "1.h").out == "k(int* out, int x)\n"
    assert "200 levels of #include" in quick_refusal("--language=cuda", tmp_path / "0.h")
    (tmp_path / "201.h").write_text('#include "200.h"\n')
    assert "includes itself" in quick_refusal("--language=cuda", tmp_path / "200.h")
    assert "too deeply" in quick_refusal("--language=opencl", tmp_path / "200.h")


def test_a_source_past_256_mib_is_refused_at_once(tmp_path):
    for extension in "ptx", "cu", "cl", "cubin":
        with (tmp_path / f"huge.{extension}").open("w") as huge:
            huge.truncate((256 << 20) + 1)
        assert "the limit is 256 MiB" in quick_refusal(huge.name)
    with open("/dev/zero") as endless:
        assert "the limit is 256 MiB" in quick_refusal("-", stdin=endless)
