"""From a typed tree to C: the passes, in their order, and then the emitter."""

from typing import NamedTuple

from kerna._compiler import tree
from kerna._compiler.emit import Source, emit
from kerna._compiler.options import Options
from kerna._compiler.passes.barriers import make_barriers_uniform, wait_after_loops
from kerna._compiler.passes.dead_code import remove_unused
from kerna._compiler.passes.failures import end_failed_threads
from kerna._compiler.passes.narrowing import narrow_parameters
from kerna._compiler.passes.outline import LONGEST, cost, outline
from kerna._compiler.passes.ranges import add_unchecked_copy
from kerna._compiler.passes.stack import guard_stack
from kerna._compiler.passes.state_machine import merge_barriers
from kerna._compiler.passes.writes import written_arrays
from kerna._compiler.targets import Target
from kerna._compiler.types import POINTERS


class Lowered(NamedTuple):
    """A kernel as C."""

    source: Source
    is_written: tuple[bool, ...]
    """For each of the tree's parameters."""
    takes_shared_size: bool
    """Whether the launch's shared bytes follow those: as a number, and then as `local`."""
    captured: tuple[object, ...]
    """The device arrays that follow the launch's own arguments."""
    links: tuple[object, ...]
    buffer_bytes: dict[str, int]
    """What its arrays take, in each kind of memory."""


def lower(kernel: tree.Kernel, target: Target, options: Options) -> Lowered:
    """The passes change `kernel`."""
    remove_unused(kernel)
    if not target.has_float64:
        narrow_parameters(kernel)
    if target.language == "opencl":
        if any(map(tree.holds_barrier, kernel.body)):
            make_barriers_uniform(kernel)
        elif target.is_cpu and cost(kernel.body) <= 2 * LONGEST:
            add_unchecked_copy(kernel, target)
    end_failed_threads(kernel)
    remove_unused(kernel)
    callees = tree.callees(kernel)
    guard_stack(kernel, callees, target.stack_bytes)
    for function in (each.body for each in callees if each.body):
        function.failures = kernel.failures
        remove_unused(function)
        end_failed_threads(function)
        kernel.report = kernel.report or (function.report and tree.Var(function.report.type))
    written = written_arrays(kernel)
    if target.language == "opencl" and target.is_cpu:
        merge_barriers(kernel)
        wait_after_loops(kernel.body)
        outline(kernel)
    return Lowered(
        emit(kernel, target, written, options.fma, options.launch_bounds, options.check == "all"),
        tuple(parameter in written for parameter in kernel.parameters),
        kernel.dynamic_shared is not None and target.language == "opencl",
        tuple(kernel.captured),
        tuple(dict.fromkeys([*options.link, *(x for each in callees for x in each.links)])),
        {space: sum(x.nbytes for x in kernel.buffers if x.space == space) for space in POINTERS},
    )
