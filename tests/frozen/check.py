"""Holds the public surface to what is recorded here. `--record` adds what is new, but no break."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DESCRIBED_LIBRARY = ROOT / "build/dev/tests/frozen/libkerna.so"


def output(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def command_facts(*words: str) -> Iterator[str]:
    """Each command, operand and flag that the help lists."""
    yield " ".join(words)
    heading = ""
    for line in output(*words, "--help").splitlines():
        if re.fullmatch(r"\w[\w ]*:", line):
            heading = line.lower()
        elif entry := re.match(r"  (\S+)", line):
            if "commands" in heading:
                yield from command_facts(*words, entry[1])
            elif heading:
                yield from (" ".join([*words, name]) for name in entry[1].split(","))


def current_lists() -> dict[str, list[str]]:
    return {
        "python.txt": output(sys.executable, HERE / "python_names.py").splitlines(),
        "julia.txt": output("julia", HERE / "julia_names.jl").splitlines(),
        "command.txt": sorted(command_facts("kerna")),
    }


def differences(recorded: list[str], current: list[str]) -> tuple[list[str], list[str]]:
    """What has gone, and what is new."""
    return sorted({*recorded} - {*current}), sorted({*current} - {*recorded})


def describe_abi(library: Path) -> str:
    leave_out = ("corpus-path", "comp-dir-path", "show-locs", "elf-needed")
    return output(
        *("abidw", "--exported-interfaces-only", "--short-locs", "--type-id-style", "hash"),
        *(f"--no-{part}" for part in leave_out),
        library,
    )


def abi_changes(recorded: Path, current: Path, *options: object) -> str:
    done = subprocess.run(
        ["abidiff", "--no-default-suppression", *map(str, options), recorded, current],
        capture_output=True,
        text=True,
    )
    return f"{done.stdout}{done.stderr}" if done.returncode else ""


def abi_breaks(recorded: Path, current: Path) -> str:
    """A struct that starts with its own size may grow at its end, so that part is cut off first.

    libabigail's own rule for this would also hide any other change to such a struct.
    """
    structs = ElementTree.parse(recorded).iter("class-decl")
    old_bits = {struct.get("name"): struct.get("size-in-bits") for struct in structs}
    tree = ElementTree.parse(current)
    for struct in tree.iter("class-decl"):
        bits = old_bits.get(struct.get("name"))
        if bits and struct.find("data-member[1]/var-decl[@name='struct_size']") is not None:
            struct.set("size-in-bits", bits)
            for member in struct.findall("data-member"):
                if int(member.attrib["layout-offset-in-bits"]) >= int(bits):
                    struct.remove(member)
    trimmed = current.with_suffix(".trimmed")
    # libabigail knows its files by their first bytes, the quotes included.
    trimmed.write_text(ElementTree.tostring(tree.getroot(), "unicode").replace('"', "'"))
    return abi_changes(recorded, trimmed, "--no-added-syms")


def main(should_record: bool) -> int:
    baseline, current = HERE / "libkerna.abi", DESCRIBED_LIBRARY.with_suffix(".abi")
    current.write_text(describe_abi(DESCRIBED_LIBRARY))
    breaks, additions = [abi_breaks(baseline, current)], [abi_changes(baseline, current)]
    lists = current_lists()
    for name, facts in lists.items():
        gone, new = differences((HERE / name).read_text().splitlines(), facts)
        breaks += [f"{name}: gone or changed: {fact}" for fact in gone]
        additions += [f"{name}: new: {fact}" for fact in new]

    if any(breaks):
        print(*filter(None, breaks), "That would break programs written for a release.", sep="\n")
        return 1
    if should_record:
        baseline.write_text(current.read_text())
        for name, facts in lists.items():
            (HERE / name).write_text("".join(f"{fact}\n" for fact in facts))
    elif any(additions):
        print(*filter(None, additions), "To promise these for good: ./dev freeze", sep="\n")
        return 1
    print(f"The C ABI and {sum(map(len, lists.values()))} facts about names are as recorded.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] == ["--record"]))
