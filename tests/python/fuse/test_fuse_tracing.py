"""A fused function does what it would with NumPy, whatever Python it uses, or is refused."""

import array
import collections
import collections.abc
import contextlib
import copy
import dataclasses
import enum
import functools
import gc
import importlib
import math
import numbers
import os
import pickle
import random
import sys
import weakref
from types import ModuleType, SimpleNamespace

import kerna
import numpy as np
import pytest
from host_plan import HostPlan
from kerna._jit import fuse, program
from kerna._jit.tracer import calls, tracing
from kerna.urutu import Urutu

from support import assert_holds

HOST = np.arange(1.0, 7.0).reshape(2, 3)
RATE = 2.0


class Mode(enum.Enum):
    DOUBLE, KEEP = 1, 2


class Level(enum.IntEnum):
    LOW, HIGH = 1, 2


@pytest.fixture
def on_host(monkeypatch):
    monkeypatch.setattr(fuse.Fused, "_plan", HostPlan)


@pytest.fixture
def x(ctx):
    return ctx.to_device(HOST)


def counted(monkeypatch, module, name):
    seen, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a, **k: seen.append(a) or function(*a, **k))
    return seen


def assert_same(fused, function, *args):
    assert_holds(fused(*args), np.asarray(function(*args)))


def rate_of(settings):
    return settings.rate


def changes():
    """Functions, each with something that changes its value."""

    @dataclasses.dataclass
    class Settings:
        rate: float = 1.0

    settings, module, names = Settings(), ModuleType("mine"), {"a"}
    module.rate, table, recent = 1.0, np.ones(5000), collections.deque([1.0])
    packed, nested, offset = array.array("d", [1]), (1.0, [2.0]), 1.0

    def bump():
        settings.rate += 1
        module.rate += 1

    def set_offset():
        nonlocal offset
        offset += 1

    def helper(x, k=1.0, *, m=1.0):
        return x * k + m

    def with_attribute(x):
        itself = with_attribute
        return x * itself.max

    def counting(x):
        nonlocal offset
        return x * offset

    with_attribute.max, inner = 1.0, kerna.fuse(counting)
    scope = {"__builtins__": {"abs": abs}}
    exec("def uses_abs(x): return abs(x - 3)", scope)
    yield lambda x: x * rate_of(settings), bump
    yield lambda x: x * dataclasses.astuple(settings)[0], bump
    yield lambda x: x * vars(settings)["rate"], bump
    yield lambda x, given=settings: x * given.rate, bump
    yield functools.partial(lambda given, x: x * given.rate, settings), bump
    yield lambda x: x * module.rate, bump
    yield lambda x: x * (module if x.ndim else math).rate, bump
    yield lambda x: x * len(names), lambda: names.add("b")
    yield lambda x: x * table[-1], lambda: table.fill(2)
    yield lambda x: x * recent[-1], lambda: recent.append(2.0)
    yield lambda x: x * packed[0], lambda: packed.reverse() or packed.insert(0, 2)
    yield lambda x: x * sum(nested[1]), lambda: nested[1].append(1)
    yield lambda x: sum(x * offset for _ in range(2)), set_offset
    yield lambda x: inner(x) if type(x) is not int else x, set_offset
    yield lambda x: inner(x), set_offset
    yield lambda x: x * RATE, lambda: globals().update(RATE=RATE + 1)
    yield lambda x: helper(x), lambda: setattr(helper, "__defaults__", (2.0,))
    yield lambda x: helper(x), lambda: helper.__kwdefaults__.update(m=2.0)
    yield lambda x: helper(x), lambda: setattr(helper, "__kwdefaults__", {"m": 3.0})
    yield helper, lambda: setattr(helper, "__code__", (lambda x, k, *, m: x - m).__code__)
    yield with_attribute, lambda: setattr(with_attribute, "max", 2.0)
    yield scope["uses_abs"], lambda: scope["__builtins__"].update(abs=np.negative)
    yield scope["uses_abs"], lambda: scope.update(abs=np.square)


