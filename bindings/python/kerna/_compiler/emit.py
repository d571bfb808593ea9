"""Writes a typed tree as CUDA C or OpenCL C."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from kerna._compiler import tree, types
from kerna._compiler.expressions import C_TYPES, Expressions
from kerna._compiler.targets import Language, Target
from kerna._compiler.tree import ArrayParameter, Body, Var
from kerna._compiler.types import UINT16, Element, Record, Scalar

# The library knows these without asking the compiler what a typedef means.
_PARAMETER_TYPES = C_TYPES | {
    "bool": "unsigned char", "uint8": "unsigned char", "uint16": "unsigned short",
    "uint32": "unsigned int", "uint64": "unsigned long",
}  # fmt: skip


class Source(NamedTuple):
    text: str
    name: str
    """The kernel's name in the text."""
    parameters: str
    """Its parameters, as `Module.function` takes them."""
    language: Language
    failures: tuple[tree.Failure, ...]
    """What it can report, through a last parameter."""


def emit(
    kernel: tree.Kernel,
    target: Target,
    written: Collection[ArrayParameter],
    fma: bool = True,
    bounds: tuple[int, ...] = (),
    has_terms: bool = False,
) -> Source:
    """`bounds` are those of CUDA's `__launch_bounds__`. The terms are for reports of races."""
    emitter = Emitter(kernel, target)
    source = emitter.source(written, fma, bounds)
    terms = {"language": "Python", source.name: kernel.name} | emitter.terms
    notes = "".join(_term(*each) for each in terms.items()) if has_terms else ""
    return source._replace(text=source.text + notes)


def _term(key: str, words: str) -> str:
    """See src/emulator/races/findings.hpp. The full stop keeps a backslash from joining lines."""
    return "".join(c if c.isprintable() else " " for c in f"// term {key} = {words}.") + "\n"


def _identifier(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:60].lstrip("0123456789")


def _string(text: str) -> str:
    plain = frozenset(range(32, 127)) - frozenset(b'"\\?')
    data = text.encode(errors="replace")
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data) + '"'


def _launch_bounds(bounds: tuple[int, ...]) -> str:
    if len(bounds) == 3:
        newer, older = f"__launch_bounds__{bounds}", _launch_bounds(bounds[:2])
        return f"\n#if __CUDA_ARCH__ >= 900\n{newer}\n#else\n{older}\n#endif\n"
    return f" __launch_bounds__({', '.join(map(str, bounds))})" if bounds else ""


def _pointee(element: Element) -> str:
    if isinstance(element, Record) or element.is_time or element.is_half:
        return "void"
    return _PARAMETER_TYPES[element.name]


