"""A sum whose last steps stay within one warp. Integers make any race show."""

from pathlib import Path

import kerna
import numpy as np

from . import _warp_sum
from .common import load, timed

COUNT = 2**21


def main(context: kerna.Context, out: Path) -> None:
    host = np.random.default_rng().integers(-(2**40), 2**40, COUNT)
    values = context.to_device(host)
    kernel = load(context, "warp_sum")["block_sums"]
    what = f"sum of {COUNT:,} integers"
    result = timed(context, what, lambda: _warp_sum.total(context, kernel, values))
    np.testing.assert_equal(result, host.sum())
