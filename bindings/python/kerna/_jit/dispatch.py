"""A Python function as a kernel: one program for each context and set of argument types.

A launch whose arguments are all Kerna's arrays and plain numbers never comes here once its program
exists; `native/dispatch.pxi` serves it.
"""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from kerna import _native, capi
from kerna._compiler import lowering, signatures, tree, types
from kerna._compiler.errors import Refusal
from kerna._compiler.front.calls import python_defaults
from kerna._compiler.front.dialect import Dialect
from kerna._compiler.front.source import Definition
from kerna._compiler.front.translate import translate
from kerna._compiler.lowering import Lowered
from kerna._compiler.options import Options
from kerna._compiler.targets import TARGETS
from kerna._compiler.types import ArgumentType, Scalar
from kerna._jit import program
from kerna._jit.arguments import Launch, flatten
from kerna._jit.program import Program
from kerna._runtime.current import context_of, current_context
from kerna._support.errors import blame_argument, counted

if TYPE_CHECKING:
    from kerna._runtime.context import Context
    from kerna._runtime.stream import Stream


class Dispatcher(_native.KernelHandle):
    """`dispatcher[grid, block, stream, shared_bytes](arguments)` launches it."""

    def __init__(
        self,
        definition: Definition | None,
        dialect: Dialect,
        options: Options,
        declared: Sequence[signatures.Signature] = (),
    ) -> None:
        """A subclass that finds its `definition` later passes None."""
        if definition is not None:
            self._definition = definition
        self._dialect, self._options, self._declared = dialect, options, declared
        self._programs: dict[tuple[Context, tuple[ArgumentType, ...], object], Program] = {}
        self._lock = threading.RLock()

    def _lower(self, arguments: Sequence[ArgumentType], language: str) -> Lowered:
        """The kernel as CUDA C or OpenCL C. Needs no device."""
        target = TARGETS[language]
        kernel = translate(self._definition, arguments, self._dialect, target, self._options)
        return lowering.lower(kernel, target, self._options)

    def _program(self, context: Context, arguments: tuple[ArgumentType, ...]) -> Program:
        key = context, arguments, _classes(arguments)
        if key not in self._programs:
            with self._lock:
                if key not in self._programs:
                    found = self._compile(context, self._as_declared(arguments))
                    kept = {k: v for k, v in self._programs.items() if not k[0]._closed}
                    self._programs = kept | {key: found}
        return self._programs[key]

    def _as_declared(self, arguments: tuple[ArgumentType, ...]) -> tuple[ArgumentType, ...]:
        if not self._declared:
            return arguments
        signature = signatures.choose(self._declared, arguments)
        if signature is None:
            raise capi.KernaTypeError(
                f"{self._name} is declared as {' and '.join(map(str, self._declared))}, "
                f"but got {signatures.Signature(arguments)}."
            )
        return tuple(map(_narrowed, signature.args, arguments))

    def _compile(self, context: Context, arguments: tuple[ArgumentType, ...]) -> Program:
        device, options = context.device, program.with_checks(context.device, self._options)
        kernel, target = program.for_device(
            device,
            options,
            lambda to: translate(self._definition, arguments, self._dialect, to, options),
        )
        if any(each.body for each in tree.callees(kernel)):
            target = program.with_stack(device, target)
        lowered = lowering.lower(kernel, target, options)
        program.check_fit(kernel, device, target, self._definition.place)
        return Program(program.load(lowered.source, context, options, lowered.links), lowered)

    @property
    def _name(self) -> str:
        return self._definition.function.__name__

    @functools.cached_property
    def _argument_counts(self) -> tuple[int, float]:
        function = self._definition.function
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        least = len(set(names) - python_defaults(function).keys())
        return least, float("inf") if self._definition.node.args.vararg else len(names)

    def _current_context(self) -> Context:
        return current_context()

    def _prepare_and_launch(
        self,
        values: list[Any],
        grid: tuple[int, ...],
        block: tuple[int, ...],
        stream: Stream | None,
        shared_bytes: int,
        counts_threads: bool,
    ) -> None:
        least, most = self._argument_counts
        if not least <= len(values) <= most:
            count = least if len(values) < least else most
            raise capi.KernaTypeError(
                f"{self._name} takes {counted(count, 'argument')}, but got {len(values)}."
            )
        context = context_of(*flatten(values))
        launch = Launch(context, stream)
        arguments = []
        for position, value in enumerate(values, 1):
            try:
                arguments.append(launch.add(value))
            except (capi.Error, Refusal) as error:
                raise argument_error(error, f"{self._name}: argument {position}") from None
        found = self._program(context, tuple(arguments))
        if self._declared:
            launch.make_complex(self._as_declared(tuple(arguments)))
        function, takes_shared_size = found.function, found.lowered.takes_shared_size
        for array in found.lowered.captured:
            launch.add(array)
            launch.is_plain = False
        if bounds := self._options.launch_bounds:
            launch.is_plain &= found.lowered.source.language == "cuda"  # OpenCL C has no bounds.
            block = block if block[0] else (min(bounds[0], function.max_block_threads, 256),)
            if math.prod(block) > bounds[0]:
                raise capi.KernaValueError(
                    f"{self._name} has launch_bounds of {bounds[0]} threads, "
                    f"but the block is {block}."
                )
        if launch.is_plain and not self._options.debug:
            self._remember(launch.arguments, context, function, takes_shared_size)
        if counts_threads:
            chosen = block if block[0] else None
            launcher = function.for_threads(
                grid, chosen, stream=stream, shared_bytes=shared_bytes, may_overshoot=True
            )
        else:
            launcher = function[grid, block, stream, shared_bytes]
        hidden = _native.shared_size_arguments(shared_bytes) if takes_shared_size else []
        launch.run(launcher, hidden, found, self._name, self._options.debug)


def argument_error(error: capi.Error | Refusal, argument: str) -> capi.Error:
    public = capi.KernaTypeError(str(error)) if isinstance(error, Refusal) else error
    return blame_argument(public, argument)


def _narrowed(declared: ArgumentType, actual: ArgumentType) -> ArgumentType:
    """Numbers take the declared type, while arrays keep what is known of their layout."""
    if isinstance(declared, tuple) and isinstance(actual, tuple):
        return tuple(map(_narrowed, declared, actual))
    if isinstance(declared, Scalar) and declared.is_time and declared is not actual:
        raise capi.KernaTypeError(f"a {declared} is declared, but this is a {actual}; convert it.")
    return declared if isinstance(declared, (Scalar, types.PointerType)) else actual


def _classes(argument: ArgumentType) -> object:
    """Named tuples are equal even if their fields' names are not."""
    return (type(argument), *map(_classes, argument)) if isinstance(argument, tuple) else None
