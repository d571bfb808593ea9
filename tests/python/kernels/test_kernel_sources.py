"""Finding a kernel's source, and noticing an edit since. None of this takes a device."""

import importlib.util
import sys

import pytest

from support import run

FILE = '''\
from kerna import cuda
größe = 3  # café
class Holder:
\t@staticmethod
\t@cuda.jit(
fastmath=True)
\tdef método(auto, __global):
\t\t"""A docstring
at the margin.
"""
\t\tä = ö = größe + \\
1
# A comment there too.
\t\tauto[0] = (ä
+ ö + __global)
def put(a, x): a[0] = x
é, kernels = "é", [cuda.jit(lambda a, x: put(a, 5)), cuda.jit(lambda a, x: put(a, 6))]
kernels.append(Holder.método)'''


def imported(path, data):
    path.write_bytes(data)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_a_file_gives_the_same_kernels_however_it_was_saved(tmp_path):
    forms = [
        FILE.replace("\t", "    ").encode(),
        FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILE.replace("\n", "\r").encode(),
        f"# coding: cp1252\n{FILE}".encode("cp1252"),
    ]
    modules = [imported(tmp_path / f"données{n}.py", data) for n, data in enumerate(forms)]
    clean, *others = ([k.source("i8[:], i8") for k in module.kernels] for module in modules)
    assert ["5L" in clean[0], "6L" in clean[1], "8L" in clean[2]] == [True] * 3
    assert others == [clean] * 3


def test_a_function_edited_since_its_import_is_compiled_as_it_was_imported(tmp_path):
    path = tmp_path / "edited.py"
    module = imported(path, FILE.encode())
    path.write_text(FILE.replace("a[0] = x", "a[1] = -x"), encoding="utf-8")
    assert "8L" in module.kernels[2].source("i8[:], i8")
    assert "= 5L;" in module.kernels[0].source("i8[:], i8")


def test_kernels_can_be_defined_and_redefined_in_ipython_and_under_its_timers(tmp_path):
    pytest.importorskip("IPython")
    cell = "@cuda.jit\ndef kernel(a):\n    a[0] = {}\nshow(kernel)"
    cells = [
        "from kerna import cuda\nimport re\ndef put(a, x):\n    a[0] = x",
        "def show(kernel):\n    print('stores', *re.findall(r'7\\d\\dL', kernel.source('i8[:]')))",
        cell.format(701),
        cell.format(702),
        "%%time\n\n%pwd\n" + cell.format(703),
        "%%timeit -n1 -r1\n" + cell.format(704),
        "%time show(cuda.jit(lambda a: put(a, 705)))",
        cell.format("[]"),
    ]
    script = f"import IPython; list(map(IPython.InteractiveShell.instance().run_cell, {cells!r}))"
    output = run([sys.executable, "-c", script], IPYTHONDIR=tmp_path).stdout
    shown = [line for line in output.splitlines() if line.startswith("stores")]
    assert shown == [f"stores {n}L" for n in range(701, 706)]
    assert "line 3, in kernel\n    a[0] = []" in output
