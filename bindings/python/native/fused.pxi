# Calls of fused functions, and so of arrays' operators. `_jit/fuse.py` traces them, and leaves a
# shortcut here for calls whose arguments are of the same kinds. Such a call runs no Python. The
# shortcut only accepts: whatever it cannot serve goes back there, which writes the errors.

cdef enum:
    MOST_SHORTCUT_ARGS = 24
    MOST_SHORTCUT_KEYS = 512
    MOST_SHORTCUTS_PER_KEY = 8
    # An array's kind is odd, unlike the address that stands for any other argument's.
    OPERAND_IS_ARRAY = 1
    OPERAND_IS_EMPTY = 2
    OPERAND_HAS_NO_AXES = 4
    OPERAND_IS_SCALAR = 8


@cython.final
cdef class Replay:
    """Stands in for a trace: checks that it would be the same again, and computes its numbers.

    `tracer/guards.py` makes the checks, and `tracer/numbers.py` the steps.
    """

    cdef list checks, steps, numbers, computed
    cdef object fingerprint

    def __init__(self, list checks, list steps, list numbers, list computed, fingerprint):
        self.checks, self.steps, self.numbers, self.computed = checks, steps, numbers, computed
        self.fingerprint = fingerprint

    cpdef bint add_numbers(self, list slots) except -1:
        """Appends them to the arguments. False if the function would now take another course."""
        cdef list values = None
        for read, value in self.checks:
            if read() is not value:
                return False
        if self.steps:
            values = slots[:]
            try:
                if not self.compute(values):
                    return False
            except (ArithmeticError, ValueError):
                return False  # Tracing again raises it, from the user's own line.
        if self.numbers:
            slots += self.numbers
            for slot, place in self.computed:
                slots[slot] = values[place]
        return True

    cdef bint compute(self, list values) except -1:
        cdef tuple operands
        for function, operands, kind, promised in self.steps:
            if len(operands) == 0:
                result = function
            elif len(operands) == 1:
                result = function(values[operands[0]])
            else:
                result = function(*[values[place] for place in operands])
            if type(result) is not kind or not (
                    promised is None or promised is result or promised == self.fingerprint(result)):
                return False
            values.append(result)
        return True


ctypedef struct Kinds:
    # The context, the kind of the array that takes the result, and those of the arguments.
    uintptr_t words[MOST_SHORTCUT_ARGS + 2]
    Py_ssize_t count


cdef inline uintptr_t kind_of_operand(ArrayHandle array) except 0:
    cdef kerna_array_info info
    cdef uint32_t axis, kind
    if array.operand_kind == 0:
        array.describe(&info)
        kind = OPERAND_IS_ARRAY | info.ndim << 4 | <uint32_t>info.dtype << 12
        for axis in range(info.ndim):
            if info.shape[axis] == 0:
                kind |= OPERAND_IS_EMPTY
        array.operand_kind = kind if info.ndim else kind | OPERAND_HAS_NO_AXES
    if array.operand_kind & OPERAND_HAS_NO_AXES and hasattr(array, "_scalar_of"):
        return array.operand_kind | OPERAND_IS_SCALAR
    return array.operand_kind


cdef object read_kinds(list values, ArrayHandle out, Kinds* kinds):
    """Returns their key. None if there are too many, if none is an array, or if one is empty."""
    cdef PyObject* context = NULL
    cdef uintptr_t word, flags = 0, key = 0
    cdef Py_ssize_t at, count = len(values)
    if count > MOST_SHORTCUT_ARGS:
        return None
    for at in range(count):
        value = values[at]
        if type_of(<PyObject*>value) == <PyObject*>array_type:
            word = kind_of_operand(<ArrayHandle>value)
            flags |= word
            if context == NULL:
                context = <PyObject*>(<ArrayHandle>value).context
        elif value is None or value is True or value is False:
            word = <uintptr_t><PyObject*>value
        else:
            word = <uintptr_t>type_of(<PyObject*>value)
        kinds.words[at + 2] = word
    kinds.words[1] = 0 if out is None else kind_of_operand(out)
    kinds.words[0], kinds.count = <uintptr_t>context, count + 2
    if context == NULL or (flags | kinds.words[1]) & OPERAND_IS_EMPTY:
        return None
    for at in range(kinds.count):
        key = (key ^ kinds.words[at]) * 0x9E3779B97F4A7C15ULL
    return <long>(key >> 35)


