"""What a device needs of the compiler, and the compiler's C loaded on it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from kerna import _native, capi
from kerna._compiler import tree
from kerna._compiler.emit import Source
from kerna._compiler.errors import KernelError, Place
from kerna._compiler.lowering import Lowered
from kerna._compiler.options import Options
from kerna._compiler.scalar import OperationText
from kerna._compiler.targets import CUDA, TARGETS, Target, needs_fence
from kerna._compiler.types import FLOAT64, Scalar
from kerna._jit import exceptions
from kerna._runtime.constructors import make
from kerna._runtime.modules.module import LANGUAGES, Module, ModuleOptions, module_options
from kerna._runtime.ops import operation

if TYPE_CHECKING:
    from kerna._runtime.context import Context
    from kerna._runtime.device import Device
    from kerna._runtime.modules.function import Function

_CL_DEVICE_SINGLE_FP_CONFIG = 0x101B
_CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 1 << 7
_CUDA_STATIC_SHARED_BYTES = 48 << 10
_CUDA_CONSTANT_BYTES = 64 << 10
_MOST_LOCAL_BYTES = {"cuda": 500 << 10, "opencl": 64 << 10}

_Tree = TypeVar("_Tree")


class Program(NamedTuple):
    function: Function
    lowered: Lowered


def runs_all_cuda(device: Device) -> bool:
    """An OpenCL GPU takes CUDA C too, but not barriers or warps."""
    is_translated = device.is_cpu and device.shares_host_memory and "cuda" in device.languages
    return device.backend == "cuda" or is_translated


def with_checks(device: Device, options: Options) -> Options:
    """For a kernel. Only CUDA C can be checked for races, and a report needs its lines."""
    can_find_races = device.is_cpu and runs_all_cuda(device)
    if options.check is False and can_find_races and os.environ.get("KERNA_CHECK") == "all":
        options = options._replace(check="all")
    return options._replace(prefers_cuda=True, lineinfo=True) if options.check == "all" else options


def target_for(device: Device, options: Options) -> Target:
    target = CUDA if options.prefers_cuda and runs_all_cuda(device) else TARGETS[device.backend]
    return target._replace(is_cpu=device.is_cpu, has_float64=device.has_float64)


def for_device(
    device: Device, options: Options, translate: Callable[[Target], _Tree]
) -> tuple[_Tree, Target]:
    """What OpenCL C cannot express, a CPU takes as CUDA C."""
    target = target_for(device, options)
    try:
        return translate(target), target
    except KernelError as error:
        if not (error.needs_cuda and runs_all_cuda(device)):
            raise
    target = target_for(device, options._replace(prefers_cuda=True))
    return translate(target), target


def with_stack(device: Device, target: Target) -> Target:
    """For a recursive kernel. CUDA's own default holds only a few calls."""
    if device.limit("stack") < target.stack_bytes:
        device.set_limit("stack", target.stack_bytes)
    return target._replace(stack_bytes=device.limit("stack"))