@pytest.mark.usefixtures("on_host")
@pytest.mark.parametrize("decorate", [kerna.fuse, Urutu("gpu")], ids=["fuse", "Urutu"])
def test_a_change_counts_wherever_a_function_reads_it(decorate):
    for function, change in changes():
        if decorate is not kerna.fuse and isinstance(function, functools.partial):
            continue
        fused = decorate(function)
        before = fused(HOST).to_host()
        assert_same(fused, function, HOST)
        change()
        assert_same(fused, function, HOST)
        assert not np.array_equal(before, fused(HOST).to_host())


def test_a_changing_number_compiles_nothing(x, monkeypatch):
    loads, settings = counted(monkeypatch, program, "prepare"), SimpleNamespace()
    traced = kerna.fuse(lambda x, a: x * settings.rate + 1 - x / math.sqrt(a) * len(x))
    skipped = kerna.fuse(lambda x, a: x * rate + 1 - x / math.sqrt(a) * len(x))
    for rate in (1, 2, 0, 4):
        settings.rate, rows = rate, 1 + rate // 2 % 2
        for fused in (traced, skipped):
            expected = HOST * rate + 1 - HOST / 2**rate * rows
            assert_holds(fused(x[:rows], 4.0**rate), expected[:rows])
    assert len(loads) == 2


