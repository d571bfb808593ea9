"""Runs the kernels in idioms/ on a GPU and on the CPU, in each build, and lists what differs."""

import argparse
import functools
import multiprocessing
import re
import sys
import time
from pathlib import Path

import kerna
import numpy as np
from launching import ARCHITECTURES, BUILDS

IDIOMS = Path(__file__).with_name("idioms")
GRID, BLOCK, MOST_RESULTS = 2, 96, 64
# For each of Probe's kinds but the first, relative to the value or to 1.
TOLERANCES = np.array([0, 0, 4e-6, 1e-14, 1e-2])


@functools.cache
def load(device, source, build, check=False):
    # A GPU cannot run a later one's PTX, and the results do not depend on the architecture.
    gpu = kerna.device(device)
    is_later = gpu.backend == "cuda" and divmod(ARCHITECTURES.get(build, 0), 10) > gpu.capability
    options = [] if is_later else BUILDS[build]
    if gpu.backend == "cuda" and build not in ARCHITECTURES:
        options = [*options, "-arch=compute_80"]
    return gpu.default_context.load(source, options=[*options, "--device-int128"], check=check)


def run(device, source, name, build, check=False):
    ctx, shape = kerna.device(device).default_context, (MOST_RESULTS, GRID * BLOCK)
    words = ctx.to_device(np.random.default_rng(1).integers(0, 2**32, shape, "u4"))
    results, notes = ctx.zeros(shape, "u8"), ctx.zeros(shape, "i4")
    load(device, source, build, check)[name][GRID, BLOCK](words, results, notes)
    return results.to_host(), notes.to_host()


def differences(source, name, build, check):
    expected, notes = run("cuda", source, name, build)
    got, our_notes = run("cpu", source, name, build, check)
    if not notes.any() or not np.array_equal(notes, our_notes):
        yield "the threads did not note the same results"
    kinds, ours, theirs = notes & 255, got.view("f8"), expected.view("f8")
    tolerance = TOLERANCES[kinds] * np.where(kinds == 2, 10 if build == "fast_math" else 1, 1)
    with np.errstate(all="ignore"):
        is_near = abs(ours - theirs) < tolerance * np.maximum(abs(theirs), 1)
    agrees = (got == expected) | (kinds != 0) & (is_near | np.isnan(ours) & np.isnan(theirs))
    lines = source.read_text().splitlines()
    for row in np.flatnonzero(~agrees.all(axis=1)):
        threads = np.flatnonzero(~agrees[row])
        at = row, threads[0]
        values = (ours[at], theirs[at]) if kinds[at] else (hex(got[at]), hex(expected[at]))
        line = lines[(notes[at] >> 8) - 1].strip()
        yield f"{line} {threads.size} threads; {at[1]} has {values[0]}, and on the GPU {values[1]}"


def compare(source, name, build, check):
    start = time.perf_counter()
    try:
        report = list(differences(source, name, build, check))
    except kerna.Error as error:
        report = [str(error)]
    title = f"{name}, {build}: {'DIFFERS' if report else 'agrees'}"
    print(f"{title} ({time.perf_counter() - start:.1f} s)", *report, sep="\n    ", flush=True)
    return not report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", nargs="+", choices=BUILDS, default=BUILDS)
    parser.add_argument("--kernels", default="", help="a pattern that their names must hold")
    parser.add_argument("--check", action="store_true", help="use the checking mode")
    parser.add_argument("--processes", type=int)
    arguments = parser.parse_args()
    jobs = [
        (source, name, build, arguments.check)
        for build in arguments.builds
        for source in sorted(IDIOMS.glob("*.cu"))
        for name in re.findall(r"PROBE\((\w+)\)", source.read_text())
        if re.search(arguments.kernels, name)
    ]
    with multiprocessing.get_context("spawn").Pool(arguments.processes) as pool:
        outcomes = pool.starmap(compare, jobs, chunksize=2)
    print(f"{sum(outcomes)} of {len(jobs)} agree")
    return not all(outcomes)


if __name__ == "__main__":
    sys.exit(main())
