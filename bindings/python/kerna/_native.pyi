from collections.abc import Callable, Sequence
from typing import Any, Literal, Self, SupportsIndex, TypeAlias, final

import numpy as np

from kerna._runtime.array import Array, Memory, Order
from kerna._runtime.context import Context
from kerna._runtime.host_arrays import HostArray
from kerna._runtime.stream import Stream, StreamLike

Extents: TypeAlias = SupportsIndex | Sequence[SupportsIndex]

class Handle:
    _owner: object
    _closed: bool
    def __init__(self, handle: int, owner: object = None) -> None: ...
    @property
    def handle(self) -> int: ...
    def close(self) -> None: ...
    def _check_open(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *error: object) -> None: ...

class Waitable(Handle):
    def synchronize(self, timeout: float | None = None) -> None: ...
    @property
    def done(self) -> bool: ...

class StreamHandle(Waitable): ...
class EventHandle(Waitable): ...

class GraphHandle(Handle):
    def _launch(self, stream: Stream | None) -> None: ...

class ModuleHandle(Handle): ...
class TensorMapHandle(Handle): ...
class CodeHandle(Handle): ...

class TextureHandle(Handle):
    def _fill(self, array: Array, stream: Stream | None) -> None: ...

class ArrayHandle(Waitable):
    def __init__(self, handle: int, context: Context, dtype: np.dtype[Any]) -> None: ...
    @property
    def context(self) -> Context: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def order(self) -> Order: ...
    @property
    def is_contiguous(self) -> bool: ...
    @property
    def is_read_only(self) -> bool: ...
    @property
    def memory(self) -> Memory: ...
    @property
    def _position(self) -> int: ...
    @property
    def _space(self) -> int: ...
    def _slice(self, axis: int, start: int, count: int, step: int) -> Array: ...
    def _select(self, axis: int, position: int) -> Array: ...
    def _copy(self, source: Array, stream: Stream | None) -> None: ...
    def _read_new(self, stream: Stream | None) -> HostArray: ...
    def _read(self, host: HostArray, stream: Stream | None) -> None: ...
    def _write(self, host: HostArray, stream: Stream | None) -> None: ...
    def _fill(self, value: object, stream: Stream | None) -> bool: ...

class ContextHandle(Waitable):
    _cuda_ordinal: int
    _legacy: Stream | None
    def empty(
        self,
        shape: Extents,
        dtype: Any = "float64",
        *,
        order: Order = "C",
        memory: Memory = "device",
    ) -> Array: ...
    def zeros(
        self,
        shape: Extents,
        dtype: Any = "float64",
        *,
        order: Order = "C",
        memory: Memory = "device",
    ) -> Array: ...
    def _wrap(
        self,
        address: int,
        shape: Extents,
        dtype: Any,
        strides: Extents | None,
        read_only: bool,
        home: Stream | None,
        owner: object,
        pins: bool = False,
    ) -> Array: ...

@final
class Argument:
    def __init__(
        self, kind: int, bits: int = 0, payload: object = None, dtype: int = 0
    ) -> None: ...

@final
class Launcher:
    def __call__(self, *arguments: object) -> None: ...

class FunctionHandle(Handle):
    def __init__(self, handle: int, context: Context) -> None: ...
    @property
    def context(self) -> Context: ...
    def __getitem__(
        self,
        key: tuple[Extents, Extents]
        | tuple[Extents, Extents, StreamLike | int]
        | tuple[Extents, Extents, StreamLike | int, int],
    ) -> Launcher: ...
    def for_threads(
        self,
        threads: Extents,
        block: Extents | None = None,
        *,
        stream: StreamLike = None,
        shared_bytes: int = 0,
        may_overshoot: bool = False,
        cluster: Extents | None = None,
        cooperative: bool = False,
        dependent: bool = False,
        carveout: int | None = None,
        offset: Extents | None = None,
    ) -> Launcher: ...
    def for_blocks(
        self,
        grid: Extents,
        block: Extents,
        *,
        stream: StreamLike = None,
        shared_bytes: int = 0,
        cluster: Extents | None = None,
        cooperative: bool = False,
        dependent: bool = False,
        carveout: int | None = None,
        offset: Extents | None = None,
    ) -> Launcher: ...
    def max_cooperative_blocks(
        self, block: Extents, *, shared_bytes: int = 0, cluster: Extents | None = None
    ) -> int: ...

