"""What the header declares, in the terms that the three shims share."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Void:
    pass


@dataclass(frozen=True)
class Integer:
    bits: int
    is_signed: bool
    alias: str | None = None  # Kerna's own name for it, such as kerna_status.


@dataclass(frozen=True)
class Real:
    bits: int


@dataclass(frozen=True)
class Text:
    """`const char*`."""


@dataclass(frozen=True)
class Handle:
    name: str


@dataclass(frozen=True)
class Callback:
    name: str


@dataclass(frozen=True)
class Record:
    name: str
    has_text: bool


@dataclass(frozen=True)
class Pointer:
    target: "Type"
    is_const: bool


@dataclass(frozen=True)
class Array:
    element: "Type"
    length: int


Type = Void | Integer | Real | Text | Handle | Callback | Record | Pointer | Array


@dataclass(frozen=True)
class Member:
    """A struct's field or a function's parameter."""

    name: str
    type: Type
    declaration: str  # As C spells it, with "{}" in place of the name.
    doc: str = ""


@dataclass(frozen=True)
class Constant:
    name: str
    value: int
    doc: str


@dataclass(frozen=True)
class Typedef:
    """A name for an integer type or a handle."""

    name: str
    type: Integer | Handle
    doc: str


@dataclass(frozen=True)
class Struct:
    name: str
    fields: list[Member]
    doc: str


@dataclass(frozen=True)
class Function:
    name: str
    result: Member
    parameters: list[Member]
    doc: str
    is_inline: bool = False

    @property
    def returns_status(self) -> bool:
        return isinstance(self.result.type, Integer) and self.result.type.alias == "kerna_status"

    @property
    def output(self) -> Type | None:
        """What a trailing parameter named `out` points to. The shims return it."""
        match self.parameters:
            case [*_, Member("out", Pointer(target, is_const=False))] if self.returns_status:
                return target
        return None

    @property
    def inputs(self) -> list[Member]:
        return self.parameters[:-1] if self.output else self.parameters


@dataclass
class Header:
    constants: list[Constant] = field(default_factory=list)
    typedefs: list[Typedef] = field(default_factory=list)
    callbacks: list[Function] = field(default_factory=list)
    structs: list[Struct] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)

    @property
    def exported(self) -> list[Function]:
        """The functions that are symbols of the library."""
        return [function for function in self.functions if not function.is_inline]

    @property
    def soname(self) -> str:
        major = next(c.value for c in self.constants if c.name == "KERNA_VERSION_MAJOR")
        return f"libkerna.so.{major}"


class HeaderError(Exception):
    """The header does not compile, or declares what a shim cannot express."""