@cython.final
cdef class Shortcut:
    cdef Kinds kinds
    cdef Replay replay
    # A weak reference. The context keeps the plan, and must not be kept by the function.
    cdef object plan
    cdef tuple scalars
    cdef object pack


cdef class FusedHandle:
    # Lists of shortcuts, which are replaced and never changed, by `read_kinds`' key.
    cdef dict shortcuts

    def __cinit__(self):
        self.shortcuts = {}

    def __call__(self, /, *args, **named):
        result = None if named else take_shortcut(self, list(args), None, None)
        return self._call(args, named) if result is None else result

    def _remember(self, list values, ArrayHandle out, Replay replay not None, Plan plan not None,
                  tuple scalars, pack):
        """`values` are arrays, None, bools, and numbers of classes that are never destroyed."""
        cdef Shortcut new = Shortcut.__new__(Shortcut)
        key = read_kinds(values, out, &new.kinds)
        if key is None:
            return
        new.replay, new.plan, new.scalars, new.pack = replay, weakref.ref(plan), scalars, pack
        if len(self.shortcuts) >= MOST_SHORTCUT_KEYS:
            self.shortcuts.clear()
        others = [each for each in self.shortcuts.get(key, ())
                  if (<Shortcut>each).replay is not replay]
        self.shortcuts[key] = [new, *others[:MOST_SHORTCUTS_PER_KEY - 1]]

    def _take_shortcut(self, list values not None, ArrayHandle out, StreamHandle stream):
        """The call's result, or None. This uses up `values`."""
        return take_shortcut(self, values, out, stream)


cdef object take_shortcut(FusedHandle function, list slots, ArrayHandle out, StreamHandle stream):
    cdef Kinds kinds
    cdef Shortcut shortcut
    cdef Plan plan
    # A recording takes expressions that name no stream, and marks the scalars that it makes.
    found = None if recordings else function.shortcuts.get(read_kinds(slots, out, &kinds))
    if found is None:
        return None
    for each in <list>found:
        shortcut = <Shortcut>each
        if (shortcut.kinds.count == kinds.count
                and memcmp(shortcut.kinds.words, kinds.words, kinds.count * sizeof(uintptr_t)) == 0):
            plan = <Plan>shortcut.plan()
            if plan is not None and shortcut.replay.add_numbers(slots):
                break
    else:
        return None

    if out is not None:
        slots.append(out)
    cdef kerna_status status = plan.enqueue(slots, stream)
    if status == KERNA_ERROR_VALUE:
        return None  # Shapes do not fit, or `out` is read-only. Nothing has been written to it.
    check(status)
    if out is not None:
        return out
    for at in shortcut.scalars:
        slots[<Py_ssize_t>plan.results[at]]._scalar_of = None
    if shortcut.pack is None:
        return slots[<Py_ssize_t>plan.results[0]]
    return shortcut.pack(plan.results_in(slots))


# By the names of their special methods.
cdef dict operators = {}


def set_operators(dict functions):
    operators.update(functions)


cdef inline object operate(str method, list operands, ArrayHandle out):
    function = operators.get(method)
    return None if function is None else take_shortcut(<FusedHandle>function, operands, out, None)


cdef object inherited(ArrayHandle array, str method):
    """The method of the array's next base class, for calls that have no shortcut."""
    return getattr(super(ArrayHandle, array), method)


cdef object unary(ArrayHandle array, str method):
    result = operate(method, [array], None)
    return inherited(array, method)() if result is None else result


cdef object forward(ArrayHandle array, str method, other):
    result = operate(method, [array, other], None)
    return inherited(array, method)(other) if result is None else result


cdef object reflected(ArrayHandle array, str method, other):
    result = operate(method, [other, array], None)
    return inherited(array, method)(other) if result is None else result


cdef object in_place(ArrayHandle array, str method, other):
    if not recordings and kind_of_operand(array) & OPERAND_IS_SCALAR:
        return NotImplemented  # As in NumPy, `total += 1` makes a new scalar.
    result = operate(method, [array, other], array)
    return inherited(array, method)(other) if result is None else result