def test_a_literal_divisor_is_compiled_in(x):
    divisor = 4321
    source = kerna.fuse(lambda x: x.astype(int) % 1234 // divisor).source(x)
    assert "1234" in source and "4321" not in source


@pytest.mark.usefixtures("on_host")
def test_plain_functions_and_operators_skip_the_trace(x, monkeypatch):
    inner = kerna.fuse(lambda x, scale=2: np.sqrt(x) * scale)

    @kerna.fuse
    def plain(x, a, y=None, act=np.tanh):
        if y is None or a < 0:
            y = sum(x**n for n in range(3))
        return act(inner(x)).astype(np.float32) * (a / math.pi) + y.mean(axis=0) * RATE / len(x)

    def work(a):
        return plain(x, a), plain(x, a, act=np.exp), x * a, x.sum(axis=0), x * Level.HIGH

    work(1.0)
    traces = counted(monkeypatch, tracing, "trace")
    work(2.0)
    assert not traces


@pytest.mark.usefixtures("on_host")
def test_side_effects_run_once_in_each_call(x):
    seen, rng = [], random.Random(1)
    fused = kerna.fuse(lambda x, a: seen.append(rng.random()) or x * seen[-1] * a)
    for count in (1, 2, 3):
        assert_holds(fused(x, 2.0), HOST * seen[-1] * 2)
        assert len(seen) == count


def reciprocal_or_zero(x, a):
    try:
        return x * (1 / a)
    except ZeroDivisionError:
        return x * 0


def by_pattern(x, a):
    match x, x.sum(), a:
        case np.ndarray(), float(), int():
            return x + 1
    return x


def in_place(x, a):
    y, total, held = x + 1, (x > 2).sum(), np.where(a > 1, 1.0, 2.0)
    alias, before = y.real, total
    y *= a
    total += 0.5
    held += a
    return alias + total + before + held + copy.copy(y)


QUESTIONS = [
    lambda x, a: a is Level.HIGH,
    lambda x, a: (a > 1) is True,
    lambda x, a: type(a) is float,
    lambda x, a: isinstance(a, (bool, np.floating)),
    lambda x, a: isinstance(x, np.ndarray) and not isinstance(x, kerna.Array),
    lambda x, a: isinstance(x.sum(), numbers.Real) + 2 * isinstance(x.sum(), np.ndarray),
    lambda x, a: isinstance(np.where(a, x.max(), 0), np.ndarray),
    lambda x, a: np.isscalar(x.max()) + 2 * np.isscalar(x),
    lambda x, a: np.iterable(x.max()) + 2 * np.iterable(x),
    lambda x, a: isinstance(x.max(), collections.abc.Sized) + 2 * hasattr(x, "__len__"),
    lambda x, a: hasattr(x, "reshape") + 2 * hasattr(x, "toarray") + 4 * hasattr(a, "dtype"),
    lambda x, a: hasattr(x.max(), "__iter__") + 2 * hasattr(x.max(), "__index__"),
    lambda x, a: (type(x) is type(x + 1)) + 2 * (type(x) is type(x.max())),
    lambda x, a: isinstance(x, np.ndarray) and len(f"{type(x)}") + len(type(x).__name__),
    lambda x, a: len(x) + x.shape[-1] * x.size + np.ndim(x) + x.nbytes,
    lambda x, a: np.result_type(x.astype("f4"), a).itemsize,
    lambda x, a: np.where(a > 1, a, np.float32(1)).itemsize,
    lambda x, a: {0: 5, 1: 6}.get(a, 7),
]


@pytest.mark.usefixtures("on_host")
def test_python_gets_numpys_answers():
    def asking(question):
        return lambda x, a: x + question(x, a)

    for function in (reciprocal_or_zero, by_pattern, in_place, *map(asking, QUESTIONS)):
        fused = kerna.fuse(function)
        for a in (2.0, 0.0, 3.0, 0, 2, Level.HIGH, True, np.float32(2), 2.0):
            for host in (HOST, HOST[:1, :2]):
                assert_same(fused, function, host, a)


@pytest.mark.usefixtures("on_host")
def test_arguments_keep_their_identity_and_class():
    def function(x, y):
        return x * (x is y) + isinstance(y, np.ndarray)

    fused = kerna.fuse(function)
    for y in (HOST, HOST.copy(), np.array(2.0), 2.0, HOST):
        assert_same(fused, function, HOST, y)


@pytest.mark.usefixtures("on_host")
def test_a_skipped_trace_tells_zeros_and_nans_apart():
    def function(x, a, b):
        return x * math.copysign(1, a) + (b in (a,))

    fused = kerna.fuse(function)
    for a in (0.0, -0.0, math.nan, -math.nan):
        for b in (1.0, a):
            assert_same(fused, function, HOST, a, b)


class Metres(np.ndarray):
    def __array_ufunc__(self, *args, **options):
        raise TypeError("the units differ")


@pytest.mark.parametrize(
    "value",
    [HOST.view(np.matrix), np.ma.masked_array(HOST), HOST.view(Metres), np.poly1d([1.0, 2.0])],
    ids=lambda value: type(value).__name__,
)
def test_what_has_its_own_arithmetic_is_not_taken_for_an_array(x, value):
    for use in (kerna.fuse(lambda y: y * y), lambda y: x * y):
        with pytest.raises(TypeError, match=type(value).__name__ + ", whose arithmetic"):
            use(value)


@pytest.mark.usefixtures("on_host")
def test_a_plain_subclass_is_an_array_and_settings_are_not():
    class Tagged(np.ndarray):
        pass

    class Defaults:
        def __getattr__(self, name):
            return 2.0

    def function(x, settings, record, day):
        return x * settings.rate + record["shift"] + (day > np.datetime64("2000"))

    args = Defaults(), np.ones(1, [("shift", "f8")])[0], np.datetime64("2020")
    assert_same(kerna.fuse(function), function, HOST.view(Tagged), *args)


@pytest.mark.usefixtures("on_host")
def test_a_change_during_a_trace_is_not_kept(x, monkeypatch):
    rate, trace = 2.0, tracing.trace
    first, fused = rate, kerna.fuse(lambda x: x * rate)

    def interrupted(*args):
        nonlocal rate
        rate = 3.0
        return trace(*args)

    with monkeypatch.context() as patch:
        patch.setattr(tracing, "trace", interrupted)
        fused(x)
    rate = first
    assert_holds(fused(x), HOST * 2)


def is_array(value):
    return type(value) is np.ndarray


class Checked:
    def __init__(self, value):
        import numpy as own

        self.is_array = type(value) is own.ndarray


def guarded_division(x):
    try:
        with np.errstate(all="raise"):
            return 1 / (x - 1)
    except ArithmeticError:
        return x


def catching(attempt):
    def function(x):
        with contextlib.suppress(BaseException):
            return attempt(x)
        return x

    return function


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (catching(np.sort), "numpy.sort"),
        (catching(lambda x: x[0]), "cannot index"),
        (catching(lambda x: x.sum()[None]), "cannot index"),
        (catching(lambda x: x * {21: 2}[x.sum()]), "come to the host"),
        (catching(lambda x: x * float(f"{x.sum():.1f}")), "come to the host"),
        (catching(lambda x: x * (1 in x)), "come to the host"),
        (catching(lambda x: np.where(x > 0, x.astype("i1"), 300)), "OverflowError"),
        (lambda x: x * hasattr(x, "strides"), r"\.strides"),
        (lambda x: x * is_array(x), "use isinstance"),
        (lambda x: x * (type(x.sum()) in (np.float32, np.float64)), "use isinstance"),
        (lambda x: x * Checked(x).is_array, "use isinstance"),
        (lambda x: x * (type(x) is type(HOST)), "use isinstance"),
        (lambda x: x * globals()["is_array"](x), "use isinstance"),
        (lambda x: x * importlib.import_module(__name__).Checked(value=x).is_array, "isinstance"),
        (lambda x: np.asarray(x), "arrays already"),
        (lambda x: {"x": x}, "returns a dict"),
        (guarded_division, "FloatingPointError"),
        (lambda x: x * (x is HOST), "by another name"),
    ],
)
def test_a_refusal_cannot_be_missed(function, reason):
    fused = kerna.fuse(function)
    for _ in range(2):
        with pytest.raises(kerna.CompileError, match=reason):
            fused(HOST)


