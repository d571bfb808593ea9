"""Writes the typed tree's expressions in C, and gathers the functions that they call."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Callable, Sequence

from kerna._compiler import types
from kerna._compiler.operations import OPERATIONS
from kerna._compiler.targets import Target
from kerna._compiler.tree import Callee, Const, Expr, Number, Var
from kerna._compiler.types import BFLOAT16, FLOAT32, REPORTER, Pointer, Scalar

# A float16 or a bfloat16 is held in a float, already rounded.
C_TYPES = {
    "bool": "bool", "int8": "signed char", "int16": "short", "int32": "int", "int64": "long",
    "uint8": "uchar", "uint16": "ushort", "uint32": "uint", "uint64": "ulong", "float16": "float",
    "float32": "float", "float64": "double", "complex64": "float2", "complex128": "double2",
    "bfloat16": "float",
}  # fmt: skip

_PLACEHOLDER = re.compile(r"\$(SPACE |BITS|Z\(|[TURabcd])")
_OTHER_ROW = re.compile(r"\bop_(\w+)")


class Expressions:
    def __init__(self, target: Target, name_of: Callable[[Var], str]) -> None:
        self.target = target
        self.name_of = name_of
        self.functions: dict[str, str] = {}
        """The C of each function, after those that it calls."""

    def c_type(self, type: Scalar) -> str:
        if type is REPORTER:
            return "kerna_reporter"
        if isinstance(type, Pointer):
            return f"{self.target.pointer_spaces[type.space]}char*"
        return C_TYPES["int64" if type.is_time else type.name]

    def space(self, pointer: Expr) -> str:
        type = pointer.type
        return self.target.pointer_spaces[type.space] if isinstance(type, Pointer) else ""

    def __call__(self, expression: Expr) -> str:
        """Text that binds as tightly as a name does."""
        if isinstance(expression, Var):
            return self.name_of(expression)
        if isinstance(expression, Const):
            return self._literal(expression.value, expression.type)
        name, type, args = expression.name, expression.type, expression.args
        if expression.callee is not None:
            return self.invoke(expression.callee, args)
        if name == "cast":
            return self.convert(self(args[0]), args[0].type, type)
        if name == "bitcast":
            return self.from_bits(self.to_bits(self(args[0]), args[0].type), type)
        if name == "complex":
            return f"k_complex({self.c_type(type)}, {self(args[0])}, {self(args[1])})"
        if name not in OPERATIONS:
            return f"({self.primitive(name, type, args)})"
        operand, texts = args[0].type, [self(arg) for arg in args]
        code = OPERATIONS[name].code_for(operand)
        if "return" in code:
            text = f"{self._function(name, operand)}({', '.join(texts)})"
        elif type.is_integer and (type.size < 4 or "$U" in code or name == "sign"):
            text = f"(({self.c_type(type)})({self._fill(code, operand, texts)}))"
        else:
            text = f"({self._fill(code, operand, texts)})"
        if type is BFLOAT16:
            return self.convert(text, FLOAT32, type)
        return f"half_to_float(float_to_half({text}))" if type.name == "float16" else text

    def invoke(self, callee: Callee, args: Sequence[Expr]) -> str:
        """A call of a function that is linked in."""
        result = "void" if callee.result is None else self.c_type(callee.result)
        parameters = ", ".join(self.c_type(arg.type) for arg in args)
        self.functions[callee.name] = f'extern "C" __device__ {result} {callee.name}({parameters});'
        return f"{callee.name}({', '.join(map(self, args))})"

    def primitive(self, name: str, type: Scalar | None, args: Sequence[Expr]) -> str:
        code = self.target.primitive(name, type)
        assert code is not None, name
        if requirement := self.target.requirement(name, type):
            self.functions[requirement] = requirement
        space = self.space(args[0]) if args else ""
        return self._fill(code, type or types.INT32, [self(arg) for arg in args], space)

    def _fill(self, code: str, type: Scalar, args: Sequence[str], space: str = "") -> str:
        words = dict(zip("abcd", args, strict=False))
        words |= {
            "T": self.c_type(type),
            "R": self.c_type(type.real),
            "U": "ulong" if type.size == 8 else "uint",
            "Z(": f"k_complex({self.c_type(type)}, ",
            "BITS": str(8 * type.size),
            "SPACE ": space,
        }
        return _PLACEHOLDER.sub(lambda match: words[match[1]], code)

    def _function(self, row: str, operand: Scalar) -> str:
        name = f"k_{row}_{operand.name}"
        if name not in self.functions:
            operation = OPERATIONS[row]
            code = operation.code_for(operand)
            code = self._fill(code if "return" in code else f"return {code};", operand, "abc")
            code = _OTHER_ROW.sub(lambda match: self._function(match[1], operand), code)
            self._define(name, operation.result_type(operand), [operand] * operation.arity, code)
        return name

    def _define(self, name: str, result: Scalar, operands: Sequence[Scalar], code: str) -> None:
        parameters = ", ".join(
            f"{self.c_type(type)} {letter}" for type, letter in zip(operands, "abc", strict=False)
        )
        body = textwrap.indent(textwrap.dedent(code).strip(), "  ")
        header = f"{self.target.function} {self.c_type(result)} {name}({parameters})"
        self.functions[name] = f"{header} {{\n{body}\n}}\n"

    # Conversions

    def convert(self, text: str, source: Scalar, type: Scalar) -> str:
        if source.dtype == type.dtype:
            return text
        if source.kind == "c" or (source.kind == "f" and type.is_integer):
            name = f"k_{type.name}_of_{source.name}"
            if name not in self.functions:
                self._define(name, type, [source], self._conversion(source, type))
            return f"{name}({text})"
        if type.kind == "b":
            return f"({text} != 0)"
        if type.kind == "c":
            part = self.c_type(type.real)
            return f"k_complex({self.c_type(type)}, ({part}){text}, ({part})0)"
        if type is BFLOAT16:
            if source.size > 2 and source is not FLOAT32:
                text = f"{self._function('round_to_odd', source)}({text})"
            return f"{self._function('round_to_bfloat16', FLOAT32)}((float){text})"
        if type.name == "float16":
            wide = "double" if source.name == "float64" else "float"
            return f"half_to_float({wide}_to_half(({wide}){text}))"
        return f"(({self.c_type(type)}){text})"

    def _conversion(self, source: Scalar, type: Scalar) -> str:
        if type.kind == "b":
            return "return a.x != 0 || a.y != 0;"
        if type.kind == "c":
            return self._fill("return $Z(($R)a.x, ($R)a.y);", type, ())
        # C leaves a float that is out of range undefined, and devices differ.
        wide = types.scalar(type.kind, max(type.size, 4))
        top = 2 ** (8 * wide.size - (wide.kind == "i"))
        bottom = -top if wide.kind == "i" else 0
        if self.target.language == "cuda":
            short = {"int32": "int", "uint32": "uint", "int64": "ll", "uint64": "ull"}[wide.name]
            return f"return a != a ? 0 : __{self.c_type(source)}2{short}_rz(a);"
        return (
            f"if (a != a) return 0;\n"
            f"if (a <= {float(bottom)!r}f) return ({C_TYPES[type.name]})"
            f"{self._literal(bottom, wide)};\n"
            f"return a >= {float(top)!r}f ? {self._literal(top - 1, wide)} : "
            f"({self.c_type(wide)})a;"
        )

    def to_bits(self, text: str, type: Scalar) -> str:
        """A real number's bytes, as an unsigned integer."""
        if type.kind != "f":
            return f"(({self.c_type(types.scalar('u', type.size))}){text})"
        if type is BFLOAT16:
            return f"((ushort)(as_uint({text}) >> 16))"
        return f"{ {2: 'float_to_half', 4: 'as_uint', 8: 'as_ulong'}[type.size] }({text})"

    def from_bits(self, text: str, type: Scalar) -> str:
        if type.kind != "f":
            return f"(({self.c_type(type)}){text})"
        if type is BFLOAT16:
            return f"as_float((uint)(ushort){text} << 16)"
        return f"{ {2: 'half_to_float', 4: 'as_float', 8: 'as_double'}[type.size] }({text})"

    def _literal(self, value: Number, type: Scalar) -> str:
        if isinstance(type, Pointer):
            return "0"
        if type.kind == "b":
            return "true" if value else "false"
        if type.kind == "c":
            real, imag = (self._literal(part, type.real) for part in (value.real, value.imag))
            return f"k_complex({self.c_type(type)}, {real}, {imag})"
        assert not isinstance(value, complex)
        if type.kind == "f":
            if math.isfinite(value):
                text = f"{float(value)!r}{'' if type.size == 8 else 'f'}"
            else:
                bits = "0x7fc00000u" if math.isnan(value) else "0x7f800000u"
                text = f"{'-' if value < 0 else ''}(({self.c_type(type)})as_float({bits}))"
        elif type.size < 4:
            text = f"(({self.c_type(type)}){int(value)})"
        else:
            suffix = ("u" if type.kind == "u" else "") + ("L" if type.size == 8 else "")
            is_lowest = value == -(2 ** (8 * type.size - 1))
            text = f"{int(value) + 1}{suffix} - 1" if is_lowest else f"{int(value)}{suffix}"
        return f"({text})" if text.startswith("-") else text
