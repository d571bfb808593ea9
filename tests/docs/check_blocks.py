"""Usage: check_blocks.py LIBRARY CC CXX, from the project root.

Each fenced c or cpp block in the docs is either an excerpt of an example, indentation aside, or a
whole program that compiles without warnings and exits with 0.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"^ *```(c|cpp)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def flush_left(code):
    return "\n" + "\n".join(line.strip() for line in code.strip().splitlines()) + "\n"


def problem_with(code, language, library, compilers, scratch):
    examples = Path("examples").rglob(f"*.{language}")
    if any(flush_left(code) in flush_left(path.read_text("utf-8")) for path in examples):
        return None
    if not re.search(r"\bmain\(", code):
        return "it is neither a whole program nor an excerpt of a file in examples/"

    source, program = scratch / f"block.{language}", scratch / "block"
    source.write_text(code, "utf-8")
    build = [*compilers[language], "-Wall", "-Wextra", "-Werror", "-Iinclude", source, library]
    for command in ([*build, f"-Wl,-rpath,{library.parent}", "-o", program], [program]):
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        if done.returncode != 0:
            return f"{command[0]} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return None


def main(library, cc, cxx):
    compilers = {"c": [cc, "-std=c99"], "cpp": [cxx, "-std=c++17"]}
    checked = failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["KERNA_CACHE_DIR"] = scratch
        for page in [*Path().glob("README.md"), *sorted(Path("docs").glob("*.md"))]:
            text = page.read_text("utf-8")
            for block in BLOCK.finditer(text):
                checked += 1
                problem = problem_with(block[2], block[1], Path(library), compilers, Path(scratch))
                if problem:
                    failed += 1
                    line = text.count("\n", 0, block.start()) + 1
                    print(f"{page}:{line}: {problem}")
    print(f"{checked} blocks, {failed} failed")
    return failed > 0 or checked == 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
