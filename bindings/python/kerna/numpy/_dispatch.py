"""Sends a call of a NumPy function to its device form, or else through the host."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from types import ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from kerna._compiler.errors import KernelError
from kerna._jit.tracer.values import Value, tracing
from kerna._runtime.array import Array
from kerna.numpy._host import through_host
from kerna.numpy._operands import HostOnly

_Form = TypeVar("_Form", bound=Callable[..., Any])

_FORMS: dict[Callable[..., Any], Callable[..., Any]] = {}
# NumPy's default for keywords such as `initial`, which other libraries pass on.
NO_VALUE = inspect.signature(np.sum).parameters["initial"].default


def device_form(*functions: Callable[..., Any]) -> Callable[[_Form], _Form]:
    """Makes this what runs for these functions of NumPy.

    A form names just the parameters that it honours. A call with any other, like one for which it
    raises `HostOnly`, goes through the host. So it must raise that before it changes anything.
    """
    original = functions[0]

    def decorate(form: _Form) -> _Form:
        @functools.wraps(form)
        def call(*args: Any, **options: Any) -> Any:
            if tracing.get() is not None:
                return original(*args, **options)  # A fused function knows NumPy's.
            try:
                return form(*args, **options)
            except HostOnly as case:
                reason = str(case)
            except KernelError as refusal:
                reason = refusal.reason.rstrip(".")
            except TypeError:
                if not (reason := _misfit(form, original, args, options)):
                    raise
            return through_host(original, args, options, reason)

        call.__doc__ = form.__doc__ or f"NumPy's `{original.__name__}`, on the device."
        call.__module__ = form.__module__.partition("._")[0]  # A pickle holds that name.
        _FORMS.update(dict.fromkeys(functions, call))
        return cast(_Form, call)

    return decorate


def _misfit(form: Any, original: Any, args: Sequence[Any], options: Mapping[str, Any]) -> str:
    """What `form` lacks, of arguments that NumPy's function takes."""
    if _takes(form, args, options) or not _takes(original, args, options):
        return ""
    unknown = [f"{name}=" for name in options if name not in inspect.signature(form).parameters]
    return f"with {', '.join(unknown) or 'these arguments'}"


def _takes(function: Any, args: Sequence[Any], options: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **options)
    except TypeError:
        return False
    except ValueError:
        pass  # Before NumPy 2.4, its functions in C have no signatures.
    return True


def array_function(
    array: Array,
    function: Callable[..., Any],
    kinds: Collection[type],
    args: Sequence[Any],
    options: Mapping[str, Any],
) -> Any:
    """`array` is the first device array among the arguments, or else the value of `like=`."""
    if not all(hasattr(kind, "__dlpack__") and not issubclass(kind, Value) for kind in kinds):
        return NotImplemented
    if tracing.get() is not None:
        return untraced(array_function, array, function, kinds, args, options)
    options = {name: value for name, value in options.items() if value is not NO_VALUE}
    for kind in kinds:
        if issubclass(kind, np.ndarray) and kind not in (np.ndarray, np.memmap):
            return through_host(function, args, options, f"with a {kind.__name__}")
    form = form_of(function)
    # Functions that take `like=` have no dispatcher in front of them.
    if hasattr(function, "__wrapped__"):
        return form(*args, **options)
    with array.context.selected():
        return form(*args, **options)


def untraced(function: Callable[..., Any], *args: Any) -> Any:
    """A function that is being traced may also compute on arrays that are not its arguments."""
    token = tracing.set(None)
    try:
        return function(*args)
    finally:
        tracing.reset(token)


def form_of(function: Callable[..., Any]) -> Callable[..., Any]:
    """The device form of a NumPy function, or else one that goes through the host."""
    if (form := _FORMS.get(function)) is not None:
        return form
    return functools.update_wrapper(functools.partial(_on_host, function), function, updated=())


def _on_host(function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    if tracing.get() is not None:
        return function(*args, **options)
    return through_host(function, args, options)


def borrowed(module: ModuleType, name: str) -> Any:
    """A function of NumPy's module, for the one of Kerna's that has none by that name."""
    found = getattr(module, name) if name in module.__all__ and name[0] != "_" else None
    if not callable(found) or isinstance(found, type):
        raise AttributeError(f"module 'kerna.{module.__name__}' has no attribute {name!r}")
    return form_of(found)
