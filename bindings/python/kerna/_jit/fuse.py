"""NumPy functions of whole arrays, each run as one kernel."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from kerna import _native, capi
from kerna._compiler.fusion import text
from kerna._compiler.fusion.graph import Shape, result_shape, shape_error
from kerna._compiler.fusion.sweeps import Sweep, schedule
from kerna._compiler.options import Options
from kerna._jit import program
from kerna._jit.decorated import Decorated
from kerna._jit.tracer.calls import MOST_KEPT, CallForm, Calls, Found, Graph
from kerna._jit.tracer.guards import Inlined
from kerna._jit.tracer.numbers import NUMBERS, PLAIN_NUMBERS
from kerna._jit.tracer.tracing import definition
from kerna._jit.tracer.values import tracing
from kerna._runtime import host_arrays, interop, transfer
from kerna._runtime.array import Array
from kerna._runtime.context import compiled_for
from kerna._runtime.current import context_of
from kerna._runtime.ops.operation import axis_bits
from kerna._runtime.stream import expression_stream
from kerna._support.errors import type_name

if TYPE_CHECKING:
    from kerna._runtime.context import Context
    from kerna._runtime.stream import Stream, StreamLike

_KNOWN_BY_VALUE = (bool, str, type(None))
_PLAIN = PLAIN_NUMBERS | {Array, bool, type(None)}
"""The arguments that a shortcut can take; see `native/fused.pxi`."""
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


class Fused(_native.FusedHandle, Decorated, Inlined):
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

    def _call(self, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        """A call that has no shortcut."""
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
        (graph, slots, *_), shapes = self._prepare(context, values, None, tuple(named))
        found, texts = schedule(graph.results, shapes, len(slots), None), []
        slots += [None] * found.new_slots
        for sweep, places in found.sweeps:
            operation, given = self._operation(graph, context, sweep), [slots[at] for at in places]
            texts.append(operation.source(given, *_axes_of(sweep)))
            for node, at in zip(sweep.totals[::-1], places[::-1], strict=False):
                slots[at] = _native.allocate(context, found.shapes[node], node.type.dtype)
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
        out = targets[0] if targets and len(targets) == 1 and type(targets[0]) is Array else None
        is_plain = not names and (targets is None or out is not None)
        if is_plain and (result := self._take_shortcut(values.copy(), out, queue)) is not None:
            return result
        is_plain = is_plain and not self._other_reading and _PLAIN.issuperset(map(type, values))

        found, shapes = self._prepare(context, values, targets, names, queue)
        graph, slots, packing, replay = found
        if out is not None and graph.is_elementwise:
            shapes[len(slots)] = out.shape
            plan = self._plan(graph, context, shapes, len(slots) + 1, len(slots))
            slots.append(out)
            targets = None
        else:
            plan = self._plan(graph, context, shapes, len(slots), None)
        arrays, pack = plan.run(slots, queue), packing and _packer(packing)
        if targets is not None:
            for target, array in zip(targets, arrays, strict=True):
                if not graph.is_elementwise and array.shape != target.shape:
                    raise shape_error(array.shape, target.shape)
                _copy(array, target, queue)
            return pack(list(targets)) if pack else targets[0]
        if is_plain and replay is not None and plan.is_general:
            self._remember(values, out, replay, plan, graph.scalars, pack)
        for at in graph.scalars if out is None else ():
            arrays[at]._become_scalar()
        return pack(arrays) if pack else arrays[0]

    def _context(self, values: Sequence[Any]) -> Context:
        return context_of(*values)

    def _prepare(
        self,
        context: Context,
        values: list[Any],
        targets: Sequence[Any] | None,
        names: tuple[str, ...],
        stream: Stream | None = None,
    ) -> tuple[Found, dict[int, Shape]]:
        """Brings `values` to the device, in place, and finds their graph."""
        kinds: list[object] = []
        shapes = {}
        given = values.copy()
        uploads: dict[int, Any] = {}
        for at, value in enumerate(given):
            if (kind := type(value)) is not Array and kind not in PLAIN_NUMBERS:
                if id(value) not in uploads:
                    uploads[id(value)] = self._convert(context, value, at, stream)
                value = values[at] = uploads[id(value)]
                kind = Array if isinstance(value, Array) else type(value)
            if kind is Array:
                shape = shapes[at] = value.shape
                kinds.append((value.dtype, len(shape) or ("scalar" if value._is_scalar else 0)))
            elif kind in PLAIN_NUMBERS:
                kinds.append(kind)
            else:
                kinds.append((value,) if kind in _KNOWN_BY_VALUE else id(value))
        stored_as = None if targets is None else tuple(map(_dtype_of_target, targets))
        key = names, stored_as, *kinds
        found = self._calls.skip_trace(key, values)
        return found or self._calls.trace(key, values, given, CallForm(names, stored_as)), shapes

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

    def _plan(
        self,
        graph: Graph,
        context: Context,
        shapes: dict[int, Shape],
        slot_count: int,
        target: int | None,
    ) -> _native.Plan:
        loaded, key = compiled_for(context, graph), (target, *shapes.values())
        plan: _native.Plan | None = loaded.get(key)
        if plan is None:
            found = schedule(graph.results, shapes, slot_count, target)
            steps = [
                _native.Step(self._operation(graph, context, sweep), places, *_axes_of(sweep))
                for sweep, places in found.sweeps
            ]
            plan = _native.Plan(steps, found.results, found.new_slots, found.is_general)
            _keep_plan(loaded, key, plan)
        return plan

    def _operation(self, graph: Graph, context: Context, sweep: Sweep) -> _native.Operation:
        loaded = compiled_for(context, graph)
        found: _native.Operation | None = loaded.get(sweep)
        if found is None:
            name, options, place = self._name, self._options, definition(self._function)
            written = text.write(name, sweep, program.target_for(context.device, options))
            found = loaded[sweep] = program.prepare(name, written, context, options, place)
        return found


def _axes_of(sweep: Sweep) -> tuple[int, bool]:
    if not sweep.totals:
        return 0, False
    reduction = sweep.totals[0].detail
    return axis_bits(reduction.axes), reduction.keeps_axes


def _packer(kind: type) -> Callable[[list[Any]], Any]:
    return (lambda arrays: kind(*arrays)) if hasattr(kind, "_fields") else kind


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


def _keep_plan(loaded: dict[Hashable, Any], key: Hashable, plan: _native.Plan) -> None:
    """There is a plan for each shape, so they are dropped now and then. Operations stay."""
    if len(loaded) >= MOST_KEPT:
        for each in list(loaded):
            if not isinstance(each, Sweep):
                loaded.pop(each, None)
    loaded[key] = plan


def _dtype_of_target(target: Any) -> np.dtype[Any]:
    if not isinstance(target, Array):
        host_arrays.check_destination(target, "out")
    elif target.is_read_only:
        raise capi.KernaValueError("the result cannot go into a read-only array; copy it first.")
    dtype: np.dtype[Any] = target.dtype
    return dtype.newbyteorder("=")


def _copy(result: Array, target: Any, stream: Stream | None) -> None:
    result = result.broadcast_to(result_shape("fill", [result.shape, target.shape]))
    if isinstance(target, Array):
        target.copy_from(result, stream=stream)
    else:
        result.to_host(target, stream=stream)