@pytest.mark.usefixtures("on_host")
def test_a_helper_that_is_chosen_by_name_is_checked_at_every_call():
    steps = SimpleNamespace(plain=lambda x: x + 1, exact=lambda x: x + 1 + is_array(x))
    fused = kerna.fuse(lambda x, name: getattr(steps, name)(x))
    for _ in range(3):
        assert_holds(fused(HOST, "plain"), HOST + 1)
    with pytest.raises(kerna.CompileError, match="use isinstance"):
        fused(HOST, "exact")
    assert sys.getprofile() is None


@pytest.mark.usefixtures("on_host")
def test_only_the_first_trace_is_watched_and_a_profiler_is_left_alone():
    hooks = []
    fused = kerna.fuse(lambda x: hooks.append(sys.getprofile()) or sum(x * k for k in (1, 2)))
    sys.setprofile(own := lambda *args: None)
    try:
        fused(HOST)
        assert sys.getprofile() is own
    finally:
        sys.setprofile(None)
    fused(HOST)
    fused(HOST)
    assert hooks[0] is own and hooks[1] is not None and hooks[2] is None


@pytest.mark.usefixtures("on_host")
def test_an_array_kept_from_another_call_is_refused(x):
    kept = []
    fused = kerna.fuse(lambda x: kept.append(x * 2) or x + kept[0])
    assert_holds(fused(x), 3 * HOST)
    for use in (lambda: fused(x + 1), lambda: kept[0] + 1):
        with pytest.raises(kerna.CompileError, match="another call"):
            use()


def test_a_device_array_from_outside_is_refused_on_either_side(x):
    for function in (lambda y: x * y, lambda y: y * x, lambda y: x ** y.sum()):
        with pytest.raises(kerna.CompileError, match="pass it as an argument"):
            kerna.fuse(function)(x)


def test_out_keeps_its_shape_and_type(x):
    def function(x, row):
        y, z, totals = np.zeros_like(x, "f4"), x + 0, np.zeros_like(row)
        np.add(row, 1, out=y)
        np.clip(row, 2, 2.5, out=z)
        np.sum((x * 9000).astype("f2"), axis=0, out=totals)
        return y.sum() + z + totals

    assert_same(kerna.fuse(function), function, HOST, HOST[0])
    grows = kerna.fuse(lambda x, y: np.add(x, 1, out=y + 1))
    assert_holds(grows(x[:1], x[:1]), HOST[:1] + 1)
    with pytest.raises(ValueError, match=r"\(2, 3\) does not fit \(1, 3\)"):
        grows(x, x[:1])


