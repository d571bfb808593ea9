# Launches. Only arguments that need no thought are read here; `_arguments.py` turns the rest into
# these. The library does all the checking.

ctypedef struct Scalar:
    double parts[2]

# Launches with more arguments than this take their space from the heap.
cdef enum:
    USUAL_ARGS = 32

cdef dict scalar_codes = _dtypes.SCALAR_CODES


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


cdef inline bint read_argument(value, kerna_arg* arg, Scalar* scalar) except -1:
    """Fills `arg`, which may point into `scalar` or `value`. False if `value` needs converting."""
    cdef int overflow = 0
    kind = type(value)
    if kind is array_type:
        arg[0] = kerna_arg_array(<kerna_array>(<Handle>value).raw)
    elif kind is int:
        arg[0] = kerna_arg_int(PyLong_AsLongLongAndOverflow(value, &overflow))
        if overflow:
            if not 0 < value < 1 << 64:
                return False
            arg[0] = kerna_arg_uint(value)
    elif kind is float:
        arg[0] = kerna_arg_float(PyFloat_AsDouble(value))
    else:
        return read_rarer_argument(value, arg, scalar)
    return True


cdef bint read_rarer_argument(value, kerna_arg* arg, Scalar* scalar) except -1:
    cdef Py_buffer view
    code = scalar_codes.get(type(value))
    if code is not None:
        PyObject_GetBuffer(value, &view, PyBUF_SIMPLE)
        memcpy(scalar, view.buf, view.len)
        arg[0] = kerna_arg_value(code, scalar, view.len)
        PyBuffer_Release(&view)
    elif value is None:
        arg[0] = kerna_arg_null()
    elif type(value) is bool:
        (<uint8_t*>scalar)[0] = value is True
        arg[0] = kerna_arg_value(KERNA_BOOL, scalar, 1)
    elif type(value) is Argument:
        arg[0] = (<Argument>value).arg
    elif isinstance(value, TextureHandle):
        arg[0] = kerna_arg_texture(<kerna_texture>(<Handle>value).raw)
    elif isinstance(value, ArrayHandle):
        arg[0] = kerna_arg_array(<kerna_array>(<Handle>value).raw)
    else:
        return False
    return True


def needs_converting(value):
    cdef kerna_arg arg
    cdef Scalar scalar
    return not read_argument(value, &arg, &scalar)


cdef inline uint32_t read_launch_size(extents, uint64_t* out, str what) except 0:
    cdef int axis, count = read_extents(extents, <int64_t*>out, 3, what)
    if count == 0:
        raise KernaValueError(f"a {what} has one, two or three dimensions, but this has none.")
    for axis in range(count):
        if <int64_t>out[axis] < 0:
            raise KernaValueError(f"a {what} cannot be negative, but this is {extents}.")
    for axis in range(count, 3):
        out[axis] = 1
    return count


@cython.final
@cython.no_gc
cdef class Launcher:
    """A kernel with its grid, block and stream. Calling it launches the kernel."""

    cdef FunctionHandle function
    cdef readonly StreamHandle _stream
    cdef kerna_launch_config config
    cdef bint counts_threads

    def __init__(self):
        raise KernaTypeError("a Launcher comes from function[grid, block].")

    cdef int choose(self, stream, shared_bytes) except -1:
        if stream is not None:
            if not isinstance(stream, StreamHandle):
                stream = self.function.context._stream_or_default(stream)
            self._stream = stream
            self.config.stream = raw_stream(self._stream)
        if shared_bytes is not None:
            self.config.shared_bytes = read_size(shared_bytes, "shared_bytes")
        return 0

    def __call__(self, *values):
        cdef kerna_arg[USUAL_ARGS] usual_args
        cdef Scalar[USUAL_ARGS] usual_scalars
        cdef Py_ssize_t count = len(values)
        cdef kerna_arg* args
        cdef bint launched
        if count <= USUAL_ARGS:
            launched = self.launch(values, count, usual_args, usual_scalars)
        else:
            args = <kerna_arg*>malloc(count * (sizeof(kerna_arg) + sizeof(Scalar)))
            if args == NULL:
                raise MemoryError()
            try:
                launched = self.launch(values, count, args, <Scalar*>(args + count))
            finally:
                free(args)
        if not launched:
            self.function._convert_and_launch(self, values)

    cdef inline bint launch(self, tuple values, Py_ssize_t count, kerna_arg* args,
                            Scalar* scalars) except -1:
        cdef kerna_function function = <kerna_function>self.function.raw
        cdef kerna_status status
        cdef Py_ssize_t position
        for position in range(count):
            if not read_argument(values[position], args + position, scalars + position):
                return False
        # A launch blocks while the driver's queue is full.
        with nogil:
            if self.counts_threads:
                status = kerna_launch_threads(function, &self.config, args, count)
            else:
                status = kerna_launch(function, &self.config, args, count)
        if status != KERNA_OK:
            check(status)
        return True


cdef class FunctionHandle(Handle):
    cdef readonly ContextHandle context

    def __cinit__(self):
        self.release = <Release>kerna_function_release

    def __init__(self, uintptr_t handle, ContextHandle context not None):
        self.raw = <void*>handle
        self.context = context

    @cython.final
    cdef inline Launcher launcher(self, grid, block, str grid_name):
        cdef Launcher launcher = Launcher.__new__(Launcher)
        launcher.function = self
        launcher.config.struct_size = sizeof(kerna_launch_config)
        launcher.config.ndim = read_launch_size(grid, launcher.config.grid, grid_name)
        if block is not NO_BLOCK:
            launcher.config.ndim = max(launcher.config.ndim,
                                       read_launch_size(block, launcher.config.block, "block"))
        return launcher

    def __getitem__(self, key):
        cdef Py_ssize_t count = len(<tuple>key) if type(key) is tuple else 1
        if not 2 <= count <= 4:
            raise KernaTypeError("a launch is written function[grid, block](...), where a stream "
                               f"and shared_bytes may follow the block; got [{key!r}].")
        cdef tuple parts = <tuple>key
        cdef Launcher launcher = self.launcher(parts[0], parts[1], "grid")
        if count > 2:
            launcher.choose(parts[2], parts[3] if count > 3 else None)
        return launcher

    def for_threads(self, threads, block=None, stream=None, shared_bytes=0, *,
                    bint may_overshoot=False):
        """Sizes a launch by its threads, in one to three dimensions. Kerna may pick the block.

        Exactly that many threads run, so the block must divide them. A kernel that checks its
        own bounds should pass `may_overshoot`, which rounds up to whole blocks of a good size.
        """
        cdef Launcher launcher = self.launcher(threads, NO_BLOCK if block is None else block,
                                               "thread count")
        launcher.counts_threads = True
        launcher.config.may_overshoot = may_overshoot
        launcher.choose(stream, shared_bytes)
        return launcher


cdef object NO_BLOCK = object()
