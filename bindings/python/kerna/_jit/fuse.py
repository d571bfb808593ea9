"""NumPy functions of whole arrays, each run as one kernel."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from kerna import capi
from kerna._compiler import lowering
from kerna._compiler.emit import Source
from kerna._compiler.fusion import kernels
from kerna._compiler.fusion.graph import result_shape, shape_error
from kerna._compiler.fusion.layout import VECTOR_BYTES, Layout
from kerna._compiler.options import Options
from kerna._jit import program
from kerna._jit.decorated import Decorated
from kerna._jit.plan import MOST_RESULTS, Plan
from kerna._jit.tracer.calls import MOST_KEPT, CallForm, Calls, Found, Graph
from kerna._jit.tracer.guards import Inlined
from kerna._jit.tracer.numbers import NUMBERS, PLAIN_NUMBERS
from kerna._jit.tracer.tracing import definition
from kerna._jit.tracer.values import tracing
from kerna._runtime import host_arrays, interop, transfer
from kerna._runtime.array import Array
from kerna._runtime.context import compiled_for
from kerna._runtime.current import context_of
from kerna._runtime.stream import expression_stream
from kerna._support.errors import type_name

if TYPE_CHECKING:
    from kerna._runtime.context import Context
    from kerna._runtime.function import Function
    from kerna._runtime.stream import Stream, StreamLike

_KNOWN_BY_VALUE = (bool, str, type(None))
_SHARED_BY = ("__dlpack__", "__cuda_array_interface__")
_ARITHMETIC = ("__array_ufunc__", "__array_function__", "__add__", "__mul__", "__pow__", "sum")


@overload
def fuse(function: Callable[..., Any], /) -> Fused: ...
@overload
def fuse(*, fma: bool = ..., fastmath: bool = ...) -> Callable[[Callable[..., Any]], Fused]: ...
def fuse(
    function: Callable[..., Any] | None = None, /, *, fma: bool = True, fastmath: bool = False
) -> Any:
    """Makes a function of NumPy arrays and numbers run on a device, as one kernel.

    It then takes host and device arrays, and returns device arrays without waiting. A call's
    `stream=` says where its work goes.
    With `fma=False`, a multiplication and an addition never round as one.
    """
    if function is None:
        return functools.partial(fuse, fma=fma, fastmath=fastmath)
    if not callable(function):
        raise capi.KernaTypeError(f"fuse takes a function, not a {type_name(function)}.")
    fused = Fused(function, Options(fastmath, fma), getattr(function, "__name__", "fused"))
    fused._made_by("kerna.fuse", function, fma=fma, fastmath=fastmath)
    return functools.update_wrapper(fused, function, updated=())


class Fused(Decorated, Inlined):
    """A function under `kerna.fuse`."""

    _other_reading: Callable[[Iterable[object]], Fused | None] | None = None
    """For one that came from a pickle; see `_pickle/copies.py`."""

    def __init__(self, function: Callable[..., Any], options: Options, name: str) -> None:
        self._function, self._options, self._name = function, options, name
        self._calls = Calls(function, self._is_own)

    def __repr__(self) -> str:
        return f"<fused function {self._name}>"

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None or not self._is_method else MethodType(self, instance)

    def __call__(self, /, *args: Any, **named: Any) -> Any:
        if self._other_reading and (other := self._other_reading((*args, *named.values()))):
            return other(*args, **named)
        stream = named.pop("stream") if "stream" in named and self._leaves_stream else None
        if tracing.get() is not None:
            return self._function(*args, **named)
        return self._run([*args, *named.values()], None, tuple(named), stream)

    @functools.cached_property
    def _parameters(self) -> list[str]:
        try:
            return list(signature_of(self._function).parameters)
        except ValueError:
            return []

    @functools.cached_property
    def _leaves_stream(self) -> bool:
        """Whether `stream=` is for Kerna, since the function has no parameter of that name."""
        return "stream" not in self._parameters

    @functools.cached_property
    def _is_method(self) -> bool:
        """A function that a class only keeps, as in `blend = kerna.fuse(blend)`, is not one."""
        if not isinstance(self._function, FunctionType):
            return False
        *_, scope, name = ["<locals>", *self._function.__qualname__.split(".")]
        return self._parameters[:1] == ["self"] or (scope != "<locals>" and name != "<lambda>")

    def source(self, /, *args: Any, **named: Any) -> str:
        """The CUDA C or OpenCL C that a call with these arguments would run."""
        values = [*args, *named.values()]
        if self._other_reading and (other := self._other_reading(values)):
            return other.source(*args, **named)
        context = self._context(values)
        (graph, slots, _), layouts = self._prepare(context, values, None, tuple(named))
        texts = []

        def load(sweep: kernels.Sweep) -> Function:
            function, source = self._kernel(graph, context, sweep)
            texts.append(source.text)
            return function

        Plan(graph.results, layouts, len(slots), None, context, load)
        return "\n".join(dict.fromkeys(texts))

    def _run(
        self,
        values: list[Any],
        targets: Sequence[Any] | None = None,
        names: tuple[str, ...] = (),
        stream: StreamLike = None,
    ) -> Any:
        """The last of `values` go by `names`. `targets` are existing arrays for the results."""
        context = self._context([*values, *targets] if targets else values)
        queue = expression_stream(context, stream)
        (graph, slots, packing), layouts = self._prepare(context, values, targets, names, queue)
        places = None
        if targets is not None and not graph.reduces and _can_write_directly(targets, values):
            places = range(len(slots), len(slots) + len(targets))
            layouts.update(zip(places, map(_layout, targets), strict=True))
            slots += targets
        key = places, *layouts.values()
        loaded = compiled_for(context, graph)
        if (plan := loaded.get(key)) is None:
            plan = Plan(
                graph.results,
                layouts,
                len(slots),
                places,
                context,
                lambda sweep: self._kernel(graph, context, sweep)[0],
            )
            _keep_plan(loaded, key, plan)
        arrays = plan.run(slots, queue)
        if targets is None:
            for at in graph.scalars:
                arrays[at]._become_scalar()
        elif places is None:
            for target, array in zip(targets, arrays, strict=True):
                if graph.reduces and array.shape != target.shape:
                    raise shape_error(array.shape, target.shape)
                _copy(array, target, queue)
            arrays = list(targets)
        if packing is None:
            return arrays[0]
        return packing(*arrays) if hasattr(packing, "_fields") else packing(arrays)

    def _context(self, values: Sequence[Any]) -> Context:
        return context_of(*values)

    def _prepare(
        self,
        context: Context,
        values: list[Any],
        targets: Sequence[Any] | None,
        names: tuple[str, ...],
        stream: Stream | None = None,
    ) -> tuple[Found, dict[int, Layout]]:
        """Brings `values` to the device, in place, and finds their graph."""
        kinds: list[object] = []
        layouts = {}
        given = values.copy()
        uploads: dict[int, Any] = {}
        for at, value in enumerate(given):
            if (kind := type(value)) is not Array and kind not in PLAIN_NUMBERS:
                if id(value) not in uploads:
                    uploads[id(value)] = self._convert(context, value, at, stream)
                value = values[at] = uploads[id(value)]
                kind = Array if isinstance(value, Array) else type(value)
            if kind is Array:
                layout = layouts[at] = _layout(value)
                kinds.append((value.dtype, len(layout[0]) or ("scalar" if value._is_scalar else 0)))
            elif kind in PLAIN_NUMBERS:
                kinds.append(kind)
            else:
                kinds.append((value,) if kind in _KNOWN_BY_VALUE else id(value))
        stored_as = None if targets is None else tuple(map(_dtype_of_target, targets))
        key = names, stored_as, *kinds
        found = self._calls.skip_trace(key, values)
        return found or self._calls.trace(key, values, given, CallForm(names, stored_as)), layouts

    def _convert(self, context: Context, value: Any, position: int, stream: Stream | None) -> Any:
        if isinstance(value, list):
            raise capi.KernaTypeError(
                f"{self._name}: argument {position + 1} is a {type_name(value)}. Make it an array, "
                "with numpy.asarray(), or else a tuple."
            )
        if isinstance(value, (Array, type, str, np.generic, *NUMBERS)) or not is_array_like(value):
            return value
        if _has_own_arithmetic(value):
            raise capi.KernaTypeError(
                f"{self._name}: argument {position + 1} is a {type_name(value)}, whose arithmetic "
                "is not that of a plain array. Make it one, with numpy.asarray()."
            )
        if type(value) is np.ndarray and value.ndim == 0 and isinstance(value[()], NUMBERS):
            return value
        if (array := interop.device_source(context, value, stream)) is not None:
            return array
        host = host_arrays.as_source(value)
        return transfer.upload(
            context, host, order="F" if np.isfortran(host) else "C", stream=stream
        )

    def _kernel(
        self, graph: Graph, context: Context, sweep: kernels.Sweep
    ) -> tuple[Function, Source]:
        loaded = compiled_for(context, graph)
        found: tuple[Function, Source] | None = loaded.get(sweep)
        if found is None:
            target, place = (
                program.target_for(context.device, self._options),
                definition(self._function),
            )
            kernel = kernels.translate(self._name, sweep, target)
            kernels.check_size(kernel, place)
            source = lowering.lower(kernel, target, self._options).source
            program.check_fit(kernel, context.device, target, place)
            found = loaded[sweep] = program.load(source, context, self._options), source
        return found


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        # An annotation may name what is imported only for type checkers.
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def is_array_like(value: object) -> bool:
    return _declares(value, ("__array__", *_SHARED_BY))


def _declares(value: object, names: Iterable[str]) -> bool:
    """Unlike hasattr, this asks no `__getattr__`, which in settings may answer to any name."""
    kind = type(value)
    own = vars(value) if kind.__dictoffset__ else ()
    return any(name in own or hasattr(kind, name) for name in names)


def _has_own_arithmetic(value: object) -> bool:
    """As with masks, units or labels, which the elements alone would lose."""
    kind = type(value)
    if issubclass(kind, np.ndarray):
        return kind is not np.ndarray and any(
            getattr(kind, name) is not getattr(np.ndarray, name) for name in _ARITHMETIC
        )
    return not _declares(value, _SHARED_BY) and _declares(value, _ARITHMETIC)


def _keep_plan(loaded: dict[Hashable, Any], key: Hashable, plan: Plan) -> None:
    """There is a plan for each shape, so they are dropped now and then. Their few kernels stay."""
    if len(loaded) >= MOST_KEPT:
        for each in list(loaded):
            if not isinstance(each, kernels.Sweep):
                loaded.pop(each, None)
    loaded[key] = plan


def _layout(array: Array) -> Layout:
    is_aligned = array._position % VECTOR_BYTES == 0
    # Calling the class would take twice as long, for each array of each call.
    return tuple.__new__(Layout, (array.shape, array.strides, array.dtype.itemsize, is_aligned))


def _dtype_of_target(target: Any) -> np.dtype[Any]:
    if not isinstance(target, Array):
        host_arrays.check_destination(target, "out")
    elif target.is_read_only:
        raise capi.KernaValueError("the result cannot go into a read-only array; copy it first.")
    dtype: np.dtype[Any] = target.dtype
    return dtype.newbyteorder("=")


def _can_write_directly(targets: Sequence[Any], values: Sequence[Any]) -> bool:
    """Whether one sweep does it, in which no thread writes what another reads."""
    if len(targets) > MOST_RESULTS or not all(isinstance(each, Array) for each in targets):
        return False
    arrays = [each for each in (*targets, *values) if isinstance(each, Array)]
    return all(target.shape == targets[0].shape for target in targets) and not any(
        other is not target and target._may_overlap(other) for target in targets for other in arrays
    )


def _copy(result: Array, target: Any, stream: Stream | None) -> None:
    result = result.broadcast_to(result_shape("fill", [result.shape, target.shape]))
    if isinstance(target, Array):
        target.copy_from(result, stream=stream)
    else:
        result.to_host(target, stream=stream)
