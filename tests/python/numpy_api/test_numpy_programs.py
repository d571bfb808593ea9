"""The gallery's array programs are right, and download nothing but their results."""

import re
import sys

import pytest

from support import ROOT, run


@pytest.mark.parametrize(
    "name, downloads", [("kmeans", 2), ("conjugate_gradient", 2), ("fft_convolution", 1)]
)
def test_a_program_downloads_only_its_results(device, name, downloads):
    settings = {"KERNA_DEVICE": device.id, "KERNA_HOST_FALLBACK": "error", "KERNA_LOG": "copy"}
    log = run([sys.executable, ROOT / f"examples/gallery/arrays/{name}.py"], **settings).stderr
    assert len(re.findall(r"copy: .* to host", log)) == downloads, log
