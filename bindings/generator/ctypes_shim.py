"""Writes capi.py."""

import builtins
import keyword

from . import model, text
from .model import Array, Callback, Handle, Integer, Pointer, Real, Record, Text, Void
from .text import INDENT

# The standard exception that a status also is. A status that is not here is only an Error.
STANDARD_BASES = {
    "KERNA_ERROR_VALUE": "ValueError",
    "KERNA_ERROR_TYPE": "TypeError",
    "KERNA_ERROR_INDEX": "IndexError",
    "KERNA_ERROR_HANDLE": "ValueError",
    "KERNA_ERROR_NOT_FOUND": "LookupError",
    "KERNA_ERROR_FILE": "OSError",
    "KERNA_ERROR_OUT_OF_MEMORY": "MemoryError",
    "KERNA_ERROR_UNAVAILABLE": "RuntimeError",
    "KERNA_ERROR_UNSUPPORTED": "NotImplementedError",
    "KERNA_ERROR_STATE": "RuntimeError",
    "KERNA_ERROR_TIMEOUT": "TimeoutError",
    "KERNA_ERROR_FORKED": "RuntimeError",
}
ERROR_PREFIX = "KERNA_ERROR_"


def emit(header: model.Header) -> str:
    errors = [c for c in header.constants if c.name.startswith(ERROR_PREFIX)]
    blocks = [
        [text.NOTICE, text.prelude("capi.py.in")],
        [f'library = _load("{header.soname}")', '"""The loaded library."""'],
        [line for constant in header.constants for line in constant_lines(constant)],
        *map(error_lines, errors),
        [line for typedef in header.typedefs for line in typedef_lines(typedef)],
        *map(callback_lines, header.callbacks),
        *map(struct_lines, header.structs),
        *map(function_lines, header.exported),
    ]
    return text.joined(blocks, blank_lines=2)


def name_of(member: model.Member) -> str:
    return text.identifier(member.name, [*keyword.kwlist, "library", "ctypes"])


def docstring(doc: str, depth: int = 0) -> list[str]:
    return text.docstring(doc.replace("\\", "\\\\"), depth)


def constant_lines(constant: model.Constant) -> list[str]:
    return [f"{constant.name}: Final = {constant.value}", *docstring(constant.doc)]


def error_lines(status: model.Constant) -> list[str]:
    name = status.name.removeprefix(ERROR_PREFIX).title().replace("_", "") + "Error"
    if hasattr(builtins, name):
        name = f"Kerna{name}"
    bases = ", ".join(filter(None, ["Error", STANDARD_BASES.get(status.name)]))
    doc = docstring(status.doc or status.name, 1)
    return [f"class {name}({bases}):", *doc, "", f"{INDENT}status = {status.name}"]


def typedef_lines(typedef: model.Typedef) -> list[str]:
    return [f"{typedef.name}: TypeAlias = int", *docstring(typedef.doc)]


def callback_lines(callback: model.Function) -> list[str]:
    types = [ctype(member.type) for member in [callback.result, *callback.parameters]]
    opening = f"{callback.name} = ctypes.CFUNCTYPE("
    return [*text.listed(opening, types, ")"), *docstring(callback.doc)]


def struct_lines(struct: model.Struct) -> list[str]:
    lines = [f"class {struct.name}(_Struct):", *docstring(struct.doc or struct.name, 1), ""]
    layout = []
    for field in struct.fields:
        name = name_of(field)
        if field.type == Text():
            lines.append(f"{INDENT}{name} = _TextField()")
            name = f"_{name}"
        else:
            lines.append(f"{INDENT}{name}: {python_type(field.type)}")
        lines += docstring(field.doc, 1)
        layout.append(f'{INDENT * 2}("{name}", {ctype(field.type)}),')
    if len(layout) == 1:
        return [*lines, "", f"{INDENT}_fields_ = ({layout[0].strip()})"]
    return [*lines, "", f"{INDENT}_fields_ = (", *layout, f"{INDENT})"]


def function_lines(function: model.Function) -> list[str]:
    result = function.output or (Void() if function.returns_status else function.result.type)
    parameters = [f"{name_of(p)}: {accepted_type(p.type)}" for p in function.inputs]
    arguments = [argument(p) for p in function.inputs]
    symbol = f"library.{function.name}"
    lines = [
        *text.listed(f"def {function.name}(", parameters, f") -> {python_type(result)}:"),
        *docstring(function.doc, 1),
    ]
    if function.output:
        lines.append(f"{INDENT}out = {ctype(result)}()")
        arguments.append("ctypes.byref(out)")
    if function.returns_status:
        lines += [*text.listed(f"status = {symbol}(", arguments, ")", 1), f"{INDENT}check(status)"]
    elif result == Void():
        lines += text.listed(f"{symbol}(", arguments, ")", 1)
    else:
        lines.append(f"{INDENT}{symbol}.restype = {ctype(result)}")
        target = f"out: {result.name}" if isinstance(result, Record) else "out"
        lines += text.listed(f"{target} = {symbol}(", arguments, ")", 1)
    if result != Void():
        lines.append(f"{INDENT}return {returned(result, is_output=bool(function.output))}")
    return lines


def returned(type_: model.Type, is_output: bool) -> str:
    """The Python value of `out`, which ctypes has already unwrapped unless it was an output."""
    match type_:
        case Record(has_text=True):
            return "_with_own_text(out)"
        case Record():
            return "out"
        case Text():
            return "_decode(out.value)" if is_output else "_decode(out)"
        case Integer() | Handle() | Pointer(Void()):
            return "out.value" if is_output else "int(out)"
        case Real():
            return "out.value" if is_output else "float(out)"
    raise model.HeaderError(f"the ctypes shim cannot return {type_}")


def argument(parameter: model.Member) -> str:
    name = name_of(parameter)
    if isinstance(parameter.type, Pointer) and parameter.type.target == Void():
        return f'_memory({name}, "{name}", writable={not parameter.type.is_const})'
    return f'_convert({name}, "{name}", {ctype(parameter.type)})'


def ctype(type_: model.Type) -> str:
    match type_:
        case Void():
            return "None"
        case Integer(bits, is_signed):
            return f"ctypes.c_{'' if is_signed else 'u'}int{bits}"
        case Real(bits):
            return "ctypes.c_float" if bits == 32 else "ctypes.c_double"
        case Text():
            return "ctypes.c_char_p"
        case Handle() | Pointer(Void()):
            return "_Address"
        case Callback(name) | Record(name):
            return name
        case Pointer(target):
            return f"ctypes.POINTER({ctype(target)})"
        case Array(element, length):
            return f"{ctype(element)} * {length}"


def python_type(type_: model.Type) -> str:
    """The type of a value that C gives."""
    match type_:
        case Void():
            return "None"
        case Integer(alias=alias):
            return alias or "int"
        case Real():
            return "float"
        case Text():
            return "str"
        case Handle(name) | Record(name):
            return name
        case Pointer(Void()):
            return "int"
        case Array(element):
            return f"Sequence[{python_type(element)}]"
        case Callback() | Pointer():
            return "Any"


def accepted_type(type_: model.Type) -> str:
    """The type of a value that C is given."""
    match type_:
        case Text():
            return "_Text | None"
        case Handle(name):
            return f"{name} | None"
        case Pointer(Void()):
            return "object"
        case Pointer(Record(name), is_const=True):
            return f"_Structs[{name}]"
        case Pointer(target, is_const=True):
            return f"Sequence[{python_type(target)}] | None"
    return python_type(type_)
