"""The tests work on a copy of the tree whose header has gained added.h, with the shims remade."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


@pytest.fixture(scope="session")
def generate():
    def run(root, *options):
        command = [sys.executable, "-m", "bindings.generator", "--root", root, *options]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def make_tree(tmp_path_factory):
    def make(addition):
        root = tmp_path_factory.mktemp("tree")
        (root / "include/kerna").mkdir(parents=True)
        header = (ROOT / "include/kerna/kerna.h").read_text()
        (root / "include/kerna/kerna.h").write_text(header + addition)
        return root

    return make


@pytest.fixture(scope="session")
def tree(make_tree, generate):
    root = make_tree((HERE / "added.h").read_text())
    result = generate(root)
    assert result.returncode == 0, result.stderr
    (root / "bindings/python/kerna/__init__.py").touch()
    library = root / "bindings/python/kerna/libkerna.so"
    command = ["cc", "-shared", "-fPIC", "-I", ROOT / "include", HERE / "added.c", "-o", library]
    subprocess.run(command, check=True)
    return root


@pytest.fixture(scope="session")
def capi(tree):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tree / "bindings/python")
        yield importlib.import_module("kerna.capi")


@pytest.fixture(scope="session")
def c_facts(tree):
    """The C compiler's value for each constant, and (offset, size) for each struct and field."""
    # The names are found without the generator, so that one that it drops is missed.
    header = re.sub(r"/\*.*?\*/", "", (tree / "include/kerna/kerna.h").read_text(), flags=re.S)
    constants = set(re.findall(r"\bKERNA_\w+", header)) - {"KERNA_API", "KERNA_KERNA_H"}
    lines = [f'printf("{name} %lld\\n", (long long){name});' for name in constants]
    for struct, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", header, flags=re.S):
        lines.append(f'printf("{struct} 0 %zu\\n", sizeof({struct}));')
        lines += [
            f'printf("{struct}.{field} %zu %zu\\n", offsetof({struct}, {field}),'
            f" sizeof((({struct}*)0)->{field}));"
            for field in re.findall(r"(\w+)(?:\[\w+\])?;", body)
        ]
    includes = "#include <kerna/kerna.h>\n#include <stddef.h>\n#include <stdio.h>\n"
    (tree / "facts.c").write_text(includes + "int main(void) {" + "\n".join(lines) + "}")
    subprocess.run(["cc", "-Iinclude", "facts.c", "-o", "facts"], cwd=tree, check=True)
    rows = map(str.split, subprocess.check_output([tree / "facts"], text=True).splitlines())
    facts = {name: tuple(map(int, numbers)) for name, *numbers in rows}
    assert facts["KERNA_ADDED_MASK"] == (19,)
    assert facts["kerna_added_total.sum"] == (16, 8)
    return facts
