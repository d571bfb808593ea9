"""Reads kerna.h with libclang."""

import re
from collections.abc import Iterable
from pathlib import Path

from clang.cindex import (  # type: ignore[import-untyped]
    Cursor,
    CursorKind,
    Diagnostic,
    Index,
    StorageClass,
    TokenKind,
    TranslationUnit,
    TypeKind,
)
from clang.cindex import Type as ClangType

from . import model
from .model import HeaderError

SIGNED = {TypeKind.SCHAR, TypeKind.SHORT, TypeKind.INT, TypeKind.LONG, TypeKind.LONGLONG}
UNSIGNED = {TypeKind.UCHAR, TypeKind.USHORT, TypeKind.UINT, TypeKind.ULONG, TypeKind.ULONGLONG}


def read_header(path: Path) -> model.Header:
    text = path.read_text(encoding="utf-8")
    cursors = declarations(path, text)
    header = model.Header(constants=read_macros(path, text, cursors))
    for cursor in cursors:
        try:
            add_declaration(header, cursor)
        except HeaderError as error:
            raise HeaderError(f"line {cursor.location.line}: {cursor.spelling}: {error}") from None
    return header


def declarations(path: Path, text: str) -> list[Cursor]:
    """Compiles `text` as the file `path`, and gives what that file itself declares."""
    unit = Index.create().parse(
        str(path),
        args=["-x", "c", "-std=c99"],
        unsaved_files=[(str(path), text)],
        options=TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
    )
    for diagnostic in unit.diagnostics:
        if diagnostic.severity >= Diagnostic.Error:
            raise HeaderError(f"line {diagnostic.location.line}: {diagnostic.spelling}")
    return [
        cursor
        for cursor in unit.cursor.get_children()
        if cursor.location.file and cursor.location.file.name == str(path)
    ]


def read_macros(path: Path, text: str, cursors: Iterable[Cursor]) -> list[model.Constant]:
    """The macros with a `/**<` comment after them, which are the header's numbers."""
    docs = {}
    for cursor in cursors:
        if cursor.kind == CursorKind.MACRO_DEFINITION:
            unit, line = cursor.translation_unit, cursor.extent.end.line
            rest_of_line = unit.get_extent(str(path), ((line, 1), (line + 1, 1)))
            for token in unit.get_tokens(extent=rest_of_line):
                if token.kind == TokenKind.COMMENT and token.spelling.startswith("/**<"):
                    docs[cursor.spelling] = prose(token.spelling)
    # libclang evaluates enumerators, but not macros.
    probe = "".join(f"enum {{ value_of_{name} = {name} }};\n" for name in docs)
    values = {
        enumerator.spelling: enumerator.enum_value
        for cursor in declarations(path, f"{text}\n{probe}")
        if cursor.kind == CursorKind.ENUM_DECL
        for enumerator in cursor.get_children()
    }
    return [model.Constant(name, values[f"value_of_{name}"], doc) for name, doc in docs.items()]


def add_declaration(header: model.Header, cursor: Cursor) -> None:
    name, doc = cursor.spelling, prose(cursor.raw_comment)
    if cursor.kind == CursorKind.ENUM_DECL:
        header.constants += [
            model.Constant(child.spelling, child.enum_value, prose(child.raw_comment))
            for child in cursor.get_children()
        ]
    elif cursor.kind == CursorKind.FUNCTION_DECL:
        header.functions.append(read_function(cursor, cursor.type))
    elif cursor.kind == CursorKind.TYPEDEF_DECL:
        canonical = cursor.type.get_canonical()
        match read_type(cursor.type):
            case model.Integer() | model.Handle() as named:
                header.typedefs.append(model.Typedef(name, named, doc))
            case model.Callback():
                prototype = cursor.underlying_typedef_type.get_pointee()
                header.callbacks.append(read_function(cursor, prototype))
            case model.Record():
                header.structs.append(model.Struct(name, read_fields(canonical), doc))
            case _:
                raise HeaderError("a typedef must name an integer, handle, callback or struct")


def read_function(cursor: Cursor, prototype: ClangType) -> model.Function:
    if prototype.kind != TypeKind.FUNCTIONPROTO or prototype.is_function_variadic():
        raise HeaderError("a function must list all its parameters")
    parameters = [
        read_member(child.spelling, child.type)
        for child in cursor.get_children()
        if child.kind == CursorKind.PARM_DECL
    ]
    if not all(parameter.name for parameter in parameters):
        raise HeaderError("each parameter needs a name")
    if any(isinstance(parameter.type, model.Array) for parameter in parameters):
        raise HeaderError("write an array parameter as a pointer")
    return model.Function(
        cursor.spelling,
        read_member("", prototype.get_result()),
        parameters,
        prose(cursor.raw_comment),
        is_inline=cursor.storage_class == StorageClass.STATIC,
    )


def read_fields(record: ClangType) -> list[model.Member]:
    if any(field.is_bitfield() for field in record.get_fields()):
        raise HeaderError("the shims have no bit fields")
    return [
        read_member(field.spelling, field.type, prose(field.raw_comment))
        for field in record.get_fields()
    ]


def read_member(name: str, type_: ClangType, doc: str = "") -> model.Member:
    spelling = re.sub(r" ?\*(?=\w)", "* ", type_.spelling).replace(" *", "*")
    base, bracket, extents = spelling.partition("[")
    return model.Member(name, read_type(type_), f"{base.strip()} {{}}{bracket}{extents}", doc)


def read_type(type_: ClangType) -> model.Type:
    canonical = type_.get_canonical()
    kind = canonical.kind
    name = type_.get_declaration().spelling
    alias = name if name.startswith("kerna_") else None
    if kind == TypeKind.VOID:
        return model.Void()
    if kind in SIGNED | UNSIGNED:
        return model.Integer(8 * canonical.get_size(), kind in SIGNED, alias)
    if kind in (TypeKind.FLOAT, TypeKind.DOUBLE):
        return model.Real(8 * canonical.get_size())
    if kind == TypeKind.CONSTANTARRAY:
        return model.Array(read_type(type_.element_type), canonical.element_count)
    if alias and canonical.get_declaration().kind == CursorKind.STRUCT_DECL:
        fields = read_fields(canonical)
        return model.Record(alias, any(field.type == model.Text() for field in fields))
    if kind == TypeKind.POINTER:
        target = canonical.get_pointee()
        if alias and target.kind == TypeKind.FUNCTIONPROTO:
            return model.Callback(alias)
        if alias and target.kind == TypeKind.RECORD:
            return model.Handle(alias)
        if target.spelling == "const char":
            return model.Text()
        if type_.kind == TypeKind.POINTER:
            return model.Pointer(read_type(type_.get_pointee()), target.is_const_qualified())
    raise HeaderError(f"the shims have no form for the type {type_.spelling}")


def prose(comment: str | None) -> str:
    """A doc comment as one line, with Doxygen's links as plain code."""
    body = re.sub(r"^/\*\*<?|\*/$|^\s*\*(?!/)", "", comment or "", flags=re.MULTILINE)
    return re.sub(r"#(\w+)", r"`\1`", " ".join(body.split()))
