"""`compile_ptx`: a Python function as PTX, with no device."""

from __future__ import annotations

from typing import Any

from kerna import capi, types
from kerna._compiler import signatures
from kerna._compiler.errors import KernelError
from kerna._compiler.scalar import OperationText
from kerna._compiler.targets import CUDA
from kerna._compiler.types import Scalar
from kerna._jit import program
from kerna._support.errors import choose
from kerna.cuda._inspect import Overload, current_capability, ptx_of
from kerna.cuda._jit import Kernel, jit, python_function
from kerna.cuda._scalar import translate_scalar

_OLDEST = (7, 5)


def compile_ptx(
    pyfunc: Any,
    sig: Any,
    debug: bool | None = None,
    lineinfo: bool = False,
    device: bool = False,
    fastmath: bool = False,
    cc: tuple[int, ...] | None = None,
    opt: bool | None = None,
    abi: str = "numba",
    abi_info: dict[str, str] | None = None,
    **options: Any,
) -> tuple[str, Any]:
    """The PTX of a kernel, or of a device function of numbers, and the type that it returns.

    With the `abi` "c", a device function returns its result. With "numba", it stores that through
    its first parameter, and returns 0. Its name is `abi_info["abi_name"]`, or else its own.
    """
    function, signature = python_function(pyfunc, "compile_ptx"), signatures.read_signature(sig)
    decorator = jit(sig, device, debug=debug, lineinfo=lineinfo, fastmath=fastmath, **options)
    kernel: Kernel = decorator(function)
    if not device:
        return Overload(kernel, signature.args).inspect_asm(cc or _OLDEST), types.void
    name = (abi_info or {}).get("abi_name", function.__name__)
    if not (name.isidentifier() and name.isascii()):
        raise capi.KernaValueError(f"{name!r} is no name for C; give another as the abi_name.")
    text, result = _device_function(kernel, signature, name, abi)
    flags = [*program.nvrtc_options(kernel._options), "-rdc=true"]
    return ptx_of(text, flags, cc or _OLDEST), signatures.public_type(result)


def compile_ptx_for_current_device(pyfunc: Any, sig: Any, **options: Any) -> tuple[str, Any]:
    return compile_ptx(pyfunc, sig, cc=current_capability(), **options)


def _device_function(
    kernel: Kernel, signature: signatures.Signature, name: str, abi: str
) -> tuple[str, Scalar]:
    operands = [each for each in signature.args if isinstance(each, Scalar)]
    if len(operands) < len(signature.args):
        raise capi.UnsupportedError(f"a device function's PTX takes numbers, not {signature}.")
    text, place = OperationText(CUDA), kernel._definition.place
    function = translate_scalar(kernel, operands, None, CUDA, kernel._options)
    result = function.results[0].type
    call = text.call(function, *(_read(text, each, f"a{n}") for n, each in enumerate(operands)))
    if function.report is not None:
        raise KernelError("a device function's PTX has no way to raise an exception.", place)
    value = text.expressions.to_bits(call, result) if result.is_half else call
    given = [f"{_c_type(text, each)} a{n}" for n, each in enumerate(operands)]
    type = _c_type(text, result)
    forms = {
        "c": f"{type} {name}({', '.join(given)}) {{ return {value}; }}",
        "numba": f"int {name}({', '.join([f'{type}* r', *given])}) {{ *r = {value}; return 0; }}",
    }
    definition = f'extern "C" __device__ {choose("abi", abi, forms)}\n'
    return "\n".join([CUDA.prelude, text.preamble, definition]), result


def _c_type(text: OperationText, type: Scalar) -> str:
    return "ushort" if type.is_half else text.expressions.c_type(type)


def _read(text: OperationText, type: Scalar, name: str) -> str:
    return text.expressions.from_bits(name, type) if type.is_half else name
