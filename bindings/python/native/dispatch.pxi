# Launches of kernels written in Python, which are compiled for each set of argument types.
# `_jit/dispatch.py` does that, and serves every launch that this file cannot.

cdef enum:
    # Room for the size of dynamic shared memory, as a number and as OpenCL's `__local`.
    MOST_DISPATCHED_ARGS = USUAL_ARGS - 2
    IS_ARRAY = 1 << 24


cdef uint32_t kind_of_array(ArrayHandle array) except? 0:
    """Tells apart what `array_type` in dispatch.py does. 0 for records, which have no code."""
    cdef kerna_array_info info
    cdef uint32_t layout = 0
    if array._closed:
        return 0
    array.describe(&info)
    if info.dtype == KERNA_RECORD:
        return 0
    if info.ndim != 0 and info.strides[info.ndim - 1] != <int64_t>info.item_bytes:
        layout = 1 if info.strides[0] == <int64_t>info.item_bytes else 2
    array.kind = IS_ARRAY | layout << 16 | info.ndim << 8 | info.dtype
    return array.kind


cdef inline uint32_t kind_of(PyObject* value, const kerna_arg* arg) except? 0:
    if arg.kind == KERNA_ARG_ARRAY:
        return (<ArrayHandle>value).kind or kind_of_array(<ArrayHandle>value)
    if arg.kind == KERNA_ARG_INT:
        return KERNA_INT64
    if arg.kind == KERNA_ARG_FLOAT:
        return KERNA_FLOAT64
    if arg.kind == KERNA_ARG_VALUE and type_of(value) != <PyObject*>Argument:
        return arg.dtype
    return 0


@cython.final
cdef class Specialization:
    cdef uint32_t[MOST_DISPATCHED_ARGS] kinds
    cdef Py_ssize_t count
    cdef ContextHandle context
    cdef FunctionHandle function
    cdef bint takes_shared_size
    cdef Specialization next


cdef class KernelHandle:
    cdef Specialization first

    def _remember(self, list values, ContextHandle context, FunctionHandle function,
                  bint takes_shared_size):
        """Makes later launches with arguments of these types go straight to `function`."""
        cdef Specialization found = Specialization.__new__(Specialization)
        cdef kerna_arg arg
        cdef Scalar scalar
        found.count = len(values)
        if found.count > MOST_DISPATCHED_ARGS:
            return
        for position, value in enumerate(values):
            if not read_argument(<PyObject*>value, &arg, &scalar):
                return
            found.kinds[position] = kind_of(<PyObject*>value, &arg)
            if found.kinds[position] == 0:
                return
        if find_specialization(self, found.kinds, found.count, <PyObject*>context) is None:
            found.context, found.function = context, function
            found.takes_shared_size = takes_shared_size
            found.next, self.first = self.first, found
        # A closed context's functions would otherwise keep its memory for as long as the kernel.
        found = self.first
        while found.next is not None:
            if found.next.context._closed:
                found.next = found.next.next
            else:
                found = found.next

    def __getitem__(self, key):
        cdef PyObject* parts = <PyObject*>key
        cdef Py_ssize_t count = tuple_size(parts) if type_of(parts) == TUPLE_TYPE else 1
        if not 2 <= count <= 4:
            raise KernaTypeError("a launch is written kernel[grid, block](...), where a stream "
                                 f"and shared_bytes may follow the block; got [{key!r}].")
        result = new_launcher(self)
        cdef LauncherState* launcher = <LauncherState*><PyObject*>result
        launcher.call = dispatch
        launcher.config.ndim = max(
            read_launch_size(tuple_item(parts, 0), launcher.config.grid, "grid"),
            read_launch_size(tuple_item(parts, 1), launcher.config.block, "block"))
        if count > 2:
            choose_stream(launcher, self.own_stream(<object>tuple_item(parts, 2)),
                          <object>tuple_item(parts, 3) if count > 3 else None)
        return result

    def _for_threads(self, threads, block, stream, shared_bytes):
        """At least that many threads, in one dimension. A block of 0 is for Kerna to pick."""
        result = self[threads, block, stream, shared_bytes]
        cdef LauncherState* launcher = <LauncherState*><PyObject*>result
        launcher.counts_threads = launcher.config.may_overshoot = True
        if launcher.config.block[0] == 0:
            launcher.config.block[1] = launcher.config.block[2] = 0
        return result

    @cython.final
    cdef own_stream(self, stream):
        if stream is None or isinstance(stream, StreamHandle):
            return stream
        if type(stream) is int and stream == 0:
            return None
        return self._current_context()._stream_or_default(stream)


