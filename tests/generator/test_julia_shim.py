import json
import os
import shutil
import subprocess

import pytest

PROGRAM = """
include("bindings/julia/src/capi.jl")
using .CAPI

total = kerna_added_sum("données", 2, [2^40, -3], 0.5)
println(unsafe_string(total.label), " ", Int(2total.sum))

attempts = Int[]
try
    kerna_added_fail(KERNA_ERROR_TYPE; retry = (status, n) -> length(push!(attempts, n)) < 3)
catch error
    println(error.status, " ", error.code, " ", error.message, " ", attempts)
end

for name in names(CAPI)
    value = getfield(CAPI, name)
    value isa Integer && println(name, " [", value, "]")
    hasproperty(value, :types) && startswith(String(name), "kerna_") || continue
    fieldcount(value) > 0 && println(name, " [0,", sizeof(value), "]")
    for (i, field) in enumerate(fieldnames(value))
        place = [Int(fieldoffset(value, i)), sizeof(fieldtype(value, i))]
        println(name, ".", rstrip(String(field), '_'), " ", place)
    end
end
"""


@pytest.fixture(scope="module")
def output(tree):
    if not shutil.which("julia"):
        pytest.skip("no julia on PATH; Kerna.jl's own suite also checks the layouts")
    environment = {**os.environ, "KERNA_LIBRARY": str(tree / "bindings/python/kerna/libkerna.so")}
    command = ["julia", "--startup-file=no", "-O0", "-e", PROGRAM]
    return subprocess.check_output(command, cwd=tree, env=environment, text=True).splitlines()


def test_a_new_function_returns_its_out_parameter(output):
    assert output[0] == f"données {2**41 - 5}"


def test_a_failed_call_throws_once_retrying_gives_up(output):
    assert output[1] == "2 700 it failed [1, 2, 3]"


def test_constants_and_layouts_are_the_c_compilers(output, c_facts):
    rows = (line.split(" ", 1) for line in output[2:])
    assert {name: tuple(json.loads(numbers)) for name, numbers in rows} == c_facts
