"""The instruction cases by family, and the file that holds a real GPU's answers to them.

The file is xz: one line of JSON, then the results of the cases that it lists, in order.
"""

import dataclasses
import json
import lzma
from pathlib import Path

import arithmetic_cases
import machine_cases
import numpy as np
from operands import ROWS

FORMAT = 1
PATH = Path(__file__).with_name("gpu_answers.xz")
FAMILIES = {
    family.__name__: list(family()) for family in arithmetic_cases.FAMILIES + machine_cases.FAMILIES
}


@dataclasses.dataclass
class Recording:
    gpu: str
    driver: str
    answers: dict  # from a case's digest to its results

    def write(self, path):
        sizes = {key: [row.itemsize for row in rows] for key, rows in self.answers.items()}
        header = {"format": FORMAT, "gpu": self.gpu, "driver": self.driver, "cases": sizes}
        data = b"".join(row.tobytes() for rows in self.answers.values() for row in rows)
        text = json.dumps(header).encode()
        path.write_bytes(lzma.compress(text + b"\n" + data, preset=6 | lzma.PRESET_EXTREME))

    @classmethod
    def read(cls, path):
        with lzma.open(path) as file:
            header = json.loads(file.readline())
            if header["format"] != FORMAT:
                raise ValueError(f"{path} has format {header['format']}, not {FORMAT}")
            answers = {
                key: [np.frombuffer(file.read(ROWS * size), f"<u{size}") for size in sizes]
                for key, sizes in header["cases"].items()
            }
        return cls(header["gpu"], header["driver"], answers)
