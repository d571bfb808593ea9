"""The check must notice each kind of break, and let the surface grow."""

import subprocess

import pytest
from check import abi_breaks, describe_abi, differences
from python_names import calls

LIBRARY = """
typedef struct kerna_some_options { long struct_size; int first; int second; } kerna_some_options;
typedef struct kerna_arg { int kind; } kerna_arg;
int kerna_use(const kerna_some_options* options, const kerna_arg* args, int count) { return 0; }
int kerna_other(void) { return 0; }
"""


def described(folder, name, source):
    library = folder / f"{name}.so"
    command = ["cc", "-g", "-shared", "-fPIC", "-Wl,-soname,lib.so", "-xc", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)
    library.with_suffix(".abi").write_text(describe_abi(library))
    return library.with_suffix(".abi")


@pytest.mark.parametrize(
    ("old", "new", "is_break"),
    [
        ("int kerna_other", "int kerna_added(void) { return 0; } int kerna_other", False),
        ("int second;", "int second; long third;", False),
        ("int kerna_other", "int kerna_renamed", True),
        ("int count", "long count", True),
        ("int count", "int count, int more", True),
        ("int first; int second;", "int second; int first;", True),
        ("int first;", "long inserted; int first;", True),
        ("int kind;", "int kind; int more;", True),
    ],
)
def test_a_change_to_the_c_abi_is_a_break_unless_it_only_adds(tmp_path, old, new, is_break):
    recorded = described(tmp_path, "recorded", LIBRARY)
    current = described(tmp_path, "current", LIBRARY.replace(old, new))
    assert bool(abi_breaks(recorded, current)) == is_break


@pytest.mark.parametrize(
    ("current", "is_break"),
    [
        (lambda path, order="C", *, stream=None, added=1: 0, False),
        (lambda file, order="C", *, stream=None: 0, True),
        (lambda path, order="F", *, stream=None: 0, True),
        (lambda path, *, order="C", stream=None: 0, True),
        (lambda path, order="C": 0, True),
        (lambda path, order="C", *, stream=None, needed: 0, True),
    ],
)
def test_a_change_to_a_python_call_is_a_break_unless_it_adds_an_option(current, is_break):
    recorded = calls("load", lambda path, order="C", *, stream=None: 0)
    gone, _ = differences(list(recorded), list(calls("load", current)))
    assert bool(gone) == is_break
