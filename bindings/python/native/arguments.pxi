# Reads the kernel arguments that need no thought; `_arguments.py` turns the rest into these.

ctypedef struct Scalar:
    double parts[2]

cdef dict scalar_codes = dtypes.SCALAR_CODES


@cython.final
cdef class Argument:
    """A kernel argument of a stated kind, as `kerna.local` and `kerna.unchecked` make."""

    cdef kerna_arg arg
    cdef object payload

    def __init__(self, kerna_arg_kind kind, uint64_t bits=0, payload=None, kerna_dtype dtype=0):
        self.arg = kerna_arg_bits(kind, bits)
        self.arg.dtype = dtype
        self.payload = payload
        if isinstance(payload, Handle):
            self.arg.pointer = (<Handle>payload).raw
        elif payload is not None:
            self.arg.pointer = <const char*>payload
            self.arg.bits = len(payload)

    def __reduce__(self):
        import kerna
        if self.arg.kind == KERNA_ARG_LOCAL:
            return kerna.local, (self.arg.bits,)
        if self.arg.kind == KERNA_ARG_UNCHECKED:
            return kerna.unchecked, (self.payload,)
        raise KernaTypeError("a device address cannot be pickled; send the array.")


# Borrowed references save a count up and down for each argument.
cdef extern from "Python.h":
    PyObject* FLOAT_TYPE "(PyObject*)&PyFloat_Type"
    PyObject* INT_TYPE "(PyObject*)&PyLong_Type"
    PyObject* TUPLE_TYPE "(PyObject*)&PyTuple_Type"
    PyObject* type_of "(PyObject*)Py_TYPE"(PyObject* value)
    long long as_integer "PyLong_AsLongLongAndOverflow"(PyObject* value, int* overflow)
    double as_double "PyFloat_AsDouble"(PyObject* value)
    Py_ssize_t tuple_size "PyTuple_Size"(PyObject* values)
    PyObject* tuple_item "PyTuple_GetItem"(PyObject* values, Py_ssize_t position)


cdef inline bint read_argument(PyObject* value, kerna_arg* arg, Scalar* scalar) except -1:
    """Fills `arg`, which may point into `scalar` or `value`. False if `value` needs converting."""
    cdef PyObject* kind = type_of(value)
    cdef int overflow
    if kind == <PyObject*>array_type:
        arg[0] = kerna_arg_array(<kerna_array>(<Handle>value).raw)
        return True
    if kind == INT_TYPE:
        arg[0] = kerna_arg_int(as_integer(value, &overflow))
        if not overflow:
            return True
    elif kind == FLOAT_TYPE:
        arg[0] = kerna_arg_float(as_double(value))
        return True
    elif kind == <PyObject*>lent_kind:
        return False
    return read_rarer_argument(<object>value, arg, scalar)


cdef bint read_rarer_argument(value, kerna_arg* arg, Scalar* scalar) except -1:
    cdef Py_buffer view
    code = scalar_codes.get(type(value))
    if code is not None:
        PyObject_GetBuffer(value, &view, PyBUF_SIMPLE)
        memcpy(scalar, view.buf, view.len)
        arg[0] = kerna_arg_value(code, scalar, view.len)
        PyBuffer_Release(&view)
    elif type(value) is int and 0 < value < 1 << 64:
        arg[0] = kerna_arg_uint(value)
    elif value is None:
        arg[0] = kerna_arg_null()
    elif type(value) is bool:
        (<uint8_t*>scalar)[0] = value is True
        arg[0] = kerna_arg_value(KERNA_BOOL, scalar, 1)
    elif type(value) is Argument:
        arg[0] = (<Argument>value).arg
    elif isinstance(value, TextureHandle):
        arg[0] = kerna_arg_texture(<kerna_texture>(<Handle>value).raw)
    elif isinstance(value, TensorMapHandle):
        arg[0] = kerna_arg_tensor_map(<kerna_tensor_map>(<Handle>value).raw)
    elif isinstance(value, ArrayHandle):
        arg[0] = kerna_arg_array(<kerna_array>(<Handle>value).raw)
    else:
        return False
    return True


def needs_converting(value):
    cdef kerna_arg arg
    cdef Scalar scalar
    return not read_argument(<PyObject*>value, &arg, &scalar)
