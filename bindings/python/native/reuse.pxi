# The fast path for a launch on PyTorch's and CuPy's arrays. It only accepts: `borrow` takes the
# rest, and writes the errors.
#
# The protocols build objects for each array, and wrapping its memory costs more than the rest of
# the launch. But these libraries' pools hand out the same addresses again and again. So this reads
# an array's layout in the cheapest way that its library has, and keeps the latest wrappings.
#
# These own nothing, and may outlast their memory. One is used only for an array that has just given
# the same description, only on the legacy stream, and only to launch, which needs no more than that.

cdef extern from "Python.h":
    # Unlike Cython's calls in the limited API, this builds no tuple.
    object call_with "PyObject_CallFunctionObjArgs"(function, ...)

cdef enum:
    WRAPPING_BITS = 8

# Bits for the libraries that a launch has found to be working on the legacy stream.
cdef enum:
    TORCH_IS_ON_LEGACY = 1
    CUPY_IS_ON_LEGACY = 2


@cython.final
cdef class Wrapping:
    cdef ArrayHandle array
    cdef uint64_t address
    cdef uint32_t ndim
    cdef int64_t[KERNA_MAX_DIMS] shape
    cdef int64_t[KERNA_MAX_DIMS] strides


cdef list wrappings = [None] * (1 << WRAPPING_BITS)


cdef ArrayHandle wrap_or_reuse(ContextHandle context, Element element, uint64_t address,
                               uint32_t ndim, const int64_t* shape, const int64_t* strides):
    cdef size_t place = address * 0x9E3779B97F4A7C15ULL >> (64 - WRAPPING_BITS)
    cdef size_t nbytes = ndim * sizeof(int64_t)
    cdef Wrapping known = <Wrapping>wrappings[place]
    if (known is not None and known.address == address and known.array.context is context
            and known.array.dtype is element.dtype and known.ndim == ndim
            and memcmp(known.shape, shape, nbytes) == 0
            and memcmp(known.strides, strides, nbytes) == 0):
        return known.array

    cdef kerna_foreign_memory memory
    memset(&memory, 0, sizeof(memory))
    memory.address, memory.strides = address, strides
    known = Wrapping.__new__(Wrapping)
    known.address, known.ndim = address, ndim
    memcpy(known.shape, shape, nbytes)
    memcpy(known.strides, strides, nbytes)
    known.array = context.wrap_memory(element, ndim, shape, &memory, context._legacy, None)
    wrappings[place] = known
    return known.array


cdef class Lender:
    """Reads one class of array, none of which is read-only."""

    cdef Element latest  # Most programs' arrays are of one type.

    cdef ArrayHandle lend(self, ContextHandle context, value, int* streams):
        return None