class Emitter:
    def __init__(self, kernel: tree.Kernel, target: Target, beside: Emitter | None = None) -> None:
        """It shares its names and functions with one that it stands `beside` in a file."""
        self.kernel, self.target = kernel, target
        self.text = Expressions(target, self.name)
        self.names: dict[Var, str] = {}
        self.uses: Counter[str] = Counter()
        self.bound: set[Var] = set()
        """What the kernel's parameters and buffers set."""
        self.lines: list[str] = []
        self.counts_votes = False
        self.functions: list[str] = []
        """Those of the tree's calls, each after the ones that it calls."""
        self.calls: list[str] = []
        """The functions that the one being written calls."""
        self.locals: dict[Var, None] = {}
        """The variables that it has."""
        self.callees: dict[tree.Callee, str] = {}
        """The names of the recursive functions."""
        self.terms: dict[str, str] = {}
        """The user's own words for names and lines of the C."""
        self.directive: list[str] = []
        """The `#line` that holds for each statement, until the next."""
        if beside is not None:
            self.callees, self.terms = beside.callees, beside.terms
            self.names, self.uses, self.functions = beside.names, beside.uses, beside.functions
            self.text.functions = beside.text.functions

    def name(self, variable: Var) -> str:
        self.locals[variable] = None
        if variable not in self.names:
            self.names[variable] = self.new_name(variable.name)
        return self.names[variable]

    def new_name(self, hint: str) -> str:
        # Ending in a number keeps it clear of C's keywords and the drivers' macros.
        stem = _identifier(hint) or "v"
        stem = f"v{stem}" if stem.startswith(("CL", "M_", "cl_", "_")) else stem
        self.uses[stem] += 1
        return f"{stem}_{self.uses[stem] - 1}"

    def source(
        self, written: Collection[ArrayParameter], fma: bool, bounds: tuple[int, ...]
    ) -> Source:
        real, declared, opening = self.parameters(written)
        constants = self.buffers(opening)
        self.bound = set(self.names)
        self.body(self.kernel.body, 1)
        if self.callees and self.kernel.report is None:
            opening.append("void* k_report = 0;")
        if self.counts_votes:
            opening.append("__local int k_votes;")
        opening += self.declarations(self.bound)
        name = f"{_identifier(self.kernel.name).lstrip('_') or 'python'}_kernel"
        is_cuda = self.target.language == "cuda"
        head = self.target.kernel + _launch_bounds(bounds if is_cuda else ())
        pieces = [
            "" if fma or is_cuda else "#pragma OPENCL FP_CONTRACT OFF",
            self.target.prelude,
            self.target.helpers,
            *self.text.functions.values(),
            *constants,
            *self.functions,
            f"{head} {name}(" + ",".join(f"\n    {each}" for each in real) + ") {",
            *(f"  {line}" for line in (*self.target.entry, *opening)),
            *self.lines,
            "}\n",
        ]
        text, failures = "\n".join(pieces).lstrip(), tuple(self.kernel.failures)
        return Source(text, name, ", ".join(declared), self.target.language, failures)

    def declarations(self, bound: Collection[Var] = ()) -> list[str]:
        """All at the top, since C++ lets no jump pass a declaration."""
        lines = [self.declaration(each) for each in list(self.locals) if each not in bound]
        if self.calls:
            members = " ".join(f"struct {each}_state {each};" for each in self.calls)
            lines.append(f"union {{ {members} }} k_passed;")
        return lines

    def declaration(self, variable: Var) -> str:
        return f"{self.text.c_type(variable.type)} {self.name(variable)};"

    @functools.cached_property
    def occurrences(self) -> Counter[Var]:
        return Counter([*self.bound, *tree.occurrences(self.kernel.body)])

    def call(self, body: Body) -> list[str]:
        """Writes a function, and gives its call. What both have is copied in and out."""
        name, inside = self.new_name("k_part"), Counter(tree.occurrences(body))
        shared = [each for each, count in inside.items() if count < self.occurrences[each]]
        targets = set(tree.targets(body))
        inputs = [self.name(each) for each in shared]
        outputs = [self.name(each) for each in shared if each in targets]
        members = " ".join(map(self.declaration, shared)) or "char k_nothing;"

        caller = self.lines, self.locals, [*self.calls, name]
        self.lines, self.locals, self.calls = [], dict.fromkeys(shared), []
        self.body(body, 1)
        opening = [*self.declarations(), *(f"{each} = k_state->{each};" for each in inputs)]
        self.functions += [
            f"struct {name}_state {{ {members} }};",
            f"__attribute__((noinline)) void {name}(struct {name}_state* k_state) {{",
            *(f"  {line}" for line in opening),
            *self.lines,
            *(f"  k_state->{each} = {each};" for each in outputs),
            "}\n",
        ]
        self.lines, self.locals, self.calls = caller
        return [
            *(f"k_passed.{name}.{each} = {each};" for each in inputs),
            f"{name}(&k_passed.{name});",
            *(f"{each} = k_passed.{name}.{each};" for each in outputs),
        ]

    def recursive(self, callee: tree.Callee, function: tree.Kernel) -> str:
        """Writes the function if it is new, and gives its name."""
        if callee not in self.callees:
            name = self.callees[callee] = self.new_name(f"k_{callee.name}")
            inner = Emitter(function, self.target, beside=self)
            opening: list[str] = []
            declared = [
                inner.declaration(x)[:-1] for x in function.parameters if isinstance(x, Var)
            ]
            head = f"static __device__ void {name}({', '.join(declared)}, void* k_report)"
            self.text.functions[name] = f"{head};"
            self.functions += inner.buffers(opening)
            if function.report is not None:
                opening.append(inner.pointer_to(function.report, "k_report"))
            bound = set(inner.locals)
            inner.body(function.body, 1)
            opening += inner.declarations(bound)
            self.functions += [f"{head} {{", *(f"  {x}" for x in opening), *inner.lines, "}\n"]
        return self.callees[callee]

    def parameters(
        self, written: Collection[ArrayParameter]
    ) -> tuple[list[str], list[str], list[str]]:
        """The parameters in C, the same for the library, and the lines that unpack them."""
        real, declared, opening = [], [], []
        for parameter in self.kernel.parameters:
            if isinstance(parameter, Var):
                real.append(f"{_PARAMETER_TYPES[parameter.type.name]} {self.name(parameter)}")
                declared.append(real[-1])
                continue
            qualifier = "" if parameter in written else "const "
            pointee = qualifier + _pointee(parameter.type.element)
            base, offset = self.new_name(parameter.name), self.new_name(f"{parameter.name}_offset")
            self.terms[base] = f"the argument {parameter.name}"
            layout = [offset, *map(self.name, parameter.shape + parameter.strides)]
            space, pointer = self.text.space(parameter.pointer), parameter.pointer
            restrict = "__restrict__ " if parameter.is_constant else ""
            real.append(f"{space}{pointee}* {restrict}{base}, long {', long '.join(layout)}")
            axes = ", ".join(":" * parameter.type.ndim) or "()"
            declared.append(f"{space}{pointee} {base}[{axes}]")
            opening.append(self.pointer_to(pointer, f"{base} + {offset}"))
        if self.kernel.dynamic_shared is not None:
            pointer, nbytes = self.kernel.dynamic_shared
            if self.target.language == "cuda":
                opening.append("extern __shared__ uint4 k_dynamic[];")
                self.terms["k_dynamic"] = "dynamic shared memory"
                opening.append(f"long {self.name(nbytes)} = k_dynamic_bytes();")
            else:
                hidden = [f"long {self.name(nbytes)}", "__local uint4* k_dynamic"]
                real += hidden
                declared += hidden
            opening.append(self.pointer_to(pointer, "k_dynamic"))
        if (report := self.kernel.report) is not None:
            real.append(f"{self.text.space(report)}void* k_report")
            declared.append(real[-1])
            opening.append(self.pointer_to(report, "k_report"))
        return real, declared, opening

    def pointer_to(self, pointer: Var, text: str) -> str:
        type = self.text.c_type(pointer.type)
        return f"{type} {self.name(pointer)} = ({type}){text};"

    def buffers(self, opening: list[str]) -> list[str]:
        constants = []
        for buffer in self.kernel.buffers:
            storage = self.new_name(f"{buffer.pointer.name}_words")
            self.terms[storage] = f"the {buffer.space} array {buffer.name}".rstrip()
            count = max(1, -(-buffer.nbytes // 4))
            declaration = f"{self.target.buffer_spaces[buffer.space]}uint {storage}[{count}]"
            declaration += f" __attribute__((aligned({buffer.alignment})))"
            if buffer.space == "constant":
                words = np.frombuffer(buffer.contents.ljust(4 * count, b"\0"), np.uint32).tolist()
                constants.append(f"{declaration} = {{{', '.join(map(hex, words))}}};")
            else:
                opening.append(f"{declaration};")
            opening.append(self.pointer_to(buffer.pointer, storage))
        return constants

    def body(self, body: Body, depth: int) -> None:
        margin, text = "  " * depth, self.text
        for statement in body:
            match statement:
                case tree.If():
                    condition = text(statement.condition)
                    is_bare = not isinstance(statement.condition, tree.Op) or condition[0] != "("
                    self.lines.append(f"{margin}if {f'({condition})' if is_bare else condition} {{")
                    self.body(statement.then, depth + 1)
                    if statement.otherwise:
                        self.lines.append(f"{margin}}} else {{")
                        self.body(statement.otherwise, depth + 1)
                    self.lines.append(f"{margin}}}")
                case tree.Loop():
                    self.lines.append(f"{margin}for (;;) {{")
                    self.body(statement.body, depth + 1)
                    self.lines.append(f"{margin}}}")
                case tree.Block():
                    self.body(statement.body, depth)
                    self.lines.append(f"{margin}end{statement.label}:;")
                case tree.Call():
                    lines = self.call(statement.body)
                    self.lines += [margin + line for line in lines]
                case tree.Line(place):
                    self.directive = [f"#line {place.line} {_string(place.file)}"]
                    self.terms[f"{place.file}:{place.line}"] = place.text()
                    self.lines += self.directive
                case _:
                    if self.lines[-1:] != self.directive:
                        self.lines += self.directive
                    self.lines.append(f"{margin}{self.simple(statement)};")

    def simple(self, statement: tree.Statement) -> str:
        text = self.text
        match statement:
            case tree.Assign(target, value):
                return f"{self.name(target)} = {text(value)}"
            case tree.Load(hint=str(hint)) | tree.Store(hint=str(hint)) if hint:
                return self.with_hint(statement)
            case tree.Effect(_, _, args, tree.Callee(body=tree.Kernel() as function) as callee):
                return f"{self.recursive(callee, function)}({', '.join(map(text, args))}, k_report)"
            case tree.Effect(target, _, args, tree.Callee() as callee):
                return (f"{self.name(target)} = " if target else "") + text.invoke(callee, args)
            case tree.Load(target, address, is_aligned):
                loaded = self.load(text.space(address), text(address), target.type, is_aligned)
                return f"{self.name(target)} = {loaded}"
            case tree.Store(address, value, is_aligned):
                space = text.space(address)
                return self.store(space, text(address), text(value), value.type, is_aligned)
            case tree.Effect(None, name, args):
                return text.primitive(name, None, args)
            case tree.Effect(Var() as target, name, args):
                return f"{self.name(target)} = {text.primitive(name, target.type, args)}"
            case tree.Print(format, args):
                return f"printf({', '.join([_string(format), *map(text, args)])})"
            case tree.Barrier(_, Var() as target, vote) if vote is not None:
                if self.target.primitive("barrier_count"):
                    return f"{self.name(target)} = {text.primitive('barrier_count', None, [vote])}"
                self.counts_votes = True
                return f"k_count({self.name(target)}, {text(vote)})"
            case tree.Barrier():
                return text.primitive("barrier", None, ())
            case tree.Leave(label):
                return "return" if label == tree.KERNEL_END else f"goto end{label}"
        raise AssertionError(statement)

    def with_hint(self, access: tree.Load | tree.Store) -> str:
        """Of an unsigned integer in a GPU's global memory."""
        type = (access.target if isinstance(access, tree.Load) else access.value).type
        register, word = {8: ("l", "ulong"), 4: ("r", "uint")}.get(type.size, ("h", "ushort"))
        how = f"global.{access.hint}.b{8 * type.size}"
        address = f'"l"(__cvta_generic_to_global({self.text(access.address)}))'
        if isinstance(access, tree.Store):
            value = f'"{register}"(({word}){self.text(access.value)})'
            return f'asm volatile("st.{how} [%0], %1;" :: {address}, {value} : "memory")'
        load = f'asm volatile("ld.{how} %0, [%1];" : "={register}"(k_word) : {address} : "memory")'
        return f"{{ {word} k_word; {load}; {self.name(access.target)} = k_word; }}"

    def in_memory(self, type: Scalar) -> str:
        """A type whose accesses keep their order with those of others, as bytes and vectors do."""
        is_marked = self.target.language == "opencl" and type.kind in "iufmM" and type.size > 1
        return ("k_" if is_marked else "") + self.text.c_type(type)

    def load(self, space: str, address: str, type: Scalar, is_aligned: bool) -> str:
        if type.kind == "b":
            return f"*({space}uchar*){address} != 0"
        if is_aligned and not type.is_half:
            return f"*({space}{self.in_memory(type)}*){address}"
        if is_aligned:
            return self.text.from_bits(f"*({space}{self.in_memory(UINT16)}*){address}", type)
        if type.kind == "c":
            x, y = (
                self.load(space, f"({address} + {offset})", type.real, False)
                for offset in (0, type.size // 2)
            )
            return f"k_complex({C_TYPES[type.name]}, {x}, {y})"
        word = C_TYPES[types.scalar("u", max(type.size, 4)).name]
        pieces = (f"({word})(({space}uchar*){address})[{n}] << {8 * n}" for n in range(type.size))
        return self.text.from_bits(f"({' | '.join(pieces)})", type)

    def store(self, space: str, address: str, value: str, type: Scalar, is_aligned: bool) -> str:
        if type.kind == "b":
            return f"*({space}uchar*){address} = {value}"
        if is_aligned and not type.is_half:
            return f"*({space}{self.in_memory(type)}*){address} = {value}"
        if is_aligned:
            return (
                f"*({space}{self.in_memory(UINT16)}*){address} = {self.text.to_bits(value, type)}"
            )
        if type.kind == "c":
            return "; ".join(
                self.store(space, f"({address} + {offset})", f"{value}.{part}", type.real, False)
                for offset, part in ((0, "x"), (type.size // 2, "y"))
            )
        bits = self.text.to_bits(value, type)
        return (
            f"for (int k_byte = 0; k_byte < {type.size}; ++k_byte) "
            f"(({space}uchar*){address})[k_byte] = (uchar)({bits} >> 8 * k_byte)"
        )
