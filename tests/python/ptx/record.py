"""Records a real GPU's answers to the instruction cases. Takes compute capability 9.0 or later.

After changing a case, run it with this folder as its argument, and commit the file.
"""

import argparse
import multiprocessing
import sys
from pathlib import Path

import harness
import kerna
from recording import FAMILIES, PATH, Recording


def record_family(name):
    answers = {}
    try:
        outcomes = harness.run(kerna.device("cuda").create_context(), FAMILIES[name])
    except kerna.Error as error:
        print(f"{name}: {error}", file=sys.stderr)
        return answers
    for case, outcome in outcomes.items():
        if isinstance(outcome, kerna.Error):
            print(f"{case.name}: {outcome}", file=sys.stderr)
        else:
            answers[case.digest] = outcome
    return answers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"where to write {PATH.name}")
    path = parser.parse_args().folder / PATH.name
    device = kerna.device("cuda")
    recording = Recording(device.name, device.driver, {})
    # A fault ends all CUDA work in its process, so each family has its own.
    with multiprocessing.get_context("spawn").Pool(8, maxtasksperchild=1) as pool:
        jobs = {name: pool.apply_async(record_family, [name]) for name in FAMILIES}
        for name, job in jobs.items():
            try:
                recording.answers |= job.get(timeout=40)
            except multiprocessing.TimeoutError:
                print(f"{name}: no answer in time", file=sys.stderr)
    path.parent.mkdir(parents=True, exist_ok=True)
    recording.write(path)
    wanted = {case.digest for cases in FAMILIES.values() for case in cases}
    print(f"{path}: {len(recording.answers)} of {len(wanted)} cases, from {device.name}")
    return len(recording.answers) != len(wanted)


if __name__ == "__main__":
    sys.exit(main())
