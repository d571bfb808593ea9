# Takes another library's array by the two protocols that name its stream: DLPack's table of C
# functions, as PyTorch has, and __cuda_array_interface__, as CuPy has.
#
# The array is at home on that stream, whose later work therefore follows Kerna's. For one call that
# protects the memory as well as it does under the library's own kernels, and saves an event for
# each argument. Only a graph, which runs later, has to keep the owner.

cdef dict exchange_tables = {}
cdef Py_ssize_t recordings = 0


def count_recordings(Py_ssize_t change):
    global recordings
    recordings += change


cpdef ArrayHandle borrow(ContextHandle context, value):
    """The array, for one call. None if `value` speaks neither protocol."""
    kind = type(value)
    table = exchange_tables.get(kind, exchange_tables)
    if table is exchange_tables:
        table = exchange_tables[kind] = getattr(kind, "__dlpack_c_exchange_api__", None)
    cdef Tensor tensor = None if table is None else exchange(table, value)
    if tensor is not None and tensor.is_copy:
        return None  # __dlpack__ can be asked not to copy.
    if tensor is not None:
        check_resolved(value, tensor.tensor.dtype.code == kDLComplex)
        if tensor.tensor.device.device_type != kDLCUDA or (
                tensor.tensor.device.device_id != context._cuda_ordinal):
            context._check_device(tensor.device)
        if tensor.stream is None:
            return tensor.wrap_in(context, None, True)
        home = home_stream(context, tensor.stream, recordings)
        return tensor.wrap_in(context, home, recordings)

    interface = getattr(value, "__cuda_array_interface__", None)
    # Before version 3 the interface names no stream, so __dlpack__ orders more.
    if interface is None or ("stream" not in interface and hasattr(value, "__dlpack__")):
        return None
    return from_interface(context, value, interface, recordings)


cpdef check_resolved(value, bint may_be_complex=True):
    is_neg = getattr(value, "is_neg", None)
    if is_neg is not None and (is_neg() or (may_be_complex and value.is_conj())):
        raise SharingError("the tensor is conjugated or negated by a flag, so its memory holds "
                           "other values; pass tensor.resolve_conj().resolve_neg().")


cdef StreamHandle home_stream(ContextHandle context, native, bint keep):
    if context._legacy is not None and <uintptr_t>native <= 1:
        return context._legacy
    return context._foreign_stream(native, keep)


@cython.boundscheck(True)
cpdef ArrayHandle from_interface(ContextHandle context, value, description, bint lasts):
    """The array that a __cuda_array_interface__ describes. If it `lasts`, it keeps `value`."""
    if context._cuda_ordinal < 0 and not context._stands_in_for_cuda():
        raise KernaValueError(f"this {type_name(value)} is on a CUDA device, but the context is "
                              f"on {context.device.id}.")
    cdef dict interface
    cdef str typestr
    cdef Py_UCS4 byte_order, kind
    try:
        interface = description if type(description) is dict else dict(description)
        address, read_only = interface["data"]
        shape, typestr = interface["shape"], interface["typestr"]
        byte_order, kind = typestr[0], typestr[1]
    except (LookupError, TypeError, ValueError) as reason:
        raise SharingError(f"cannot read this __cuda_array_interface__: {reason!r}.") from None
    dtype = dtypes.record_of(value, interface) if kind == "V" else typestr
    if byte_order == ">" or (kind == "V" and not dtype.isnative):
        raise SharingError(f"the array's type, {dtype}, is not in the device's byte order.")
    if interface.get("mask") is not None:
        raise SharingError("the array has a mask, which Kerna's arrays cannot hold.")
    stream = interface.get("stream")
    if stream is not None and not stream:
        raise SharingError("__cuda_array_interface__ forbids stream 0; the legacy stream is 1.")
    cdef StreamHandle home = None if stream is None else home_stream(context, stream, True)
    # CuPy may destroy any other stream, so then the owner of that must be kept too.
    lasts = lasts or home is None or home is not context._legacy
    return context._wrap(address, shape, dtype, interface.get("strides"), read_only, home,
                         value if lasts else None)
