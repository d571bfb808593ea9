"""Writes capi.pxd."""

import keyword

from . import model, text
from .text import INDENT

RESERVED = [*keyword.kwlist, "api", "cdef", "cimport", "cpdef", "include", "nogil", "public"]


def emit(header: model.Header) -> str:
    constants = [
        line
        for constant in header.constants
        for line in [*text.comment(constant.doc, 2), f"{INDENT * 2}{constant.name}"]
    ]
    blocks = [
        [text.NOTICE, text.prelude("capi.pxd.in")],
        ['cdef extern from "kerna/kerna.h" nogil:', f"{INDENT}enum:", *constants],
        *map(typedef_lines, header.typedefs),
        *map(callback_lines, header.callbacks),
        *map(struct_lines, header.structs),
        *map(function_lines, header.functions),
        ["", text.prelude("check.pxd.in")],
    ]
    return text.joined(blocks, blank_lines=1)


def parameters(function: model.Function) -> list[str]:
    return [p.declaration.format(text.identifier(p.name, RESERVED)) for p in function.parameters]


def typedef_lines(typedef: model.Typedef) -> list[str]:
    name = typedef.name
    match typedef.type:
        case model.Integer(bits, is_signed):
            lines = [f"ctypedef {'' if is_signed else 'u'}int{bits}_t {name}"]
        case model.Handle():
            lines = [f"struct {name}_handle", f"ctypedef {name}_handle* {name}"]
    return [*text.comment(typedef.doc, 1), *(INDENT + line for line in lines)]


def callback_lines(callback: model.Function) -> list[str]:
    opening = f"ctypedef {callback.result.declaration.format(f'(*{callback.name})')}("
    declaration = text.listed(opening, parameters(callback), ") noexcept", 1)
    return [*text.comment(callback.doc, 1), *declaration]


def struct_lines(struct: model.Struct) -> list[str]:
    lines = [*text.comment(struct.doc, 1), f"{INDENT}ctypedef struct {struct.name}:"]
    for field in struct.fields:
        name = f'{field.name}_ "{field.name}"' if field.name in RESERVED else field.name
        lines += [*text.comment(field.doc, 2), INDENT * 2 + field.declaration.format(name)]
    return lines


def function_lines(function: model.Function) -> list[str]:
    opening = f"{function.result.declaration.format(function.name)}("
    return [*text.comment(function.doc, 1), *text.listed(opening, parameters(function), ")", 1)]
