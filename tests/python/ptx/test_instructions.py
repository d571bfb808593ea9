"""Each instruction gives what a real GPU gave. On a CUDA device, this checks the recording."""

import functools
import re

import harness
import kerna
import numpy as np
import pytest
from operands import FLOATS, PAIRS, column, width
from recording import FAMILIES, PATH, Recording

# What translation does not cover, and must therefore refuse.
REFUSED = ["%v.x"]
ON_INTEL = ("float32", "atomics")
# PoCL takes as long to start a compile as to compile a hundred cases, so families share kernels.
BATCHES = [
    "integer bits literals comparison variables control special_registers",
    "float32 float64 approximate",
    "integer_conversion float_to_integer to_float",
    "memory atomics",
    "shuffle vote",
    "barrier barrier_objects",
]


@pytest.fixture(scope="module")
def answers():
    return Recording.read(PATH).answers


def is_refused(ctx, case):
    return ctx.device.backend == "opencl" and any(word in case.code for word in REFUSED)


@pytest.fixture(scope="module")
def outcomes_of(ptx_ctx):
    @functools.cache
    def run(batch):
        cases = [case for family in batch.split() for case in FAMILIES[family]]
        return harness.run(ptx_ctx, [case for case in cases if not is_refused(ptx_ctx, case)])

    return lambda family: run(next((each for each in BATCHES if family in each.split()), family))


def as_floats(bits, kind):
    if kind == "bf16":
        bits = bits.astype("u4") << 16
    return bits.view(f"f{bits.itemsize}").astype("f8")


def agrees(got, expected, kind, bound):
    """For each row. The manual leaves a NaN's bits open, so one NaN is as good as another."""
    if kind in PAIRS:
        halves = agrees(got.view("u2"), expected.view("u2"), PAIRS[kind], bound)
        return halves.reshape(-1, 2).all(axis=1)
    if kind not in FLOATS:
        return got == expected
    with np.errstate(all="ignore"):
        ours, theirs = as_floats(got, kind), as_floats(expected, kind)
        same = (got == expected) | (np.isnan(ours) & np.isnan(theirs))
        if bound is None:
            return same
        ulps = np.maximum(got, expected) - np.minimum(got, expected)
        allowed = np.maximum(bound.absolute, bound.relative * abs(theirs))
        is_near = (ulps <= bound.ulps) | (abs(ours - theirs) <= allowed) & np.isfinite(theirs)
    return same | is_near & ~np.isnan(ours) & ~np.isnan(theirs)


def differences(case, outcome, recorded):
    if isinstance(outcome, kerna.Error):
        yield f"{case.name}: {outcome}"
        return
    results = zip(harness.RESULTS, case.results.split(), outcome, recorded, strict=False)
    for name, kind, got, expected in results:
        rows = np.flatnonzero(~agrees(got, expected, kind, case.bound))
        if rows.size:
            yield f"{case.name}: {name} differs in {rows.size} rows"
        for row in rows[:: max(rows.size - 1, 1)]:
            operands = " ".join(
                f"{column(*key)[row]:0{width(key[0]) // 4}x}" for key in case.columns
            )
            yield f"    row {row}: {operands} gave {got[row]:x}, and on the GPU {expected[row]:x}"


def test_the_recording_is_of_the_present_cases(answers):
    cases = {case.digest: case.name for cases in FAMILIES.values() for case in cases}
    missing = [name for digest, name in cases.items() if digest not in answers]
    assert not missing, "these cases are new or have changed: run record.py on a GPU"


@pytest.mark.parametrize(
    "family",
    [pytest.param(x, marks=pytest.mark.on_intel) if x in ON_INTEL else x for x in FAMILIES],
)
def test_instructions_give_what_a_gpu_gave(ptx_ctx, answers, outcomes_of, family):
    device = ptx_ctx.device
    if device.backend == "cuda" and device.capability < (9, 0):
        pytest.skip("the cases are written for compute capability 9.0")
    if device.backend == "opencl" and not device.is_cpu:
        pytest.skip("of OpenCL devices, only a CPU runs every instruction")
    cases = [case for case in FAMILIES[family] if case.digest in answers]
    for case in [case for case in cases if is_refused(ptx_ctx, case)]:
        assert re.search(r" at line \d+ ", str(harness.run(ptx_ctx, [case])[case])), case.name
        cases.remove(case)
    assert cases, "nothing is recorded for this family"
    outcomes = outcomes_of(family)
    report = [
        line for case in cases for line in differences(case, outcomes[case], answers[case.digest])
    ]
    if report:
        pytest.fail("\n".join(report), pytrace=False)


def test_the_comparison_notices_one_wrong_bit(answers):
    for cases in FAMILIES.values():
        for case in cases:
            recorded = answers.get(case.digest)
            if recorded and case.bound is None:
                assert not list(differences(case, recorded, recorded))
                assert list(differences(case, [rows ^ 1 for rows in recorded], recorded)), case.name
