# Allocation, and copies to and from NumPy.

cdef type array_type = ArrayHandle
cdef object numpy_empty = numpy.empty


def set_array_type(type subclass):
    """Names the subclass of ArrayHandle that this module makes."""
    global array_type
    array_type = subclass


@cython.final
cdef class Element:
    """A NumPy type, and the library's terms for it."""

    cdef object dtype
    cdef kerna_dtype code
    cdef uint64_t size


cdef dict known_elements = {}


cdef Element find_element(spec):
    cdef Element element
    try:
        return <Element>known_elements[spec]
    except (KeyError, TypeError):
        element = Element.__new__(Element)
    element.dtype, element.code = _dtypes.resolve(spec)
    element.size = element.dtype.itemsize
    if element.code != KERNA_RECORD and isinstance(spec, (str, type, numpy.dtype)):
        known_elements[spec] = element
    return element


cdef int read_extents(extents, int64_t* out, int most, str what) except -1:
    """Reads an integer or a sequence of them, and returns how many there are."""
    cdef int overflow = 0
    cdef Py_ssize_t axis, count
    if type(extents) is int:
        out[0] = PyLong_AsLongLongAndOverflow(extents, &overflow)
        if not overflow:
            return 1
    elif type(extents) is tuple:
        count = len(<tuple>extents)
        if count > most:
            raise KernaValueError(f"a {what} has at most {most} dimensions, but this has {count}.")
        for axis in range(count):
            extent = (<tuple>extents)[axis]
            if type(extent) is not int:
                return read_extents(plain_extents(extents, what), out, most, what)
            out[axis] = PyLong_AsLongLongAndOverflow(extent, &overflow)
            if overflow:
                break
        else:
            return count
    else:
        return read_extents(plain_extents(extents, what), out, most, what)
    raise KernaValueError(f"the {what} {extents} does not fit in 64 bits.")


cpdef tuple plain_extents(extents, str what):
    """Turns any integer, or any sequence of them, into a tuple of ints."""
    try:
        if isinstance(extents, (tuple, list)) or getattr(extents, "ndim", 0):
            return tuple([int(index(extent)) for extent in extents])
        return (int(index(extents)),)
    except TypeError:
        raise KernaTypeError(
            f"a {what} is an integer or a tuple of integers, not {extents!r}.") from None


cdef tuple as_tuple(const int64_t* values, uint32_t count):
    return tuple([values[axis] for axis in range(count)])


cpdef kerna_order order_code(order) except -1:
    if order == "C":
        return KERNA_ROW_MAJOR
    if order == "F":
        return KERNA_COLUMN_MAJOR
    raise KernaValueError(f'an order is "C" (row-major) or "F" (column-major), not {order!r}.')


cdef kerna_memory memory_code(memory) except -1:
    if memory == "device":
        return KERNA_MEMORY_DEVICE
    if memory == "pinned":
        return KERNA_MEMORY_PINNED
    if memory == "managed":
        return KERNA_MEMORY_MANAGED
    raise KernaValueError(f'memory is "device", "pinned" or "managed", not {memory!r}.')


cdef class ArrayHandle(Waitable):
    cdef readonly ContextHandle context
    cdef readonly object dtype

    def __cinit__(self):
        self.release = <Release>kerna_array_release
        self.wait = <Wait>kerna_array_synchronize_for

    def __init__(self, uintptr_t handle, ContextHandle context not None, dtype):
        self.raw = <void*>handle
        self.context = context
        self.dtype = dtype

    @cython.final
    cdef int describe(self, kerna_array_info* info) except -1:
        info.struct_size = sizeof(kerna_array_info)
        return check(kerna_array_get_info(<kerna_array>self.raw, info))

    @property
    def shape(self):
        """The extent of each dimension."""
        cdef kerna_array_info info
        self.describe(&info)
        return as_tuple(info.shape, info.ndim)

    def _read_new(self, StreamHandle stream):
        cdef kerna_array_info info
        self.describe(&info)
        host = numpy_empty(as_tuple(info.shape, info.ndim), self.dtype,
                           "F" if info.order == KERNA_COLUMN_MAJOR else "C")
        self.transfer(host, stream, True)
        return host

    def _read(self, host, StreamHandle stream):
        self.transfer(host, stream, True)

    def _write(self, host, StreamHandle stream):
        self.transfer(host, stream, False)

    @cython.final
    cdef int transfer(self, host, StreamHandle stream, bint to_host) except -1:
        """Copies to or from a NumPy array, whose shape and type the caller has checked."""
        cdef kerna_array array = <kerna_array>self.raw
        cdef kerna_stream queue = raw_stream(stream)
        cdef kerna_status status = KERNA_ERROR_TIMEOUT
        cdef Py_buffer view
        PyObject_GetBuffer(host, &view, PyBUF_STRIDES | (PyBUF_WRITABLE if to_host else 0))
        try:
            while status == KERNA_ERROR_TIMEOUT:
                PyErr_CheckSignals()
                with nogil:
                    if to_host:
                        status = kerna_array_read(array, view.buf, <int64_t*>view.strides, queue,
                                                  WAIT_SLICE_NS)
                    else:
                        status = kerna_array_write(array, view.buf, <int64_t*>view.strides, queue,
                                                   WAIT_SLICE_NS)
            check(status)
        finally:
            PyBuffer_Release(&view)
        drop_returned_owners()
        return 0

    def _fill(self, value, StreamHandle stream):
        cdef kerna_arg arg
        cdef Scalar scalar
        cdef kerna_stream queue = raw_stream(stream)
        if not read_argument(value, &arg, &scalar):
            return False
        with nogil:
            check(kerna_array_fill(<kerna_array>self.raw, arg, queue))
        return True