cdef inline Specialization find_specialization(KernelHandle kernel, const uint32_t* kinds,
                                               Py_ssize_t count, PyObject* context):
    cdef Specialization found = kernel.first
    while found is not None:
        if (<PyObject*>found.context == context and found.count == count
                and memcmp(found.kinds, kinds, count * sizeof(uint32_t)) == 0):
            break
        found = found.next
    return found


cdef object dispatch(PyObject* self, PyObject** values, size_t flagged_count, PyObject* keywords):
    cdef LauncherState* launcher = <LauncherState*>self
    cdef Py_ssize_t position, count = ARGUMENT_COUNT(flagged_count)
    if keywords != NULL and <object>keywords:
        raise KernaTypeError("a kernel takes its arguments by position, "
                             f"not as {(<object>keywords)[0]}=.")
    if count > MOST_DISPATCHED_ARGS or not launch_if_known(launcher, values, count):
        dispatch_slowly(launcher, [<object>values[position] for position in range(count)])


cdef bint launch_if_known(LauncherState* launcher, PyObject** values, Py_ssize_t count) except -1:
    cdef kerna_arg[USUAL_ARGS] args
    cdef Scalar[USUAL_ARGS] scalars
    cdef uint32_t[USUAL_ARGS] kinds
    cdef PyObject* context = NULL
    cdef Py_ssize_t position
    for position in range(count):
        if not read_argument(values[position], &args[position], &scalars[position]):
            return False
        kinds[position] = kind_of(values[position], &args[position])
        if context == NULL and args[position].kind == KERNA_ARG_ARRAY:
            context = <PyObject*>(<ArrayHandle>values[position]).context
    if context == NULL:
        current = (<object>launcher.function)._current_context()
        context = <PyObject*>current
    cdef Specialization found = find_specialization(<KernelHandle>launcher.function, kinds, count,
                                                    context)
    if found is None:
        return False
    if found.takes_shared_size:
        args[count] = kerna_arg_uint(launcher.config.shared_bytes)
        args[count + 1] = kerna_arg_local(launcher.config.shared_bytes or 1)
        count += 2
    enqueue(launcher, found.function, args, count)
    return True


cdef int dispatch_slowly(LauncherState* launcher, list values) except -1:
    cdef kerna_launch_config* config = &launcher.config
    kernel = <object>launcher.function
    if len(values) <= MOST_DISPATCHED_ARGS and launch_borrowed(launcher, kernel, values[:]):
        return 0
    kernel._prepare_and_launch(
        values, as_tuple(<int64_t*>config.grid, config.ndim),
        as_tuple(<int64_t*>config.block, config.ndim),
        None if launcher.stream == NULL else <object>launcher.stream,
        config.shared_bytes, launcher.counts_threads)
    return 0


cdef bint launch_borrowed(LauncherState* launcher, KernelHandle kernel, list values) except -1:
    """Serves a launch whose arrays are PyTorch's or CuPy's."""
    cdef kerna_arg[USUAL_ARGS] args
    cdef Scalar[USUAL_ARGS] scalars
    cdef (PyObject*)[USUAL_ARGS] borrowed
    if kernel.first is None or kernel.first.context._cuda_ordinal < 0:
        return False
    for value in values:
        if isinstance(value, ArrayHandle):
            context = (<ArrayHandle>value).context
            break
    else:
        context = kernel._current_context()
    if not read_or_borrow(context, values, args, scalars):
        return False
    for position, value in enumerate(values):
        borrowed[position] = <PyObject*>value
    return launch_if_known(launcher, borrowed, len(values))
