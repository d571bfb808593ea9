"""Every operation and conversion, for every type, against NumPy."""

import cmath
import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from kerna import cuda
from kerna._compiler.operations import OPERATIONS
from kernel_support import (
    BOOL,
    COMPLEXES,
    FLOATS,
    INTEGERS,
    assert_runs_as_in_python,
    edge_values,
    few_examples,
    function_from,
    poisoned,
)  # fmt: skip

pytestmark = pytest.mark.usefixtures("current")

REALS = [BOOL, *INTEGERS, *FLOATS]
EXACT = {
    "add", "subtract", "multiply", "divide", "sqrt", "floor_divide", "remainder", "fmod", "rint",
    "absolute", "square", "reciprocal", "floor", "ceil", "trunc", "copysign", "nextafter",
    "spacing",
}  # fmt: skip


def compute(expressions, inputs, dtypes, **options):
    """Each expression of the inputs' elements, stored in its type, from one kernel."""
    outputs = {str(dtype): poisoned((len(expressions), len(next(iter(inputs.values())))), dtype)
               for dtype in dtypes}  # fmt: skip
    lines = [f"def kernel({', '.join(f'{name}_' for name in [*inputs, *outputs])}):"]
    lines += ["i = cuda.grid(1)", *(f"{name} = {name}_[i]" for name in inputs)]
    lines += [f"{dtypes[n]}_[{n}, i] = {text}" for n, text in enumerate(expressions)]
    kernel = cuda.jit(function_from("\n    ".join(lines)), **options)
    kernel[len(next(iter(inputs.values()))), 1](*inputs.values(), *outputs.values())
    return [outputs[str(dtype)][n] for n, dtype in enumerate(dtypes)]


def mismatches(name, got, expected, inputs, ulps=0):
    with np.errstate(all="ignore"):
        agree = (got == expected) | ((got != got) & (expected != expected))
        if ulps:
            limits = np.finfo(expected.dtype)
            # Within its error, a result next to the largest number may overflow.
            got = got.clip(limits.min, limits.max) if got.dtype.kind == "f" else got
            agree |= abs(got - expected) <= ulps * limits.eps * abs(expected) + limits.tiny
    return [
        f"{name} of {[each[at] for each in inputs]} is {got[at]}, not {expected[at]}"
        for at in np.flatnonzero(~agree)[:3]
    ]


def ufunc_cases(dtype):
    """The text of each function's call, by its name."""
    a, b, cases = f"a{dtype}", f"b{dtype}", {}
    for name, row in OPERATIONS.items():
        ufunc = getattr(np, name, None)
        if isinstance(ufunc, np.ufunc) and dtype.kind in row.code and name != "float_power":
            is_power = name == "power" and dtype.kind == "i"  # NumPy refuses negative ones.
            cases[name] = f"np.{name}({(a, f'{a}, {b}' + ' & 63' * is_power)[ufunc.nin - 1]})"
    if dtype == np.float16:
        del cases["nextafter"], cases["spacing"]  # A kernel takes these in float32.
    if dtype.kind in "iu":
        del cases["reciprocal"], cases["lcm"]  # What they overflow to is up to the processor.
    return cases


@pytest.mark.parametrize("dtypes", ["?bhiqBHIQ", "e", "f", "d", "FD"])
def test_each_of_numpys_functions_agrees_on_edge_values(dtypes):
    inputs, cases = {}, []
    count = max(len(edge_values(np.dtype(char))) for char in dtypes) ** 2
    for dtype in map(np.dtype, dtypes):
        for name, grid in zip("ab", np.meshgrid(*[edge_values(dtype)] * 2), strict=True):
            inputs[f"{name}{dtype}"] = np.resize(grid, count)
        cases += [(dtype, *case) for case in ufunc_cases(dtype).items()]
    with np.errstate(all="ignore"):
        expected = [eval(text, {"np": np} | inputs) for *_, text in cases]
    got = compute([text for *_, text in cases], inputs, [x.dtype for x in expected], fma=False)
    wrong = []
    for (dtype, name, text), ours, theirs in zip(cases, got, expected, strict=True):
        is_exact = theirs.dtype.kind in "biu" or (name in EXACT and dtype.kind != "c")
        # Complex functions promise nothing at their poles.
        kept = np.isfinite(theirs) if dtype.kind == "c" else slice(None)
        if name == "log1p" and dtype.kind == "c":  # NumPy's loses digits near 0.
            with np.errstate(all="ignore"):
                theirs = np.log1p(inputs[f"a{dtype}"].astype(np.clongdouble)).astype(dtype)
        ulps = 0 if is_exact else 64 if dtype.kind == "c" else 1 if dtype == np.float16 else 16
        operands = [inputs[f"{each}{dtype}"][kept] for each in "ab"]
        wrong += mismatches(text, ours[kept], theirs[kept], operands, ulps)
    assert not wrong, "\n".join(wrong)


