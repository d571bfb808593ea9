import pytest

OUTPUTS = ["python/kerna/capi.py", "python/kerna/capi.pxd", "julia/src/capi.jl"]


def test_check_names_a_stale_file_and_leaves_it_alone(make_tree, generate):
    root = make_tree("")
    assert generate(root).returncode == 0
    assert generate(root, "--check").returncode == 0
    stale = root / "bindings/julia/src/capi.jl"
    stale.write_text("stale")
    result = generate(root, "--check")
    assert result.returncode == 1
    assert "capi.jl" in result.stderr
    assert "capi.py" not in result.stderr
    assert stale.read_text() == "stale"


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_new_function_arrives_with_its_doc_comments(tree, output):
    text = (tree / "bindings" / output).read_text()
    assert "kerna_added_sum(" in text
    assert "Fails with that status, as driver code 700." in text
    assert "The label that was given." in text
    assert "A macro that takes evaluating." in text


@pytest.mark.parametrize(
    ("declaration", "reason"),
    [
        ("kerna_status kerna_bad(int32_t count, ...);", "kerna_bad: a function must list all"),
        ("kerna_status kerna_bad(int32_t);", "kerna_bad: each parameter needs a name"),
        ("kerna_status kerna_bad(long double x);", "no form for the type long double"),
        ("typedef struct kerna_bad { int32_t flag : 1; } kerna_bad;", "no bit fields"),
        ("typedef union kerna_bad { int32_t i; float f; } kerna_bad;", "no form for the type"),
        ("kerna_status kerna_bad(kerna_missing x);", "unknown type name 'kerna_missing'"),
    ],
)
def test_what_a_shim_cannot_express_is_refused(make_tree, generate, declaration, reason):
    root = make_tree(declaration)
    result = generate(root)
    assert result.returncode == 1
    assert "kerna.h: line " in result.stderr
    assert reason in result.stderr
    assert not (root / "bindings").exists()
