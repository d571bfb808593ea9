# Wrapping PyTorch's or CuPy's memory costs more than the rest of its launch, and their pools hand
# out the same addresses again and again. So launches keep their latest wrappings.
#
# These own nothing, and may outlast their memory. One is used only for an array that has just given
# the same description, only on the legacy stream, and only to launch, which needs no more than that.

cdef enum:
    WRAPPING_BITS = 8


@cython.final
cdef class Wrapping:
    cdef ArrayHandle array
    cdef uint64_t address
    cdef uint32_t ndim, is_read_only
    cdef bint is_dense
    cdef int64_t[KERNA_MAX_DIMS] shape
    cdef int64_t[KERNA_MAX_DIMS] strides


cdef list wrappings = [None] * (1 << WRAPPING_BITS)


cdef ArrayHandle wrap_or_reuse(ContextHandle context, Element element, uint32_t ndim,
                               const int64_t* shape, kerna_foreign_memory* memory):
    cdef size_t place = memory.address * 0x9E3779B97F4A7C15ULL >> (64 - WRAPPING_BITS)
    cdef size_t nbytes = ndim * sizeof(int64_t)
    cdef bint is_dense = memory.strides == NULL
    cdef Wrapping known = wrappings[place]
    if (known is not None and known.address == memory.address and known.array.context is context
            and known.array.dtype is element.dtype and known.is_read_only == memory.is_read_only
            and known.ndim == ndim and memcmp(known.shape, shape, nbytes) == 0
            and known.is_dense == is_dense
            and (is_dense or memcmp(known.strides, memory.strides, nbytes) == 0)):
        return known.array

    known = Wrapping.__new__(Wrapping)
    known.array = context.wrap_memory(element, ndim, shape, memory, context._legacy, None)
    known.address, known.ndim, known.is_read_only = memory.address, ndim, memory.is_read_only
    known.is_dense = is_dense
    memcpy(known.shape, shape, nbytes)
    if not is_dense:
        memcpy(known.strides, memory.strides, nbytes)
    wrappings[place] = known
    return known.array