def converted(values, dtype):
    """NumPy's conversion, but for floats out of an integer's range, which saturate."""
    with np.errstate(all="ignore"):
        if values.dtype.kind != "f" or dtype.kind not in "iu":
            return values.astype(dtype)
    wide = np.iinfo(f"{dtype.kind}{max(4, dtype.itemsize)}")
    whole = [0 if x != x else int(min(max(x, wide.min), wide.max)) for x in values.tolist()]
    return np.array(whole, wide.dtype).astype(dtype)


def test_a_store_converts_between_any_two_types():
    inputs = {f"x{dtype}": np.resize(edge_values(dtype), 27) for dtype in REALS}
    inputs["xfloat64"][-2:] = 1 + 2**-11 + 2**-40, 2.0**63  # The first must not round twice.
    pairs = [(name, dtype) for name in inputs for dtype in REALS + COMPLEXES]
    got = compute([name for name, _ in pairs], inputs, [dtype for _, dtype in pairs])
    wrong = [
        line
        for (name, dtype), ours in zip(pairs, got, strict=True)
        for line in mismatches(dtype, ours, converted(inputs[name], dtype), [inputs[name]])
    ]
    assert not wrong, "\n".join(wrong)


def numbas_type(sign, x, y):
    """The type that Numba computes `x sign y` in, written apart from the compiler's rules."""
    kinds = x.kind + y.kind
    if "f" not in kinds:
        if sign == "/":
            return np.dtype("f8")
        if kinds == "bb" and sign in "&|^":
            return BOOL
        return np.dtype("u8" if (kinds[0] * 2 if sign in ("<<", ">>") else kinds) == "uu" else "i8")
    widths = {"?": 2, "b": 2, "e": 2, "B": 4, "h": 4, "f": 4}
    return np.dtype(
        f"f{max(widths.get(x.char, 8), widths.get(y.char, 8), 4 * (sign in ('%', '//')))}"
    )


def binary(sign, x, y):
    if sign in ("<", "==", ">="):
        if "f" in x.dtype.kind + y.dtype.kind:
            x, y = (each.astype(numbas_type("+", x.dtype, y.dtype)) for each in (x, y))
    else:
        x, y = (each.astype(numbas_type(sign, x.dtype, y.dtype)) for each in (x, y))
    return eval(f"x {sign} y")


def low_bits_of_pythons(sign, x, y):
    operate = eval(f"lambda x, y: x {sign} y if y or {sign!r} not in '//%' else 0")
    return np.array([n % 2**64 for n in map(operate, x.tolist(), y.tolist())], "u8").view("i8")


RANDOM = np.random.default_rng(5)
INPUTS = {f"x{dtype}": RANDOM.choice(edge_values(dtype), 400) for dtype in REALS}
LITERALS = [0, 1, 2, 5, 8, -3, 2**40, 0.1, -2.5]


@st.composite
def expressions(draw, depth=3):
    """The text of an expression, and its values."""
    form = draw(st.integers(0, 7)) if depth else 0
    if form == 0:
        name = draw(st.sampled_from(list(INPUTS)))
        return name, INPUTS[name]
    text, x = draw(expressions(depth - 1))
    if form == 1:
        dtype = draw(st.sampled_from(REALS))
        return f"np.{dtype}({text})", converted(x, dtype)
    if form == 2:
        literal = draw(st.sampled_from(LITERALS))
        other, y = f"({literal})", np.full(len(x), literal)
    else:
        other, y = draw(expressions(depth - 1))
    signs = ["+", "-", "*", "/", "//", "%", "<", "==", ">="]
    signs += ["&", "|", "^", "<<", ">>"] * ("f" not in x.dtype.kind + y.dtype.kind)
    sign = draw(st.sampled_from(signs))
    has_uint64 = np.uint64 in (x.dtype, y.dtype)
    if has_uint64 and sign in "+-*//%&|^" and numbas_type(sign, x.dtype, y.dtype) == np.int64:
        return f"np.int64({text} {sign} {other})", low_bits_of_pythons(sign, x, y)
    with np.errstate(all="ignore"):
        return f"({text} {sign} {other})", binary(sign, x, y)


@few_examples
@given(st.lists(expressions(), min_size=60, max_size=60))
def test_expressions_of_mixed_types_follow_numbas_rules(cases):
    assume(len({text for text, _ in cases}) > 40)
    dtypes = [np.dtype("f8" if x.dtype.kind == "f" else "i8") for _, x in cases]
    got = compute([text for text, _ in cases], INPUTS, dtypes, fma=False)
    wrong = []
    for (text, expected), ours in zip(cases, got, strict=True):
        used = [values for name, values in INPUTS.items() if name in text]
        wrong += mismatches(text, ours, expected.astype(ours.dtype), used)
    assert not wrong, "\n".join(wrong)