def test_a_reduction_works_in_the_type_of_out_and_needs_its_shape(ctx, x):
    halves, out = ctx.to_device(np.full((3, 2), 60000, "f2")), ctx.zeros(2, "f4")
    for reduce in (np.sum, np.add.reduce):
        out.fill(0)
        assert reduce(halves, axis=0, out=out) is out
        assert_holds(out, np.full(2, 180000, "f4"))
    with pytest.raises(ValueError, match="does not fit"):
        halves.sum(axis=0, out=ctx.zeros((4, 2), "f4"))
    assert np.clip(x, 2, 4, out=x) is x
    assert_holds(x, HOST.clip(2, 4))


def test_numbers_may_outnumber_a_kernels_parameters(ctx, monkeypatch):
    def euler(x, dt):
        for _ in range(300):
            x = x - dt * x
        return x

    def series(x, dt):
        return sum(x * (dt + step) for step in range(300))

    fused, loads = kerna.fuse(fma=False)(euler), counted(monkeypatch, program, "prepare")
    with ctx.selected():
        for dt in (0.01, 0.02):
            assert_same(fused, euler, HOST, dt)
    assert len(loads) == 1
    monkeypatch.setattr(fuse.Fused, "_plan", HostPlan)
    fused = kerna.fuse(series)
    for dt in (0.5, 0.25, 0.5):
        assert_same(fused, series, HOST, dt)


@pytest.mark.usefixtures("on_host")
def test_methods_and_types_as_arguments(x):
    class Model:
        rate = 2

        @kerna.fuse
        def step(self, x, dtype):
            return self.scaled(x).astype(dtype)

        @kerna.fuse
        def scaled(self, x):
            return x * self.rate

        @classmethod
        @kerna.fuse
        def shifted(cls, x):
            return x + cls.rate

    model = Model()
    for model.rate, dtype in [(3, np.float32), (4, int), (5, "f2"), (6, np.dtype("u1"))]:
        assert_holds(model.step(x, dtype), (HOST * model.rate).astype(dtype))
    assert_holds(Model.step(Model(), x, dtype=float), HOST * 2)
    assert_holds(model.shifted(x), HOST + 2)


@pytest.mark.usefixtures("on_host")
def test_an_unpickled_function_knows_the_originals_of_its_copies(x):
    def scaling(by):
        return lambda x: x * by

    triple, Pair = scaling(3), collections.namedtuple("Pair", "a b")

    def function(x, given):
        mode = getattr(given, "mode", given)
        if callable(given):
            return given(x) + (given is triple)
        return x * (mode is Mode.DOUBLE) + isinstance(given, Pair)

    fused = pickle.loads(pickle.dumps(kerna.fuse(function)))
    for given in (*Mode, SimpleNamespace(mode=Mode.DOUBLE), triple, scaling(4), Pair(1, 2), None):
        assert_same(fused, function, HOST, given)


def test_a_closed_context_is_let_go(device):
    fused = kerna.fuse(lambda x: x + 1)

    @Urutu("gpu")
    def kernel(a):
        a[tx] = 2  # noqa: F821
        return a

    with device.create_context() as context:
        a = context.zeros(4, "f4")
        kernel([4], [1], a)
        assert_holds(fused(a + 1), np.full(4, 4, "f4"))
    gone = weakref.ref(context)
    del a, context
    gc.collect()
    assert gone() is None


@pytest.mark.usefixtures("on_host")
def test_traces_that_are_never_met_again_do_not_pile_up(ctx, x, monkeypatch):
    monkeypatch.setattr(calls, "MOST_KEPT", 5)
    fused = kerna.fuse(lambda x, count, unused: sum([x] * count))
    gc.collect()
    before = len(ctx._compiled)
    for count in range(1, 30):
        assert_holds(fused(x, count, str(count)), HOST * count)
    assert len(ctx._compiled) <= before + 5


# Generated functions


