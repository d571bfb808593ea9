"""NumPy functions of whole arrays, each run as one kernel."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from kerna import _host, capi
from kerna._array import Array
from kerna._compiler import program
from kerna._compiler.captures import Captures
from kerna._compiler.emit import Source
from kerna._compiler.program import Options
from kerna._compiler.whole import kernels
from kerna._compiler.whole.graph import needed
from kerna._compiler.whole.layout import VECTOR_BYTES, Layout
from kerna._compiler.whole.numbers import NUMBERS, Number
from kerna._compiler.whole.plan import MOST_RESULTS, Plan
from kerna._compiler.whole.tracing import Trace, Value, can_vary, trace
from kerna._current import context_of
from kerna._decorated import Decorated
from kerna._errors import type_name

if TYPE_CHECKING:
    from kerna._context import Context
    from kerna._function import Function
    from kerna._stream import Stream, StreamLike

_MOST_TRACES = 32
_MOST_PLANS = 256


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


class _Traced:
    """One course of the function, and what has been compiled for it."""

    def __init__(self, found: Trace, captures: Captures) -> None:
        self.trace, self.captures = found, captures
        self.reduces = any(node.name == "reduce" for node in needed(found.results))
        self.plans: dict[Hashable, Plan] = {}
        self.kernels: dict[tuple[Context, kernels.Sweep], tuple[Function, Source]] = {}


class Fused(Decorated):
    """A function under `kerna.fuse`."""

    def __init__(self, function: Callable[..., Any], options: Options, name: str) -> None:
        self._function, self._options, self._name = function, options, name
        self._traces: dict[Hashable, list[_Traced]] = {}

    def __repr__(self) -> str:
        return f"<fused function {self._name}>"

    def __call__(self, *args: Any, **named: Any) -> Any:
        stream = named.pop("stream") if "stream" in named and self._leaves_stream else None
        for value in (*args, *named.values()):
            if type(value) in (Value, Number):
                return self._function(*args, **named)
        return self._run([*args, *named.values()], None, tuple(named), stream)

    @functools.cached_property
    def _leaves_stream(self) -> bool:
        """Whether `stream=` is for Kerna, since the function has no parameter of that name."""
        try:
            return "stream" not in inspect.signature(self._function).parameters
        except ValueError:
            return True

    def source(self, *args: Any, **named: Any) -> str:
        """The CUDA C or OpenCL C that a call with these arguments would run."""
        values = [*args, *named.values()]
        context = self._context(values)
        traced, slots, layouts = self._prepare(context, values, None, tuple(named))
        texts = []

        def load(sweep: kernels.Sweep) -> Function:
            function, source = self._kernel(traced, context, sweep)
            texts.append(source.text)
            return function

        Plan(traced.trace.results, layouts, len(slots), None, context, load)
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
        queue = None if stream is None else context._stream_or_default(stream)
        traced, slots, layouts = self._prepare(context, values, targets, names, queue)
        results, places = traced.trace.results, None
        if targets is not None and not traced.reduces and _can_write_directly(targets, values):
            places = range(len(slots), len(slots) + len(targets))
            layouts.update(zip(places, map(_layout, targets), strict=True))
            slots += targets
        key = context, places, *layouts.values()
        plan = traced.plans.get(key)
        if plan is None:
            if len(traced.plans) >= _MOST_PLANS:
                traced.plans.clear()
            plan = traced.plans[key] = Plan(
                results,
                layouts,
                len(slots),
                places,
                context,
                lambda sweep: self._kernel(traced, context, sweep)[0],
            )
        arrays = plan.run(slots, queue)
        if targets is not None and places is None:
            for target, array in zip(targets, arrays, strict=True):
                _copy(array, target)
            arrays = list(targets)
        packing: Any = traced.trace.packing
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
    ) -> tuple[_Traced, list[Any], dict[int, Layout]]:
        """Brings `values` to the device, in place, and finds or makes their trace."""
        kinds: list[object] = []
        layouts = {}
        uploads: dict[int, tuple[object, Any]] = {}
        for at, value in enumerate(values):
            if type(value) is not Array and not isinstance(value, NUMBERS):
                if id(value) not in uploads:
                    uploads[id(value)] = value, self._convert(context, value, at, stream)
                value = values[at] = uploads[id(value)][1]
            if isinstance(value, Array):
                layouts[at] = _layout(value)
                kinds.append((value.dtype, len(layouts[at].shape)))
            else:
                kinds.append(type(value) if can_vary(value) else (value,))
        stored_as = None if targets is None else tuple(map(_dtype_of_target, targets))
        key = names, stored_as, *kinds
        known = self._traces.get(key, [])
        for traced in known:
            if not traced.captures.are_unchanged():
                known = [each for each in known if each is not traced]
            elif (slots := traced.trace.program.run(values)) is not None:
                return traced, slots, layouts

        function = _with_names(self._function, names) if names else self._function
        found = trace(function, values, stored_as)
        traced = _Traced(found, Captures(self._function, *filter(callable, values)))
        if len(self._traces) >= _MOST_PLANS:
            self._traces = {}
        self._traces[key] = [traced, *known[: _MOST_TRACES - 1]]
        slots = traced.trace.program.run(values)
        assert slots is not None
        return traced, slots, layouts

    def _convert(self, context: Context, value: Any, position: int, stream: Stream | None) -> Any:
        if isinstance(value, Array) or value is None or isinstance(value, (str, np.dtype)):
            return value
        if callable(value) and not hasattr(value, "shape"):
            return value
        if type(value) is np.ndarray and value.ndim == 0 and isinstance(value[()], NUMBERS):
            return value[()]
        if (array := context._device_source(value, stream)) is not None:
            return array
        if not any(hasattr(value, name) for name in ("__array__", "__dlpack__")):
            hint = " Make it an array, with numpy.asarray()." * isinstance(value, (list, tuple))
            raise capi.KernaTypeError(
                f"{self._name}: argument {position + 1} is a {type_name(value)}, but a fused "
                f"function takes arrays, numbers, None, strings, types and functions.{hint}"
            )
        host = _host.as_source(value)
        return context._upload(host, order="F" if np.isfortran(host) else "C", stream=stream)

    def _kernel(
        self, traced: _Traced, context: Context, sweep: kernels.Sweep
    ) -> tuple[Function, Source]:
        if (context, sweep) not in traced.kernels:
            target = program.target_for(context.device, self._options)
            kernel = kernels.translate(self._name, sweep, target)
            kernels.check_size(kernel, traced.trace.place)
            source = program.lower(kernel, target, self._options).source
            program.check_fit(kernel, context.device, target, traced.trace.place)
            traced.kernels[context, sweep] = program.load(source, context, self._options), source
        return traced.kernels[context, sweep]


def _with_names(function: Callable[..., Any], names: tuple[str, ...]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*values: Any) -> Any:
        count = len(values) - len(names)
        return function(*values[:count], **dict(zip(names, values[count:], strict=True)))

    return call


def _layout(array: Array) -> Layout:
    is_aligned = array._position % VECTOR_BYTES == 0
    return Layout(array.shape, array.strides, array.dtype.itemsize, is_aligned)


def _dtype_of_target(target: Any) -> np.dtype[Any]:
    if not isinstance(target, Array):
        _host.check_destination(target, "out")
    elif target.is_read_only:
        raise capi.KernaValueError("the result cannot go into a read-only array; copy it first.")
    dtype: np.dtype[Any] = target.dtype
    return dtype.newbyteorder("=")


def _span(array: Array) -> tuple[int, int]:
    ends = [
        (extent - 1) * stride for extent, stride in zip(array.shape, array.strides, strict=True)
    ]
    low, high = sum(min(end, 0) for end in ends), sum(max(end, 0) for end in ends)
    return array._position + low, array._position + high + array.itemsize


def _can_write_directly(targets: Sequence[Any], values: Sequence[Any]) -> bool:
    """Whether one sweep does it, in which no thread writes what another reads."""
    if len(targets) > MOST_RESULTS or not all(isinstance(each, Array) for each in targets):
        return False
    arrays = [each for each in (*targets, *values) if isinstance(each, Array)]
    for target in targets:
        if target.shape != targets[0].shape:
            return False
        for other in arrays:
            if other is not target:
                (low, high), (other_low, other_high) = _span(target), _span(other)
                if low < other_high and other_low < high and _share_memory(target, other):
                    return False
    return True


def _share_memory(first: Array, second: Array) -> bool:
    """For arrays whose positions overlap, which in different OpenCL buffers means nothing."""
    one, other = (capi.kerna_array_get_native(each.handle).buffer for each in (first, second))
    return one == other


def _copy(result: Array, target: Any) -> None:
    result = result.broadcast_to(target.shape)
    if isinstance(target, Array):
        target.copy_from(result)
    else:
        result.to_host(target)