def test_math_and_cmath_agree_with_pythons():
    arities = {also: row.arity for row in OPERATIONS.values() for also in row.also}
    texts = [
        f"{name}({'z' if name[0] == 'c' else 'x + 1' if 'acosh' in name else 'x'}"
        f"{', y' * (arity == 2)})"
        for name, arity in arities.items()
        if name not in ("math.fma", "math.gcd")
    ]
    texts += [
        "math.log(y, 2)", "math.pow(y, x)", "math.pow(-y, 3)", "(-y) ** int(y)", "y ** -2",
        "z ** 3", "z ** z", "z / (y + 1j)", "math.pi * x",
        "math.ldexp(x, 5)", "math.frexp(y)[0]", "math.frexp(y)[1]", "math.modf(-y)[0]",
        "math.gcd(int(12 * y), -18)", "cmath.polar(z)[0]", "cmath.polar(z)[1]", "cmath.rect(y, x)",
        "round(y * 3)", "round(y, 2)", "round(y * 1000, -2)", "round(2.5)", "abs(z)",
        "z.conjugate() * z.imag", "complex(x, y)", "min(x, y, 0.5)", "max((x, 2, y))",
        "divmod(-y, x)[0]", "np.clip(y, 2, 3)", "np.where(x > 0.5, 1, y)", "np.angle(z)",
    ]  # fmt: skip
    x, y = RANDOM.uniform(0.05, 0.95, 20), RANDOM.uniform(1, 5, 20)
    inputs = {"x": x, "y": y, "z": (x - 0.5) * 4 + 1j * (y - 3)}
    got = compute(texts, inputs, [np.dtype(complex)] * len(texts))
    wrong = []
    for text, ours in zip(texts, got, strict=True):
        function = eval(f"lambda x, y, z: {text}", {"math": math, "cmath": cmath, "np": np})
        expected = np.array(list(map(function, *(x.tolist() for x in inputs.values()))), complex)
        wrong += mismatches(text, ours, expected, inputs.values(), ulps=64)
    assert not wrong, "\n".join(wrong)


def test_floats_keep_their_width_unless_a_wider_number_joins():
    x = RANDOM.random(50, np.float32)
    wide = x.astype(float)
    cases = {
        "x * 0.1": wide * 0.1,
        "x * np.float32(0.1)": x * np.float32(0.1),
        "x * 3": wide * 3,
        "x ** 2": x * x,
        "x ** (5 + 0 * int(x))": x * (x * x) ** 2,
        "2.0 ** -int(x * 900)": np.ldexp(1.0, -(wide * 900).astype(int)),
        "(-1.0) ** (2**60 + int(x * 9))": (-1.0) ** (wide * 9).astype(int),
        "~np.uint8(x * 9) + -np.uint16(1)": ~(wide * 9).astype("u1") + 65535.0,
        "math.sqrt(x)": np.sqrt(x),
        "x / np.int16(3)": x / np.float32(3),
        "x / np.int32(3)": wide / 3,
        "(x if x > 0.5 else 1) / x": np.where(x > 0.5, wide, 1) / wide,
    }
    got = compute(list(cases), {"x": x}, [np.dtype(float)] * len(cases))
    for text, ours in zip(cases, got, strict=True):
        np.testing.assert_array_equal(ours, cases[text], err_msg=text)


@pytest.mark.via_cuda_c
def test_literals_are_computed_exactly_and_uint64_stays_an_integer():
    def kernel(big, out):
        out[0] = (1 << 64) - 1
        out[1] = big[0] + 1
        out[2] = max(big[0], 3) - 2**60
        out[3] = big[1] > -1
        out[4] = big[1] % np.uint64(10**19)
        out[5] = -(-9223372036854775808 + 1)
        out[6], out[7] = max(big[1], 1, -1) // np.uint8(3), -min(big[1], -5) + min(big[1], 7)
        out[8] = (big[1] if big[0] else 0) >> np.uint8(60)
        best = other = 0
        for _ in range(2):
            for x in big:
                if x > best:
                    best = x
                other = x if x < 2**60 else -1
        out[9], out[10] = best, other < 0

    big = np.array([2**60 + 1, 2**64 - 1, 2**62], "u8")
    assert_runs_as_in_python(kernel, big, poisoned(11, "u8"))


@pytest.mark.via_cuda_c
def test_bits_are_counted_and_reversed_in_their_own_width():
    inputs = {"a": edge_values(np.dtype("i4")), "b": edge_values(np.dtype("i8"))}
    texts = [f"cuda.{name}({x})" for x in inputs for name in ("popc", "clz", "ffs", "brev")]
    got = compute(texts, inputs, [np.dtype("u8")] * 8)
    for at, (values, width) in enumerate(zip(inputs.values(), (32, 64), strict=True)):
        bits = [f"{x % 2**width:0{width}b}" for x in values.tolist()]
        popc, clz, ffs, brev = (each.tolist() for each in got[4 * at : 4 * at + 4])
        assert popc == [each.count("1") for each in bits]
        assert clz == [width - len(each.lstrip("0")) for each in bits]
        assert ffs == [each[::-1].find("1") + 1 for each in bits]
        assert [x % 2**width for x in brev] == [int(each[::-1], 2) for each in bits]
