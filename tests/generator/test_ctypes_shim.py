import ctypes
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


def test_constants_and_layouts_are_the_c_compilers(capi, c_facts):
    found = {name: (value,) for name, value in vars(capi).items() if name.startswith("KERNA_")}
    for name, struct in vars(capi).items():
        if name.startswith("kerna_") and hasattr(struct, "_fields_"):
            found[name] = (0, ctypes.sizeof(struct))
            for field, _ in struct._fields_:
                place = getattr(struct, field)
                found[f"{name}.{field.strip('_')}"] = (place.offset, place.size)
    assert found == c_facts


def test_a_new_function_returns_its_out_parameter(capi):
    total = capi.kerna_added_sum("données", 3, [1, np.int32(-2), 2**40], 0.5)
    assert (total.label, total.sum, total.global_) == ("données", 2**40 - 0.5, 1)
    assert capi.kerna_added_sum.__doc__ == 'Sums "terms" for $5 \\ each, from `from`.'


def test_a_returned_struct_owns_its_text(capi):
    first = capi.kerna_added_sum("first", 0, None, 0)
    capi.kerna_added_sum("second", 0, None, 0)
    assert first.label == "first"


def test_a_path_that_is_not_utf8_survives(capi):
    name = os.fsdecode(b"caf\xe9.cl")
    assert capi.kerna_added_sum(name, 0, None, 0).label == name
    assert capi.kerna_added_sum(Path(name), 0, None, 0).label == name


def test_a_struct_keeps_its_lists_of_strings_alive(capi):
    options = capi.kerna_module_options(defines=(f"N={n}" for n in range(3)))
    churn = [f"X={n}".encode() for n in range(1000)]
    assert capi.kerna_added_join(options) == "N=0;N=1;N=2;"
    del churn


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        (("a\0b", 0, None, 0), ValueError, "label cannot hold a NUL"),
        (("\ud800", 0, None, 0), ValueError, "label is not valid Unicode"),
        ((7, 0, None, 0), TypeError, "label takes a str or a path, but got int"),
        (("", -1, None, 0), ValueError, "count must fit uint32, but is -1"),
        (("", 2**32, None, 0), ValueError, "count must fit uint32"),
        (("", 1.0, None, 0), TypeError, "count takes an integer, but got float"),
        (("", 1, [2**63], 0), ValueError, "an item of terms must fit int64"),
        (("", 1, 5, 0), TypeError, "terms takes a sequence"),
        (("", 0, None, "1"), TypeError, "from_ takes a real number"),
    ],
)
def test_an_argument_that_c_would_misread_is_refused(capi, arguments, kind, message):
    with pytest.raises(kind, match=message) as raised:
        capi.kerna_added_sum(*arguments)
    assert isinstance(raised.value, capi.Error)


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"shared_bytes": -1}, ValueError),
        ({"grid": (1, -1, 1)}, ValueError),
        ({"grid": (1, 1, 1, 1)}, ValueError),
        ({"stream": "default"}, TypeError),
        ({"gird": (1, 1, 1)}, AttributeError),
    ],
)
def test_a_field_that_c_would_misread_is_refused(capi, fields, kind):
    with pytest.raises(kind, match=next(iter(fields))):
        capi.kerna_launch_config(**fields)


def test_memory_is_a_buffer_a_pointer_or_an_address(capi):
    source = np.frombuffer(b"abcd", "u1")
    address = source.ctypes.data
    for form in [b"abcd", source, address, np.uint64(address), ctypes.c_void_p(address)]:
        destination = bytearray(4)
        capi.kerna_added_copy(destination, form, 4)
        assert destination == b"abcd"


@pytest.mark.parametrize("destination", [bytes(4), np.frombuffer(bytes(4), "u1")])
def test_read_only_memory_is_never_written(capi, destination):
    with pytest.raises(ValueError, match="read-only"):
        capi.kerna_added_copy(destination, b"abcd", 4)
    assert not any(destination)


def test_each_status_raises_a_class_of_its_own_that_pickles(capi):
    statuses = [value for name, value in vars(capi).items() if name.startswith("KERNA_ERROR_")]
    classes = set()
    for status in [*statuses, 999]:
        with pytest.raises(capi.Error) as raised:
            capi.kerna_added_fail(status)
        copy = pickle.loads(pickle.dumps(raised.value))
        assert type(copy) is raised.type
        assert (str(copy), copy.status, copy.driver_code) == ("it failed", status, 700)
        classes.add(raised.type)
    assert len(classes) == len(statuses) + 1


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        ("TYPE", TypeError),
        ("VALUE", ValueError),
        ("HANDLE", ValueError),
        ("INDEX", IndexError),
        ("NOT_FOUND", LookupError),
        ("FILE", OSError),
        ("OUT_OF_MEMORY", MemoryError),
        ("TIMEOUT", TimeoutError),
    ],
)
def test_an_error_is_also_the_standard_one(capi, status, kind):
    assert isinstance(capi.error(getattr(capi, f"KERNA_ERROR_{status}")), kind)


def test_alone_it_loads_the_named_library_or_says_what_to_do(capi, tmp_path):
    shutil.copy(capi.__file__, tmp_path)

    def run(library):
        command = [sys.executable, "-S", "-c", "import capi; print(capi.kerna_last_error())"]
        environment = {"KERNA_LIBRARY": library}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)

    assert run(Path(capi.__file__).with_name("libkerna.so")).stdout == b"it failed\n"
    assert b"set KERNA_LIBRARY" in run(tmp_path / "missing.so").stderr