@cython.final
cdef class TorchLender(Lender):
    cdef DLPackExchangeAPI* api
    cdef object is_neg
    cdef dict elements
    cdef uint32_t latest_key

    cdef ArrayHandle lend(self, ContextHandle context, value, int* streams):
        cdef DLTensor tensor
        cdef int64_t[KERNA_MAX_DIMS] shape
        cdef int64_t[KERNA_MAX_DIMS] strides
        cdef void* stream = NULL
        cdef int axis
        if call_with(self.is_neg, <PyObject*>value, NULL):
            return None
        self.api.dltensor_from_py_object_no_sync(<void*>value, &tensor)
        if (tensor.device.device_type != kDLCUDA or tensor.device.device_id != context._cuda_ordinal
                or tensor.ndim > KERNA_MAX_DIMS or (tensor.ndim and tensor.strides == NULL)):
            return None
        # These point into the tensor, which another thread may change once Python has run.
        memcpy(shape, tensor.shape, tensor.ndim * sizeof(int64_t))
        for axis in range(tensor.ndim):
            strides[axis] = tensor.strides[axis] * (tensor.dtype.bits // 8)
        cdef Element element = self.element_of(tensor.dtype)
        if element is None or (tensor.dtype.code == kDLComplex and value.is_conj()):
            return None
        if not streams[0] & TORCH_IS_ON_LEGACY:
            self.api.current_work_stream(kDLCUDA, tensor.device.device_id, &stream)
            if <uintptr_t>stream > 1:
                return None
            streams[0] |= TORCH_IS_ON_LEGACY
        return wrap_or_reuse(context, element, <uintptr_t>tensor.data + tensor.byte_offset,
                             tensor.ndim, shape, strides)

    cdef inline Element element_of(self, DLDataType dtype):
        cdef uint32_t key = <uint32_t>dtype.lanes << 16 | dtype.code << 8 | dtype.bits
        if key == self.latest_key:
            return self.latest
        element = self.elements.get(key)
        if element is None and dtype.lanes == 1 and (dtype.code, dtype.bits) in dlpack_names:
            element = self.elements[key] = find_element(dlpack_names[dtype.code, dtype.bits])
        self.latest, self.latest_key = <Element>element, key
        return <Element>element


@cython.final
cdef class CupyLender(Lender):
    cdef object current_stream
    # CuPy's object for the legacy stream. Its number, 0, may also mean each thread's own.
    cdef object legacy

    cdef ArrayHandle lend(self, ContextHandle context, value, int* streams):
        cdef int64_t[KERNA_MAX_DIMS] shape
        cdef int64_t[KERNA_MAX_DIMS] strides
        if not streams[0] & CUPY_IS_ON_LEGACY:
            stream = self.current_stream()
            if stream is not self.legacy:
                if stream.ptr > 1 or value.__cuda_array_interface__.get("stream") != 1:
                    return None
                self.legacy = stream
            streams[0] |= CUPY_IS_ON_LEGACY
        dtype, memory = value.dtype, value.data
        cdef Element element = self.latest
        if element is None or element.dtype is not dtype:
            element = known_elements.get(dtype)
            if element is None and dtype.type in scalar_codes:
                element = find_element(dtype)
            self.latest = element
        # The element's own type is in the device's byte order.
        if (element is None or element.dtype is not dtype
                or <int>memory.device_id != context._cuda_ordinal):
            return None
        cdef int ndim = read_extents(value.shape, shape, KERNA_MAX_DIMS, "shape")
        read_extents(value.strides, strides, KERNA_MAX_DIMS, "list of strides")
        return wrap_or_reuse(context, element, memory.ptr, ndim, shape, strides)


cdef dict lenders = {}
# The class that last lent an array, and its reader. Other arguments never take their place.
cdef object lent_kind = None
cdef Lender latest_lender = None


cdef Lender make_lender(kind):
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    cdef TorchLender of_torch
    cdef CupyLender of_cupy
    if kind is getattr(cupy, "ndarray", None):
        of_cupy = CupyLender()
        of_cupy.current_stream = cupy.cuda.get_current_stream
        return of_cupy
    if issubclass(kind, getattr(torch, "Tensor", ())):
        of_torch = TorchLender()
        of_torch.api = exchange_api(getattr(kind, "__dlpack_c_exchange_api__", None))
        of_torch.is_neg, of_torch.elements = kind.is_neg, {}
        if of_torch.api != NULL and of_torch.api.dltensor_from_py_object_no_sync != NULL:
            return of_torch
    return Lender()


cdef ArrayHandle lent_array(ContextHandle context, value, int* streams):
    """`streams` starts as 0 for each launch. None if this path does not take `value`."""
    global lent_kind, latest_lender
    if context._legacy is None or recordings:
        return None
    cdef Lender lender = latest_lender
    kind = type(value)
    if kind is lent_kind:
        return lender.lend(context, value, streams)
    lender = lenders.get(kind)
    if lender is None:
        lender = lenders[kind] = make_lender(kind)
    cdef ArrayHandle array = lender.lend(context, value, streams)
    if array is not None:
        lent_kind, latest_lender = kind, lender
    return array


cdef inline ArrayHandle borrow_for_launch(ContextHandle context, value, int* streams):
    """None if `value` is no array."""
    cdef ArrayHandle array = lent_array(context, value, streams)
    return borrow(context, value) if array is None else array
