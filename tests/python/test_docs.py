import re

import pytest

from support import ROOT, run_python


def python_of(page):
    return "".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))


PAGES = [page for page in [*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")] if python_of(page)]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_the_python_on_a_page_runs(page):
    # Dask warns of this when the machine is busy.
    run_python(python_of(page), PYTHONWARNINGS="ignore:Creating scratch directories is taking")
