"""From the project root: the chart gives the run's own figures, and hides no missed target."""

import json
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

CHART = "tools/chart.py"


def result(work, peers, at_most):
    """Kerna takes a quarter of each peer's time."""
    return {
        "work": work,
        "device": "Some <GPU> (cuda:0)",
        "medians": {"kerna": 1.0} | dict.fromkeys(peers, 4.0),
        "targets": [{"peer": peer, "at_most": at_most, "met": at_most >= 0.25} for peer in peers],
    }


def draw(results, folder):
    (folder / "run.json").write_text(json.dumps(results))
    command = [sys.executable, CHART, folder / "run.json", folder / "chart.svg"]
    return subprocess.run(command, capture_output=True, text=True)


def main(folder):
    headlines = runpy.run_path(CHART)["HEADLINES"]
    peers = {work: [p for w, p, _ in headlines if w == work] for work, _, _ in headlines}
    results = [result(work, names, 0.5) for work, names in peers.items()]
    results += [result("a slow one", ["peer"], 0.1), result("a quick one", ["peer"], 0.5)]

    assert draw(results, folder).returncode == 0
    texts = [element.text for element in ElementTree.parse(folder / "chart.svg").iter()]
    assert texts.count("4.00") == len(headlines)
    assert texts[texts.index("a slow one") + 3] == "4.00, target missed"
    assert "a quick one" not in texts
    assert any(text and text.endswith("Some <GPU>") for text in texts)

    refused = draw(results[1:], folder)
    assert refused.returncode == 1 and results[0]["work"] in refused.stderr


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