def generated_source(rng):
    """A function of two arrays and two numbers, which also reads what `test_generated` changes."""
    arrays, scalars = ["x", "y"], ["a", "b", "G", "module.k", "2", "0.5", "len(x)", "helper(a)"]
    scalars += ["state.k", "items[0]", "int(a is b)"] * (rng.random() < 0.4)

    def number(depth=2):
        if not depth or rng.random() < 0.5:
            return rng.choice(scalars)
        forms = ["({} + {})", "({} * {})", "max({}, {})", "abs({})", "math.floor({})", "({} > {})"]
        return rng.choice([*forms, "np.float32({})"]).format(number(depth - 1), number(depth - 1))

    def whole(depth=2):
        if not depth:
            return rng.choice(arrays)
        forms = ["({0} + {1})", "({0} * {2})", "({2} - {0})", "({0} / 4)", "helper({0})"]
        forms += ["np.where({0} > {2}, {1}, {0})", "np.maximum({0}, {2})", "({0} - {1}.max())"]
        forms += ["np.clip({0}, {2}, 3)", "({0} if {2} > 1 else {1})", "np.full_like({0}, {2})"]
        return rng.choice(forms).format(whole(depth - 1), whole(rng.randrange(depth)), number())

    lines = []
    for name in "uvw":
        lines += [f"{name} = {whole()}", rng.choice([
            f"{name} += {whole(1)}",
            f"np.subtract({whole(1)}, {number()}, out={name})",
            f"for _ in range(int(b) % 3): {name} = {name} + {number()}",
            f"if isinstance({number()}, float): {name} = {name} * 2",
            f"{name} = {name} + ({name} > 1).sum()",
        ])]  # fmt: skip
        lines[-2] += " + 0"
        arrays.append(name)
    return "\n    ".join(["def function(x, y, a, b):", *lines, "return u + v, w"])


def compare_generated(seed, count, types):
    """Returns how many calls gave values, where the others failed both ways."""
    rng, module, state, items = random.Random(seed), ModuleType("m"), SimpleNamespace(), [0]
    scope = {"np": np, "math": math, "module": module, "state": state, "items": items}
    helpers = [lambda v: v + 1, lambda v: v * 2]
    exec(source := generated_source(rng), scope)
    function, agreed = scope["function"], 0
    fused = kerna.fuse(fma=False)(function)
    for call in range(count):
        if call % 6 == 0:
            dtypes, kind = rng.choices(types, k=2), rng.choice([float, float, int, np.float32])
            scope["G"], scope["helper"], module.k = 2.5, rng.choice(helpers), rng.randrange(3)
        scope["G"] = rng.choice([scope["G"]] * 4 + [rng.random()])
        state.k, items[0], rows = rng.random(), rng.randrange(3), rng.randrange(2, 4)
        shapes = [(rows, 3), rng.choice([(rows, 3)] * 4 + [(1, 3)])]
        data = np.random.default_rng(call)
        args = [data.integers(-9, 9, s).astype(t) for s, t in zip(shapes, dtypes, strict=True)]
        args += [kind(rng.choice([-1, 0, 1, 2, 3.25])) for _ in "ab"]
        try:
            expected = function(*args)
        except (TypeError, ValueError, OverflowError):
            with pytest.raises((kerna.CompileError, TypeError, ValueError, OverflowError)):
                fused(*args)
            continue
        for result, wanted in zip(fused(*args), expected, strict=True):
            np.testing.assert_array_equal(result.to_host(), wanted, source, strict=True)
        agreed += 1
    return agreed


@pytest.mark.usefixtures("on_host")
def test_generated_functions_follow_numpy_while_everything_changes():
    count = 20 * int(os.environ.get("KERNA_TEST_EXAMPLES", 2))
    types = ["f8", "f4", "f8", "f2", "i8"]
    assert sum(compare_generated(seed, 24, types) for seed in range(count)) > 8 * count


def test_generated_functions_follow_numpy_on_the_device(ctx):
    with ctx.selected():
        assert sum(compare_generated(seed, 3, ["f4"]) for seed in (1, 2)) > 2
