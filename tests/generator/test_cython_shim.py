import importlib
import subprocess
import sys
import sysconfig

import pytest

CALLS = """
from libc.stdint cimport int64_t
from kerna cimport capi

def added_sum(int64_t first, int64_t second):
    cdef int64_t[2] terms = [first, second]
    cdef capi.kerna_added_total total
    total.struct_size = sizeof(total)
    with nogil:
        capi.check(capi.kerna_added_sum("label", 2, terms, 0.5, &total))
    return total.sum

def fail(capi.kerna_status status):
    with nogil:
        capi.check(capi.kerna_added_fail(status))

def int_argument(value):
    cdef capi.kerna_arg argument = capi.kerna_arg_int(value)
    return argument.kind, argument.bits
"""


def facts_function(names):
    lines = ["def facts():", "found = {}"]
    for number, name in enumerate(names):
        struct, _, field = name.partition(".")
        if name.startswith("KERNA_"):
            lines.append(f"found['{name}'] = (capi.{name},)")
        elif not field:
            lines += [f"cdef capi.{name} {name}", f"found['{name}'] = (0, sizeof({name}))"]
        else:
            place = name.replace(".global", ".global_")
            # The pointer gets the type that the .pxd declares, which C then holds against its own.
            lines.append(f"pointer{number} = &{place}")
            offset = f"<char*>pointer{number} - <char*>&{struct}"
            lines.append(f"found['{name}'] = ({offset}, sizeof(pointer{number}[0]))")
    return "\n    ".join([*lines, "return found"])


@pytest.fixture(scope="module")
def extension(tree, capi, c_facts):
    folder = tree / "bindings/python"
    (folder / "extension.pyx").write_text(CALLS + facts_function(c_facts))
    subprocess.run([sys.executable, "-m", "cython", "-3", "extension.pyx"], cwd=folder, check=True)
    command = ["cc", "-shared", "-fPIC", "-Werror=incompatible-pointer-types"]
    command += ["-Werror=pointer-sign", "-I", tree / "include", "-I", sysconfig.get_path("include")]
    command += ["extension.c", folder / "kerna/libkerna.so", "-o", "extension.so"]
    subprocess.run(command, cwd=folder, check=True)
    importlib.invalidate_caches()
    return importlib.import_module("extension")


def test_constants_and_layouts_are_the_c_compilers(extension, c_facts):
    assert extension.facts() == c_facts


def test_a_new_function_can_be_called_without_the_gil(extension):
    assert extension.added_sum(2**40, -3) == 2**40 - 2.5


def test_check_raises_what_the_ctypes_shim_would(extension, capi):
    extension.fail(capi.KERNA_OK)
    with pytest.raises(capi.CompileError, match="it failed") as raised:
        extension.fail(capi.KERNA_ERROR_COMPILE)
    assert raised.value.driver_code == 700


def test_the_inline_helpers_make_arguments(extension, capi):
    assert extension.int_argument(-1) == (capi.KERNA_ARG_INT, 2**64 - 1)