def check_fit(kernel: tree.Kernel, device: Device, target: Target, place: Place) -> None:
    """Refuses, in the user's terms, a lowered kernel that the device's compiler would."""
    is_cuda = target.language == "cuda"
    limits = {
        "shared": _CUDA_STATIC_SHARED_BYTES if is_cuda else device.max_shared_bytes,
        "constant": _CUDA_CONSTANT_BYTES if is_cuda else device.max_constant_bytes,
        "local": _MOST_LOCAL_BYTES[target.language],
    }
    advice = {
        "shared": "make them smaller, or use dynamic shared memory",
        "constant": "pass the large ones as arguments",
        "local": "pass a device array with a row for each thread",
    }
    for space, limit in limits.items():
        nbytes = sum(-(-each.nbytes // 16) * 16 for each in kernel.buffers if each.space == space)
        if nbytes > limit:
            raise KernelError(
                f"the kernel's {space} arrays take {nbytes} bytes, but the limit on {device.id} is "
                f"{limit}; {advice[space]}.",
                place,
            )
    if not device.has_float64:
        _refuse_float64(kernel, device, place)


def _refuse_float64(kernel: tree.Kernel, device: Device, place: Place) -> None:
    for each in kernel.parameters:
        element = each.type if isinstance(each, tree.Var) else each.type.element
        is_array = isinstance(each, tree.ArrayParameter)
        if is_array and isinstance(element, Scalar) and element.real is FLOAT64:
            raise KernelError(
                f"the argument '{each.name}' holds {element}, but {device.id} has no float64; "
                "convert it to single precision with astype().",
                place,
            )
    for statement in tree.walk(kernel.body):
        if isinstance(statement, tree.Line):
            place = statement.place
        elif any(part.type.real is FLOAT64 for part in tree.parts(*tree.operands(statement))):
            raise KernelError(
                f"the kernel computes in float64, which {device.id} lacks. A Python float is a "
                "float64, and so is a quotient of integers, or a float32 times an int64: write "
                "float32(0.5) and float32(n).",
                place,
            )


def _tuning(options: Options) -> list[str]:
    """The options of NVRTC that change no result."""
    registers = [] if options.max_registers is None else [f"--maxrregcount={options.max_registers}"]
    return ["--generate-line-info"] * options.lineinfo + registers


def nvrtc_options(options: Options) -> list[str]:
    return (
        ["--use_fast_math"] * options.fastmath
        + ["--fmad=false"] * (not options.fma)
        + _tuning(options)
    )


def compiler_options(device: Device, source: Source, options: Options) -> list[str]:
    if source.language == "cuda":
        return nvrtc_options(options)
    else:
        can_round = (
            device.attribute(_CL_DEVICE_SINGLE_FP_CONFIG) & _CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
        )
        is_oclgrind, version = device.name.startswith("Oclgrind"), device.capability[0]
        has_own_fence = is_oclgrind or device.driver.startswith("NVIDIA CUDA")
        takes_standard_fence = not has_own_fence and needs_fence(source.text)
        wanted = {
            "-w": True,
            # Without this a driver compiles OpenCL C 1.2, whose fences stop at the block.
            f"-cl-std=CL{version}.0": version >= 2 and takes_standard_fence,
            "-DK_INTERPRETED": is_oclgrind,
            # Oclgrind cannot run all that its optimiser makes, such as llvm.abs.
            "-cl-opt-disable": is_oclgrind,
            "-cl-fp32-correctly-rounded-divide-sqrt": bool(can_round) and not options.fastmath,
            "-cl-mad-enable": options.fastmath and options.fma,
        }
    return [option for option, is_wanted in wanted.items() if is_wanted]


def _linked(context: Context, source: Source, links: Sequence[Any], whole: ModuleOptions) -> Module:
    from kerna._runtime.modules import linking

    parts: list[Any] = [(source.text.encode(), module_options("cuda", {}))]
    for each in links:
        if isinstance(each, str):
            parts.append((each, None))
        else:
            data = each.data.encode() if isinstance(each.data, str) else each.data
            parts.append((data, module_options(each.language, {"name": each.name or "<linked>"})))
    return make(Module, linking.link(context, parts, module_options(None, whole)))


def load(source: Source, context: Context, options: Options, links: Sequence[Any] = ()) -> Function:
    """The disk cache's key is the C itself, so it covers every global and device function."""
    device, language = context.device, source.language
    flags = compiler_options(device, source, options)
    try:
        # The compiler has made whatever checks of indices are wanted, and they know the shapes.
        whole = ModuleOptions(name=source.name, options=flags, check="none")
        if options.check == "all":
            whole["check"] = "all"
        if links and language == "cuda":
            module = _linked(context, source, links, whole)
        else:
            module = context.compile(source.text, language, **whole)
    except capi.UnavailableError as missing:
        if language == device.backend:
            raise
        why = 'uses what only CUDA has, such as warps, or is under @Urutu("CU"),'
        why = "is checked for races" if options.check == "all" else why
        raise capi.UnavailableError(
            f"a kernel that {why} reaches {device.id} as CUDA C: {missing}"
        ) from None
    function = module.function(source.name, source.parameters)
    if not source.failures:
        return function
    codes = [exceptions.code_of(failure.kind) for failure in source.failures]
    return function._with_failures(list(map(_message, source.failures)), codes)


def prepare(
    name: str, text: OperationText, context: Context, options: Options, place: Place
) -> _native.Operation:
    """The library compiles it when a run first needs it. `place` is the user's function."""
    for function in text.functions:
        check_fit(function, context.device, text.target, place)
    if len(text.operands) > capi.KERNA_MAX_OPERANDS:
        raise KernelError(
            f"this takes {len(text.operands)} arrays and numbers in one pass, but a pass can have "
            f"{capi.KERNA_MAX_OPERANDS}; split the function in two.",
            place,
        )
    return operation.prepare(
        context,
        text.operands,
        text.code,
        name=name,
        preamble=text.preamble,
        format=LANGUAGES[text.target.language],
        allows_fma=options.fma,
        allows_fast_math=options.fastmath,
        options=[*_tuning(options), None] if text.target.language == "cuda" else None,
        failure_count=len(text.failures),
        failure_messages=[_message(failure, "") for failure in text.failures],
        failure_codes=[exceptions.code_of(failure.kind) for failure in text.failures],
    )


def _message(failure: tree.Failure, where: str = ", in thread {thread} of block {block}") -> str:
    place = str(failure.place).replace("{", "{{").replace("}", "}}")
    text = f"{failure.message}{where}\n{place}"
    return text.replace("\0", "\\0").encode(errors="backslashreplace").decode()
