"""Runs the benchmarks on the default device, and prints Kerna beside its peers.

A benchmark is a program named bench_* on the PATH, or a bench_*.py or bench_*.jl beside this
file. It takes the filters as arguments, and prints one JSON object for each piece of work:

    work, device    what was measured, and where
    seconds         each contender's samples; Kerna's are under "kerna"
    targets         each has a "peer", and "at_most", a bound on Kerna's median over the peer's;
                    one marked "aim" is shown but not counted
    bytes, note     optional: the bytes moved, and a remark
    used_bytes, at_most_bytes    in place of seconds, an amount of memory and its limit
    skipped, failed              in place of all that, the reason

The exit status is 1 if a benchmark failed. A missed target is reported, but is no failure.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TIMEOUT_SECONDS = 600

Result = dict[str, Any]


def native_programs() -> list[Path]:
    found: dict[str, Path] = {}
    for folder in os.get_exec_path():
        for path in Path(folder).glob("bench_*"):
            if path.is_file() and os.access(path, os.X_OK):
                found.setdefault(path.name, path.absolute())
    return [found[name] for name in sorted(found)]


def run_program(name: str, command: list[str]) -> Iterator[Result]:
    try:
        done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, timeout=TIMEOUT_SECONDS)
        output, problem = done.stdout, done.returncode and f"exit status {done.returncode}"
    except subprocess.TimeoutExpired as expired:
        output, problem = expired.stdout or b"", f"no end after {TIMEOUT_SECONDS} s"
    is_explained = False
    for line in output.decode(errors="replace").splitlines():
        if line.startswith("{") and line.endswith("}"):
            result = json.loads(line)
            is_explained |= "failed" in result
            yield result
        else:
            print(line, file=sys.stderr)
    if problem and not (is_explained and problem == "exit status 1"):
        yield {"work": name, "failed": problem}


def run_all(filters: list[str]) -> Iterator[Result]:
    programs = native_programs()
    if not programs:
        yield {"work": "bench_*", "failed": "no such program is on the PATH; use ./dev bench"}
    for program in programs:
        yield from run_program(program.name, [str(program), *filters])
    for script in sorted(HERE.glob("bench_*.py")):
        yield from run_program(script.name, [sys.executable, str(script), *filters])
    for script in sorted(HERE.glob("bench_*.jl")):
        if shutil.which("julia"):
            yield from run_program(script.name, ["julia", str(script), *filters])
        else:
            yield {"work": script.name, "skipped": "no julia is on the PATH"}


def judge(result: Result) -> None:
    """Adds the medians, and for each target the ratio and whether it is met."""
    medians = {name: statistics.median(samples) for name, samples in result["seconds"].items()}
    result["medians"] = medians
    for target in result.get("targets", []):
        if target["peer"] in medians:
            target["ratio"] = medians["kerna"] / medians[target["peer"]]
            target["met"] = target["ratio"] <= target["at_most"]


def format_seconds(seconds: float) -> str:
    for unit, scale in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= scale:
            return f"{seconds / scale:.2f} {unit}"
    return f"{seconds / 1e-9:.0f} ns"


def spread(samples: list[float]) -> float:
    """The range of the middle half of the samples, as a share of their median."""
    if len(samples) < 2:
        return 0.0
    low, median, high = statistics.quantiles(samples, method="inclusive")
    return (high - low) / median


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def describe_contender(result: Result, name: str) -> str:
    median, ours = result["medians"][name], result["medians"]["kerna"]
    rate = f"{result['bytes'] / median / 1e9:.3g} GB/s" if result.get("bytes") else ""
    if "launch" in result["work"] and name != "kerna":
        rate = f"{(ours - median) * 1e9:+.0f} ns"
    ratio = "" if name == "kerna" else f"{ours / median:.3f}x"
    row = f"  {name:<28}{format_seconds(median):>11}{spread(result['seconds'][name]):>8.0%}"
    row += f"{rate:>14}{ratio:>12}"
    for target in result.get("targets", []):
        if target["peer"] == name:
            kind = "aim" if target.get("aim") else "target"
            row += f"  {kind} {target['at_most']:.3g}x {verdict(target['met'])}"
    return row.rstrip()


def report(result: Result, tally: Counter[str]) -> None:
    work = result["work"]
    for outcome in ("skipped", "failed"):
        if outcome in result:
            tally[outcome] += 1
            print(f"{work}: {outcome}: {result[outcome]}")
            return
    if "used_bytes" in result:
        used, limit = result["used_bytes"], result["at_most_bytes"]
        tally[verdict(used <= limit)] += 1
        print(f"{work}: {used / 2**20:g} MiB, target {limit / 2**20:g} {verdict(used <= limit)}")
        return
    judge(result)
    print(f"{work} ({result['note']})" if result.get("note") else work)
    for name in sorted(result["medians"], key=lambda name: name != "kerna"):
        print(describe_contender(result, name))
    for target in result.get("targets", []):
        if "met" not in target:
            tally["skipped"] += 1
            print(f"  {target['peer']}: skipped: it was not measured")
        elif not target.get("aim"):
            tally[verdict(target["met"])] += 1


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure Kerna beside the driver and its peers.")
    parser.add_argument("filters", nargs="*", help="run only work whose name holds one of these")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every sample here")
    arguments = parser.parse_args()
    if arguments.json:
        try:
            arguments.json.write_text("[]\n")
        except OSError as error:
            parser.error(f"cannot write {arguments.json}: {error.strerror}")

    results: list[Result] = []
    tally: Counter[str] = Counter()
    device = None
    for result in run_all(arguments.filters):
        if result.get("device", device) != device:
            device = result["device"]
            print(f"\nOn {device}. Spread is the range of the middle half of the samples.")
            print(f"{'median':>41}{'spread':>8}{'rate or added':>14}{'kerna/peer':>12}")
        report(result, tally)
        sys.stdout.flush()
        results.append(result)
        if arguments.json:
            arguments.json.write_text(json.dumps(results) + "\n")
    if not results:
        parser.error(f"no work has a name that holds any of {arguments.filters}")
    print(
        f"\n{tally['met']} targets met, {tally['MISSED']} missed; "
        f"{tally['skipped']} skipped, {tally['failed']} failed"
    )
    return 1 if tally["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
