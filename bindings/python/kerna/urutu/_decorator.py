"""The decorator, and the two kinds of function that it makes."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kerna import _native, capi
from kerna._compiler import lowering, tree
from kerna._compiler.errors import KernelError, Refusal
from kerna._compiler.front.source import define_as_written, source_lines
from kerna._compiler.front.translate import complete
from kerna._compiler.options import Options
from kerna._compiler.types import ArgumentType, ArrayType
from kerna._jit import program
from kerna._jit.arguments import Launch, array_type
from kerna._jit.decorated import Decorated
from kerna._jit.dispatch import argument_error
from kerna._jit.fuse import Fused, signature_of
from kerna._jit.program import Program
from kerna._jit.tracer.calls import cache_put
from kerna._runtime import host_arrays
from kerna._runtime.array import Array
from kerna._runtime.context import compiled_for
from kerna._runtime.current import context_of, current_context
from kerna._runtime.device import device, devices
from kerna._support.errors import choose, type_name
from kerna.urutu._barriers import place_barriers
from kerna.urutu._guards import KernelGuards
from kerna.urutu._memory import UrutuTranslator
from kerna.urutu._syntax import Syntax, cannot_change, is_thread_level

if TYPE_CHECKING:
    from kerna._runtime.context import Context

_BACKENDS = {"CU": "cuda", "CL": "opencl", "gpu": ""}


def Urutu(backend: str, *, debug: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """Runs a function on CUDA ("CU"), OpenCL ("CL") or the best device ("gpu").

    With no NVIDIA GPU, "CU" runs its CUDA C on the CPU.

    One that uses a reserved name, such as `tx`, runs once in each thread; `debug` then checks
    every index. Any other applies to whole arrays, as under `kerna.fuse`.
    """
    if callable(backend):
        raise capi.KernaTypeError('Urutu needs a back end: write @Urutu("gpu"), "CU" or "CL".')
    wanted = choose("Urutu's back end", backend, _BACKENDS)

    def decorate(function: Callable[..., Any]) -> Any:
        if not isinstance(function, FunctionType):
            raise capi.KernaTypeError(f"Urutu takes a function, not a {type_name(function)}.")
        kind = ThreadLevel if is_thread_level(function.__code__) else DataLevel
        made = kind(function, wanted, debug)
        made._made_by("kerna.urutu.Urutu", function, backend, debug=debug)
        return functools.update_wrapper(made, function, updated=())

    return decorate


def _context_for(backend: str, values: Sequence[Any]) -> Context:
    context = context_of(*values)
    here = context.device
    if backend in ("", here.backend) or (backend == "cuda" and program.runs_all_cuda(here)):
        return context
    if any(isinstance(each, Array) for each in values) or context is not current_context():
        raise capi.KernaValueError(
            f"this function runs on {backend}, but its arrays are on {here.id}; "
            'move them, or decorate it with @Urutu("gpu").'
        )
    able = filter(program.runs_all_cuda, devices()) if backend == "cuda" else iter(())
    return (next(able, None) or device(backend)).default_context


class DataLevel(Fused):
    def __init__(self, function: FunctionType, backend: str, debug: bool) -> None:
        super().__init__(function, Options(prefers_cuda=backend == "cuda"), function.__name__)
        self._backend = backend

    def _context(self, values: Sequence[Any]) -> Context:
        return _context_for(self._backend, values)


class _Call(NamedTuple):
    program: Program
    launch: Launch
    block: tuple[int, ...]
    grid: tuple[int, ...]
    given: dict[str, Any]
    places: dict[str, int]
    """Where each array, and each hidden copy, is among the launch's arguments."""