cdef inline ArrayHandle unset_array(ContextHandle context, Element element):
    cdef ArrayHandle array = <ArrayHandle>array_type.__new__(array_type)
    array.context = context
    array.dtype = element.dtype
    return array


cdef class ContextHandle(Waitable):
    def __cinit__(self):
        self.release = <Release>kerna_context_release
        self.wait = <Wait>kerna_context_synchronize_for

    def close(self):
        """Refuses new objects. The context ends with the last of those that it made."""
        self._closed = True

    cpdef _check_open(self):
        if self._closed:
            raise HandleError("this context is closed; make another with create_context().")

    def empty(self, shape, dtype="float64", *, order=None, memory=None):
        """Makes an array whose elements are not set.

        `order` is "C" (the default) or "F"; `memory` is "device" (the default), "pinned" or
        "managed".
        """
        if self._closed:
            self._check_open()
        return self.allocate(shape, dtype, order, memory, False)

    def zeros(self, shape, dtype="float64", *, order=None, memory=None):
        """Makes an array of zeros. Takes what `empty` takes."""
        self._check_open()
        return self.allocate(shape, dtype, order, memory, True)

    def _allocate(self, shape, dtype, order=None, memory=None, bint zeroed=False):
        return self.allocate(shape, dtype, order, memory, zeroed)

    @cython.final
    cdef ArrayHandle allocate(self, shape, dtype, order, memory, bint zeroed):
        cdef int64_t[KERNA_MAX_DIMS] extents
        cdef uint32_t ndim = read_extents(shape, extents, KERNA_MAX_DIMS, "shape")
        cdef Element element = find_element(dtype)
        cdef kerna_array_options options
        memset(&options, 0, sizeof(options))
        options.struct_size = sizeof(options)
        options.item_bytes = element.size
        if order is not None:
            options.order = order_code(order)
        if memory is not None:
            options.memory = memory_code(memory)

        cdef ArrayHandle array = unset_array(self, element)
        cdef kerna_context context = <kerna_context>self.raw
        cdef kerna_array* out = <kerna_array*>&array.raw
        cdef kerna_status status
        cdef bint collected = False
        while True:
            with nogil:
                if zeroed:
                    status = kerna_array_zeros(context, element.code, ndim, extents, &options, out)
                else:
                    status = kerna_array_empty(context, element.code, ndim, extents, &options, out)
            if status != KERNA_ERROR_OUT_OF_MEMORY or collected:
                break
            # Unreachable cycles may hold arrays, and the collector cannot see how large they are.
            import gc
            gc.collect()
            collected = True
        check(status)
        drop_returned_owners()
        return array

    def _wrap(self, address, shape, dtype, strides, bint read_only, StreamHandle home, owner):
        cdef int64_t[KERNA_MAX_DIMS] extents
        cdef int64_t[KERNA_MAX_DIMS] steps
        cdef int ndim = read_extents(shape, extents, KERNA_MAX_DIMS, "shape")
        cdef kerna_foreign_memory memory
        memset(&memory, 0, sizeof(memory))
        memory.address = read_size(address, "an address")
        memory.is_read_only = read_only
        if strides is not None:
            if read_extents(strides, steps, KERNA_MAX_DIMS, "list of strides") != ndim:
                raise KernaValueError(f"the strides {strides} do not go with the shape {shape}.")
            memory.strides = steps
        return self.wrap_memory(find_element(dtype), ndim, extents, &memory, home, owner)

    @cython.final
    cdef ArrayHandle wrap_memory(self, Element element, uint32_t ndim, const int64_t* shape,
                                 kerna_foreign_memory* memory, StreamHandle home, owner):
        cdef ArrayHandle array = unset_array(self, element)
        memory.struct_size = sizeof(kerna_foreign_memory)
        memory.item_bytes = element.size
        memory.home = raw_stream(home)
        memory.deleter = return_owner
        memory.owner = hold_owner((owner, home))
        try:
            check(kerna_array_wrap(<kerna_context>self.raw, element.code, ndim, shape, memory,
                                   <kerna_array*>&array.raw))
        except:
            return_owner(memory.owner)
            raise
        finally:
            drop_returned_owners()
        return array


cpdef uint64_t read_size(value, str what) except? 0xFFFF_FFFF_FFFF_FFFF:
    """Reads a count of bytes or threads, or an address."""
    try:
        return index(value)
    except TypeError:
        raise KernaTypeError(f"{what} must be an integer, not {value!r}.") from None
    except OverflowError:
        raise KernaValueError(f"{what} must be from 0 to 2**64 - 1, not {value}.") from None
