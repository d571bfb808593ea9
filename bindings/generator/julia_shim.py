"""Writes capi.jl."""

import re

from . import model, text
from .model import Array, Callback, Handle, Integer, Pointer, Real, Record, Text, Void
from .text import INDENT

RESERVED = {
    *("baremodule", "begin", "catch", "elseif", "end", "export", "false", "finally", "function"),
    *("global", "import", "let", "local", "macro", "module", "quote", "true", "try", "using"),
    "retry",  # The keyword argument of every checked function.
}


def emit(header: model.Header) -> str:
    blocks = [
        [text.NOTICE],
        [text.prelude("capi.jl.in")],
        [f'const SONAME = "{header.soname}"'],
        [line for constant in header.constants for line in constant_lines(constant)],
        *map(typedef_lines, header.typedefs),
        *([*docstring(c.doc), f"const {c.name} = Ptr{{Cvoid}}"] for c in header.callbacks),
        *map(struct_lines, header.structs),
        *map(function_lines, header.exported),
        [text.prelude("exports.jl.in")],
    ]
    return text.joined(blocks, blank_lines=1)


def name_of(member: model.Member) -> str:
    return text.identifier(member.name, RESERVED)


def docstring(doc: str, depth: int = 0) -> list[str]:
    return text.docstring(re.sub(r"[\\$]", r"\\\g<0>", doc), depth)


def constant_lines(constant: model.Constant) -> list[str]:
    return [*docstring(constant.doc), f"const {constant.name} = {constant.value}"]


def typedef_lines(typedef: model.Typedef) -> list[str]:
    name, doc = typedef.name, docstring(typedef.doc)
    match typedef.type:
        case Integer(bits, is_signed):
            return [*doc, f"const {name} = {julia_type(Integer(bits, is_signed))}"]
        case Handle():
            return [f"struct {name}_handle end", *doc, f"const {name} = Ptr{{{name}_handle}}"]


def struct_lines(struct: model.Struct) -> list[str]:
    lines = [*docstring(struct.doc), f"Base.@kwdef struct {struct.name}"]
    for field in struct.fields:
        default = f"sizeof({struct.name})" if field.name == "struct_size" else zero(field.type)
        declaration = f"{name_of(field)}::{julia_type(field.type)} = {default}"
        lines += [*docstring(field.doc, 1), INDENT + declaration]
    return [*lines, "end"]


def function_lines(function: model.Function) -> list[str]:
    names = ", ".join(map(name_of, function.inputs))
    arguments = [f"{name_of(p)}::{julia_type(p.type)}" for p in function.parameters]
    result = function.output or function.result.type
    if not function.returns_status:
        signature = f"{function.name}({names})"
        closing = f")::{julia_type(result)}"
        body = text.listed(f"out = @call {function.name}(", arguments, closing, 1)
        value = "out"
    else:
        signature = f"{function.name}({names}; retry = never)"
        body = text.listed(f"@checked retry {function.name}(", arguments, ")", 1)
        value = "out[]" if function.output else "nothing"
        if function.output:
            body.insert(0, f"{INDENT}out = Ref{{{julia_type(result)}}}({zero(result)})")
    if result == Text():
        value = f"unsafe_string({value})"
    # Inlined, a caller's Ref arguments stay on its stack.
    opening = f"@inline function {signature}"
    return [*docstring(function.doc), opening, *body, f"{INDENT}return {value}", "end"]


def julia_type(type_: model.Type) -> str:
    match type_:
        case Void():
            return "Cvoid"
        case Integer(bits, is_signed, alias):
            return alias or f"{'' if is_signed else 'U'}Int{bits}"
        case Real(bits):
            return f"Float{bits}"
        case Text():
            return "Cstring"
        case Handle(name) | Callback(name) | Record(name):
            return name
        case Pointer(target):
            return f"Ptr{{{julia_type(target)}}}"
        case Array(element, length):
            return f"NTuple{{{length},{julia_type(element)}}}"


def zero(type_: model.Type) -> str:
    match type_:
        case Integer() | Real():
            return "0"
        case Record(name):
            return f"{name}()"
        case Array(element, length):
            return f"ntuple(_ -> {zero(element)}, Val({length}))"
    return "C_NULL"
