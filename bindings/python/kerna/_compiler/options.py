"""What a user can ask of the compiler."""

import os
from typing import Literal, NamedTuple

from kerna._compiler.targets import Target


class Options(NamedTuple):
    fastmath: bool = False
    fma: bool = True
    """Whether a multiplication and an addition may round once."""
    debug: bool = False
    lineinfo: bool = False
    max_registers: int | None = None
    prefers_cuda: bool = False
    """Whether to go through CUDA C on a CPU too."""
    check: bool | Literal["none", "all"] = False
    """Whether indices are checked on every device, by default, or never; or races too."""
    launch_bounds: tuple[int, ...] = ()
    """The most threads in a block; then the fewest blocks at once, and the most in a cluster."""
    link: tuple[object, ...] = ()
    """Code for the functions that kernels only declare."""


def checks_indices(target: Target, options: Options) -> bool:
    if options.debug or options.check:
        return options.debug or options.check != "none"
    return target.is_cpu and os.environ.get("KERNA_CHECK") != "0"