class ThreadLevel(Decorated):
    """`function([Tx, Ty, Tz], [Bx, By, Bz], *arguments)` launches it."""

    def __init__(self, function: FunctionType, backend: str, debug: bool) -> None:
        self._function, self._backend = function, backend
        self._options = Options(debug=debug, prefers_cuda=backend == "cuda")
        self._name, self._signature = function.__name__, signature_of(function)
        # The file may be edited before the first call.
        self._lines = source_lines(function)
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return f"<Urutu kernel {self._name}>"

    @functools.cached_property
    def _syntax(self) -> Syntax:
        return Syntax(define_as_written(self._function, self._lines))

    def source(self, *args: Any, **named: Any) -> str:
        """The CUDA C or OpenCL C that a call with these arguments would run."""
        return self._prepare(args, named).program.lowered.source.text

    def __call__(self, *args: Any, **named: Any) -> list[Any]:
        found, launch, block, grid, given, places = self._prepare(args, named)
        syntax, is_written = self._syntax, found.lowered.is_written
        # By the array, since one that is passed twice may be written under its other name.
        results = {id(launch.arguments[places[name]]) for name in syntax.results}
        for copy in [places[name] for name in syntax.unshared if name in places]:
            array = launch.arguments[copy]
            if isinstance(array, Array) and self._needs_copy(launch, copy, is_written):
                launch.arguments[copy] = _copy_like(array)
        launch.hosts = {
            at: host for at, host in launch.hosts.items() if id(launch.arguments[at]) in results
        }
        launch.run(found.function[grid, block], [], found, self._name, self._options.debug)
        return [given[name] for name in syntax.results]

    @staticmethod
    def _needs_copy(launch: Launch, at: int, is_written: Sequence[bool]) -> bool:
        """An argument can stand for its own copy as long as nothing writes to either."""
        return any(
            written and (each is launch.arguments[at] or not {other, at} <= launch.hosts.keys())
            for other, (each, written) in enumerate(zip(launch.arguments, is_written, strict=False))
        )

    def _prepare(self, args: Sequence[Any], named: dict[str, Any]) -> _Call:
        syntax = self._syntax
        sizes, rest = ((), args) if syntax.sets_sizes else (args[:2], args[2:])
        try:
            bound = self._signature.bind(*rest, **named)
            are_lists = len(sizes) == 2 and all(type(each) in (list, tuple) for each in sizes)
            if not (syntax.sets_sizes or are_lists):
                raise TypeError("the sizes come first, as two lists")
        except TypeError as reason:
            leading = [] if syntax.sets_sizes else ["[Tx, Ty, Tz]", "[Bx, By, Bz]"]
            parts = leading + syntax.parameters
            raise capi.KernaTypeError(
                f"call it as {self._name}({', '.join(parts)}): {reason}."
            ) from None
        bound.apply_defaults()
        given = bound.arguments
        if syntax.sets_sizes:
            own = syntax.sizes(given)
            sizes = own[:3], own[3:]
        block, grid = _three(sizes[0], "block"), _three(sizes[1], "grid")

        launch = Launch(_context_for(self._backend, list(given.values())), None)
        passed = {name: given[name] if name in syntax.used else None for name in given}
        passed |= {f"{name} copy": given[source] for name, source in syntax.snapshots}
        types, places = [], {}
        for name, value in passed.items():
            try:
                types.append(launch.add(value))
                if isinstance(types[-1], ArrayType):
                    places[name] = len(launch.arguments) - 1
                if name in syntax.results:
                    _check_result(value, types[-1])
            except (capi.Error, Refusal) as error:
                raise argument_error(error, f"{self._name}: argument {name}") from None
        with self._lock:
            # Sizes are computed at every call, so the body must not go on with older globals.
            key, known = (block, *types), compiled_for(launch.context, self)
            guards, found = known.get(key, (None, None))
            if guards is None or not guards.hold():
                guards = KernelGuards.of([self._function])
                found = self._compile(launch.context, block, types, places)
                cache_put(known, key, (guards, found))
        return _Call(found, launch, block, grid, given, places)

    def _compile(
        self,
        context: Context,
        block: tuple[int, ...],
        types: Sequence[ArgumentType],
        places: dict[str, int],
    ) -> Program:
        syntax, options = self._syntax, program.with_checks(context.device, self._options)
        target = program.target_for(context.device, options)
        translator = UrutuTranslator(syntax.definition, block, target, options)
        kernel = complete(translator, types)
        if kernel.captured:
            reason = "under Urutu, a device array cannot be a global; pass it as an argument."
            raise KernelError(reason, syntax.definition.place)
        declared: dict[str, tree.ArrayParameter] = {}
        for key, at in places.items():
            name = key.removesuffix(" copy")
            if name in syntax.declared:
                parameter = kernel.parameters[at]
                assert isinstance(parameter, tree.ArrayParameter)
                declared[name] = parameter
                parameter.is_constant = syntax.declared[name].space == "constant"
        place_barriers(kernel, translator.fills, [each.pointer for each in declared.values()])
        lowered = lowering.lower(kernel, target, options)
        for name, parameter in declared.items():
            space, place = syntax.declared[name]
            if space == "constant" and lowered.is_written[kernel.parameters.index(parameter)]:
                raise KernelError(cannot_change(name), place)
        program.check_fit(kernel, context.device, target, syntax.definition.place)
        known, source = compiled_for(context, self), lowered.source
        function = cache_put(
            known, source.text, known.get(source.text) or program.load(source, context, options)
        )
        return Program(function, lowered)


def _copy_like(array: Array) -> Array:
    """A copy that has no gaps along the same axis, as the compiled kernel expects."""
    return array.copy("F" if array_type(array).layout == "F" else "C")


def _three(sizes: Sequence[Any], what: str) -> tuple[int, ...]:
    extents = _native.plain_extents(sizes, what)
    least = 1 if what == "block" else 0
    if not 1 <= len(extents) <= 3 or min(extents) < least:
        raise capi.KernaValueError(f"a {what} has one to three positive sizes, not {list(sizes)}.")
    return (*extents, 1, 1)[:3]


def _check_result(value: Any, type: ArgumentType) -> None:
    if not isinstance(type, ArrayType):
        raise Refusal(f"return names it, so it must be an array, not a {type_name(value)}.")
    if isinstance(value, np.ndarray):
        host_arrays.check_destination(value, "this result")
