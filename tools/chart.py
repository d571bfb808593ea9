"""Draws the headline benchmarks, and each that missed its target, from `./dev bench --json`."""

import argparse
import json
import math
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

Result = dict[str, Any]

# The benchmark's name, the peer, and the chart's name for the work.
HEADLINES = [
    ("burst from C: 10,000 launches of one kernel", "cuLaunchKernel", "a loop of launches from C"),
    ("burst from Julia: 10,000 launches of one kernel", "cuLaunchKernel", "the same from Julia"),
    ("burst from Python: 10,000 launches of one kernel", "cuLaunchKernel", "the same from Python"),
    ("burst from Python: an almost empty Python kernel", "Numba", "a loop of Python kernels"),
    ("launch from Python", "CuPy", "a lone launch from Python"),
    ("allocate and release 4 MiB from Python", "CuPy", "allocate and free 4 MiB from Python"),
    ("1 GiB up from ordinary memory", "cuMemcpyHtoD", "1 GiB up from ordinary memory"),
    ("1 GiB down into new memory", "cuMemcpyDtoH", "1 GiB down into new memory"),
    ("a + b", "PyTorch", "a + b"),
    ("a + a.T", "CuPy", "a + a.T"),
    ("a[mask]", "PyTorch", "a[mask]"),
    ("matmul 4096x4096 float32", "cublasSgemm", "matrix product, 4096 square"),
    ("Python kernel: geometric mean of the ten", "numba", "ten Python kernels, geometric mean"),
    ("first Python kernel of a process", "numba", "first Python kernel of a process"),
]

WIDTH, TOP, ROW_HEIGHT = 980, 104, 26
WORK_X, PEER_X, AXIS_X, AXIS_WIDTH = 20, 320, 470, 340
INK, FAINT, GRID, BAR, MISSED = "#1f2328", "#59636e", "#d8dee4", "#2f6fad", "#b8480b"


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    speed: float  # The peer's time over Kerna's.
    target: float | None

    @property
    def is_missed(self) -> bool:
        return self.target is not None and self.speed < self.target


def targets_of(result: Result) -> list[Result]:
    """Those whose peer was measured."""
    return [target for target in result.get("targets", []) if "met" in target]


def make_row(result: Result, peer: str, work: str) -> Row:
    target = next((1 / t["at_most"] for t in targets_of(result) if t["peer"] == peer), None)
    speed = result["medians"][peer] / result["medians"]["kerna"]
    return Row(work, peer.replace("numba", "Numba"), speed, target)


def choose_rows(results: dict[str, Result]) -> list[Row]:
    names = {(work, peer): name for work, peer, name in HEADLINES}
    for work, result in results.items():
        for target in targets_of(result):
            if not target["met"]:
                names.setdefault((work, target["peer"]), work)
    for work, peer in names:
        if peer not in results.get(work, {}).get("medians", {}):
            raise SystemExit(f'the run did not measure "{work}" beside {peer}')
    return [make_row(results[work], peer, name) for (work, peer), name in names.items()]


def text(x: float, y: float, words: str, colour: str = INK, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" fill="{colour}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw(rows: list[Row], title: str, summary: str) -> str:
    powers = [math.log2(value) for row in rows for value in (row.speed, row.target) if value]
    low, high = math.floor(min(0, *powers)), math.ceil(max(1, *powers))
    bottom = TOP + ROW_HEIGHT * len(rows)

    def x_of(speed: float) -> float:
        return AXIS_X + AXIS_WIDTH * (math.log2(speed) - low) / (high - low)

    height = bottom + 16
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" '
        f'font-size="14" role="img"><title>{escape(title)}</title>',
        # Its own background makes it readable on a light page and on a dark one.
        f'<rect width="{WIDTH}" height="{height}" rx="8" fill="white" stroke="{GRID}"/>',
        text(WORK_X, 32, title, style='font-size="17" font-weight="bold"'),
        text(WORK_X, 54, summary, FAINT),
        text(WORK_X, TOP - 10, "work", FAINT),
        text(PEER_X, TOP - 10, "peer", FAINT),
    ]
    for speed in (2.0**power for power in range(low, high + 1)):
        parts.append(box(x_of(speed) - 0.5, TOP, 1, bottom - TOP, FAINT if speed == 1 else GRID))
        parts.append(text(x_of(speed), TOP - 10, f"{speed:g}", FAINT, 'text-anchor="middle"'))
    for index, row in enumerate(rows):
        y, colour = TOP + index * ROW_HEIGHT, MISSED if row.is_missed else BAR
        left, right = sorted((x_of(1), x_of(row.speed)))
        figure = f"{row.speed:.2f}" + ", target missed" * row.is_missed
        parts += [
            text(WORK_X, y + 18, row.work),
            text(PEER_X, y + 18, row.peer, FAINT),
            box(left, y + 6, max(right - left, 1), 14, colour),
            text(AXIS_X + AXIS_WIDTH + 12, y + 18, figure, MISSED if row.is_missed else INK),
        ]
        if row.target:
            parts.append(box(x_of(row.target) - 1, y + 3, 2, 20, INK))
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, help="the file that the benchmark wrote")
    parser.add_argument("svg", type=Path, nargs="?", default=Path("docs/images/benchmarks.svg"))
    arguments = parser.parse_args()

    everything = json.loads(arguments.json.read_text("utf-8"))
    results = {result["work"]: result for result in everything if "medians" in result}
    rows = choose_rows(results)
    device = results[HEADLINES[0][0]]["device"].rpartition(" (")[0]
    met = [target["met"] for result in results.values() for target in targets_of(result)]
    title = f"Kerna's speed as a multiple of the peer's: {device}"
    summary = (
        f"Medians, on a log scale; a black mark is the target. Of {len(met)} targets "
        f"and aims for time, {sum(met)} were met. Each miss is shown."
    )
    arguments.svg.write_text(draw(rows, title, summary), "utf-8")


if __name__ == "__main__":
    main()
