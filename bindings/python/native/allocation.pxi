# Makes arrays, over the pool's memory or the caller's.

ctypedef kerna_status (*Wrap)(kerna_context, kerna_dtype, uint32_t, const int64_t*,
                              const kerna_foreign_memory*, kerna_array*) noexcept nogil

# Literals are interned, so the usual call compares no text.
cdef object USUAL_ORDER = "C", USUAL_MEMORY = "device"


cdef class ContextHandle(Waitable):
    # The device's number on CUDA, or -1, and CUDA's legacy stream once it has been needed.
    cdef public int _cuda_ordinal
    cdef public StreamHandle _legacy

    def __cinit__(self):
        self.release = <Release>kerna_context_release
        self.wait = <Wait>kerna_context_synchronize_for

    def close(self):
        """Refuses new objects. The context ends with the last of those that it made."""
        self._closed = True

    cpdef _check_open(self):
        if self._closed:
            raise HandleError("this context is closed; make another with create_context().")

    def empty(self, shape, dtype="float64", *, order="C", memory="device"):
        """Makes an array whose elements are not set.

        `order` is "C" or "F"; `memory` is "device", "pinned" or "managed".
        """
        if self._closed:
            self._check_open()
        return self.allocate(shape, dtype, order, memory, False)

    def zeros(self, shape, dtype="float64", *, order="C", memory="device"):
        """Makes an array of zeros. Takes what `empty` takes."""
        self._check_open()
        return self.allocate(shape, dtype, order, memory, True)

    @cython.final
    cdef ArrayHandle allocate(self, shape, dtype, order, memory, bint zeroed):
        cdef int64_t[KERNA_MAX_DIMS] extents
        cdef uint32_t ndim = read_extents(shape, extents, KERNA_MAX_DIMS, "shape")
        cdef Element element = find_element(dtype)
        cdef kerna_array_options options
        memset(&options, 0, sizeof(options))
        options.struct_size = sizeof(options)
        options.item_bytes = element.size
        if order is not USUAL_ORDER:
            options.order = order_code(order)
        if memory is not USUAL_MEMORY:
            options.memory = memory_code(memory)

        cdef ArrayHandle array = unset_array(self, element.dtype)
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
            collect_garbage()
            collected = True
        check(status)
        drop_returned_owners()
        return array

    cpdef ArrayHandle _wrap(self, address, shape, dtype, strides, bint read_only,
                            StreamHandle home, owner, bint pins=False):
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
        return self.wrap_memory(find_element(dtype), ndim, extents, &memory, home, owner, pins)

    @cython.final
    cdef ArrayHandle wrap_memory(self, Element element, uint32_t ndim, const int64_t* shape,
                                 kerna_foreign_memory* memory, StreamHandle home, owner,
                                 bint pins=False):
        cdef ArrayHandle array = unset_array(self, element.dtype)
        cdef kerna_context context = <kerna_context>self.raw
        cdef kerna_array* out = <kerna_array*>&array.raw
        cdef Wrap wrap = <Wrap>kerna_array_pin if pins else <Wrap>kerna_array_wrap
        memory.struct_size = sizeof(kerna_foreign_memory)
        memory.item_bytes = element.size
        memory.home = raw_stream(home)
        if owner is not None:
            memory.deleter = return_owner
            memory.owner = hold_owner((owner, home))
        try:
            if pins or has_callbacks:
                with nogil:
                    check(wrap(context, element.code, ndim, shape, memory, out))
            else:
                check(wrap(context, element.code, ndim, shape, memory, out))
        except:
            if owner is not None:
                return_owner(memory.owner)
            raise
        finally:
            drop_returned_owners()
        return array


cdef collect_garbage():
    """Unreachable cycles may hold arrays, and the collector cannot see how large they are."""
    import gc
    gc.collect()


def allocate(ContextHandle context not None, shape, dtype, order="C", memory="device",
             bint zeroed=False):
    """For a result, which an array can have even after its context is closed."""
    return context.allocate(shape, dtype, order, memory, zeroed)
