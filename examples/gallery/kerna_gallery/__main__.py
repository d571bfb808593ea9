"""python -m kerna_gallery [--out DIR] [PROGRAM...]"""

import argparse
import importlib
from pathlib import Path

import kerna

PROGRAMS = ["vector_add", "matmul", "dot", "warp_sum", "ray_tracer", "heat"]

parser = argparse.ArgumentParser(prog="python -m kerna_gallery", description="Run the gallery.")
parser.add_argument("programs", nargs="*", help=f"any of {', '.join(PROGRAMS)}; all by default")
parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="where pictures go")
arguments = parser.parse_args()
if unknown := [name for name in arguments.programs if name not in PROGRAMS]:
    parser.error(f"no program {unknown[0]!r}; there are: {', '.join(PROGRAMS)}")

arguments.out.mkdir(parents=True, exist_ok=True)
context = kerna.device().create_context()
for name in arguments.programs or PROGRAMS:
    importlib.import_module(f"kerna_gallery.{name}").main(context, arguments.out)