class KernelHandle:
    def __getitem__(
        self,
        key: tuple[Extents, Extents]
        | tuple[Extents, Extents, StreamLike | int]
        | tuple[Extents, Extents, StreamLike | int, int],
    ) -> Launcher: ...
    def _for_threads(
        self, threads: int, block: int, stream: StreamLike | int, shared_bytes: int
    ) -> Launcher: ...
    def _remember(
        self, values: list[Any], context: Context, function: FunctionHandle, takes_shared_size: bool
    ) -> None: ...

@final
class Operation(Handle):
    def __init__(
        self, handle: int, context: Context, dtypes: tuple[np.dtype[Any], ...]
    ) -> None: ...
    @property
    def context(self) -> Context: ...
    @property
    def dtypes(self) -> tuple[np.dtype[Any], ...]: ...
    def run(
        self,
        values: list[Any],
        stream: Stream | None = None,
        axes: int = 0,
        keeps_axes: bool = False,
        shape: Extents = (),
    ) -> None: ...
    def source(
        self, values: list[Any], axes: int = 0, keeps_axes: bool = False, shape: Extents = ()
    ) -> str: ...

@final
class Step:
    def __init__(
        self, operation: Operation, places: Sequence[int], axes: int, keeps_axes: bool
    ) -> None: ...

@final
class Plan:
    def __init__(
        self, steps: list[Step], results: list[int], new_slots: int, is_general: bool
    ) -> None: ...
    @property
    def is_general(self) -> bool: ...
    def run(self, slots: list[Any], stream: Stream | None) -> list[Array]: ...

@final
class Replay:
    def __init__(
        self,
        checks: list[tuple[Callable[[], object], object]],
        steps: list[Any],
        numbers: list[Any],
        computed: list[tuple[int, int]],
        fingerprint: Callable[[Any], object],
    ) -> None: ...
    def add_numbers(self, slots: list[Any]) -> bool: ...

class FusedHandle:
    def __call__(self, /, *args: Any, **named: Any) -> Any: ...
    def _remember(
        self,
        values: list[Any],
        out: Array | None,
        replay: Replay,
        plan: Plan,
        scalars: tuple[int, ...],
        pack: Callable[[list[Array]], object] | None,
    ) -> None: ...
    def _take_shortcut(
        self, values: list[Any], out: Array | None, stream: Stream | None
    ) -> Any: ...

@final
class Tensor:
    is_copy: bool
    def __init__(self, capsule: object) -> None: ...
    @property
    def device(self) -> tuple[int, int]: ...
    def wrap(self, context: Context, home: Stream | None) -> Array: ...

def array_of(handle: int, context: Context, dtype: np.dtype[Any]) -> Array: ...
def array_key(array: Array) -> tuple[np.dtype[Any], int, Literal["C", "F", "A"]]: ...
def shared_size_arguments(shared_bytes: int) -> list[Argument]: ...
def fft(
    source: Array,
    out: Array,
    axes: tuple[int, ...],
    lengths: tuple[int, ...],
    direction: int,
    scale: float,
    stream: StreamHandle | None,
) -> None: ...
def matmul(a: Array, b: Array, out: Array, conjugate: int, stream: StreamHandle | None) -> None: ...
def random(
    out: Array,
    distribution: int,
    a: float,
    b: float,
    seed: int,
    draw: int,
    stream: StreamHandle | None,
) -> None: ...
def allocate(
    context: Context,
    shape: Extents,
    dtype: Any,
    order: str = "C",
    memory: str = "device",
    zeroed: bool = False,
) -> Array: ...
def call_on_stream(
    stream: Stream, function: object, arguments: tuple[object, ...], arrays: list[ArrayHandle]
) -> None: ...
def stop_callbacks() -> None: ...
def find_default_device() -> int: ...
def set_operators(functions: dict[str, FusedHandle]) -> None: ...
def set_array_type(subclass: type[ArrayHandle]) -> None: ...
def plain_extents(extents: object, what: str) -> tuple[int, ...]: ...
def order_code(order: object) -> int: ...
def read_size(value: object, what: str) -> int: ...
def needs_converting(value: object) -> bool: ...
def count_recordings(change: int) -> None: ...
def borrow(context: Context, value: object) -> Array | None: ...
def check_resolved(value: object) -> None: ...
def from_interface(context: Context, value: object, interface: object, lasts: bool) -> Array: ...
def lend(array: Array, stream: Stream | None) -> object: ...
def export_dlpack(
    array: Array,
    stream: Stream | None,
    device: tuple[int, int],
    data: int,
    offset: int,
    versioned: bool,
    copied: bool,
) -> object: ...
def on_stream(launcher: Launcher, stream: Stream) -> Launcher: ...
