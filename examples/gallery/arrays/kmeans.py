"""Clusters points by Lloyd's algorithm. The same function runs with NumPy, as a check."""

import time
from typing import Any

import kerna.numpy as xp
import numpy as np

POINTS, CLUSTERS, STEPS = 50_000, 5, 12


def kmeans(points: Any, centres: Any) -> tuple[Any, Any]:
    """Returns the centres, and each point's cluster."""
    for _ in range(STEPS):
        # The squared distances, less each point's own square, which changes no choice.
        distances = (centres * centres).sum(axis=1) - 2 * (points @ centres.T)
        labels = distances.argmin(axis=1)
        members = (labels == np.arange(CLUSTERS, like=points)[:, None]).astype(points.dtype)
        centres = members @ points / members.sum(axis=1, keepdims=True)
    return centres, labels


def main() -> None:
    rng = np.random.default_rng(0)
    truth = rng.normal(0, 4, (CLUSTERS, 3))
    points = truth[np.arange(POINTS) % CLUSTERS] + rng.normal(size=(POINTS, 3))

    start = time.perf_counter()
    on_device = xp.asarray(points)
    centres, labels = map(xp.asnumpy, kmeans(on_device, on_device[:CLUSTERS]))
    seconds = time.perf_counter() - start

    expected_centres, expected_labels = kmeans(points, points[:CLUSTERS])
    np.testing.assert_allclose(centres, expected_centres)
    np.testing.assert_array_equal(labels, expected_labels)
    print(f"On {on_device.device.name}: clusters of {np.bincount(labels)}, in {seconds:.2f} s")


if __name__ == "__main__":
    main()
