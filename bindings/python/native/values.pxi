# Reads element types, shapes, sizes and names of options.

@cython.final
cdef class Element:
    """A NumPy type, and the library's terms for it."""

    cdef object dtype
    cdef kerna_dtype code
    cdef uint64_t size


cdef object numpy_dtype = numpy.dtype
cdef dict known_elements = {}


cdef Element find_element(spec):
    cdef bint is_hashable = isinstance(spec, (str, type)) or isinstance(spec, numpy_dtype)
    cdef Element element = known_elements.get(spec) if is_hashable else None
    if element is not None:
        return element
    element = Element.__new__(Element)
    element.dtype, element.code = dtypes.resolve(spec)
    element.size = element.dtype.itemsize
    if element.code != KERNA_RECORD and is_hashable:
        known_elements[spec] = element
    element.code = records.code_of(element.dtype, element.code)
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


cdef dict MEMORY_NAMES = {
    KERNA_MEMORY_DEVICE: "device", KERNA_MEMORY_PINNED: "pinned", KERNA_MEMORY_MANAGED: "managed",
}


cdef kerna_memory memory_code(memory) except -1:
    for code, name in MEMORY_NAMES.items():
        if memory == name:
            return code
    raise KernaValueError(f'memory is "device", "pinned" or "managed", not {memory!r}.')


cpdef uint64_t read_size(value, str what) except? 0xFFFF_FFFF_FFFF_FFFF:
    """Reads a count of bytes or threads, or an address."""
    cdef int overflow
    cdef int64_t size = PyLong_AsLongLongAndOverflow(value, &overflow) if type(value) is int else -1
    if size >= 0:
        return size
    try:
        return index(value)
    except TypeError:
        raise KernaTypeError(f"{what} must be an integer, not {value!r}.") from None
    except OverflowError:
        raise KernaValueError(f"{what} must be from 0 to 2**64 - 1, not {value}.") from None
