# DLPack's structs and capsules. `_interop.py` decides on devices and streams.

cdef extern from "dlpack_abi.h" nogil:
    enum:
        kDLCUDA, kDLOpenCL, kDLCUDAManaged, kDLReadOnly, kDLIsCopied, kDLComplex

    ctypedef struct DLPackVersion:
        uint32_t major, minor

    ctypedef struct DLDevice:
        int32_t device_type, device_id

    ctypedef struct DLDataType:
        uint8_t code, bits
        uint16_t lanes

    ctypedef struct DLTensor:
        void* data
        DLDevice device
        int32_t ndim
        DLDataType dtype
        int64_t* shape
        int64_t* strides
        uint64_t byte_offset

    ctypedef struct DLManagedTensor:
        DLTensor dl_tensor
        void* manager_ctx
        void (*deleter)(DLManagedTensor*) noexcept

    ctypedef struct DLManagedTensorVersioned:
        DLPackVersion version
        void* manager_ctx
        void (*deleter)(DLManagedTensorVersioned*) noexcept
        uint64_t flags
        DLTensor dl_tensor

    ctypedef struct DLPackExchangeAPI:
        DLPackVersion version
        int (*managed_tensor_from_py_object_no_sync)(void*, DLManagedTensorVersioned**) except -1
        int (*dltensor_from_py_object_no_sync)(void*, DLTensor*) except -1
        int (*current_work_stream)(int32_t, int32_t, void**) except -1

cdef dict dlpack_names = dtypes.DLPACK_NAMES


@cython.final
cdef class Tensor:
    """A producer's tensor, whose deleter runs once, when this object ends."""

    cdef DLManagedTensor* legacy
    cdef DLManagedTensorVersioned* versioned
    cdef DLTensor* tensor
    # The stream on which the producer works now, if it has said.
    cdef object stream
    # Writes would never reach the producer, so the array is read-only.
    cdef public bint is_copy

    def __dealloc__(self):
        if self.legacy != NULL and self.legacy.deleter != NULL:
            self.legacy.deleter(self.legacy)
        if self.versioned != NULL and self.versioned.deleter != NULL:
            self.versioned.deleter(self.versioned)

    def __init__(self, capsule):
        if PyCapsule_IsValid(capsule, "dltensor_versioned"):
            self.versioned = <DLManagedTensorVersioned*>PyCapsule_GetPointer(
                capsule, "dltensor_versioned")
            PyCapsule_SetName(capsule, "used_dltensor_versioned")
            self.open_versioned()
        elif PyCapsule_IsValid(capsule, "dltensor"):
            self.legacy = <DLManagedTensor*>PyCapsule_GetPointer(capsule, "dltensor")
            PyCapsule_SetName(capsule, "used_dltensor")
            self.tensor = &self.legacy.dl_tensor
        else:
            raise KernaTypeError("from_dlpack takes an object with __dlpack__, or a DLPack capsule "
                               f"that has not been used; got {capsule!r}.")

    cdef int open_versioned(self) except -1:
        if self.versioned.version.major != 1:
            raise SharingError(f"the tensor is of DLPack version {self.versioned.version.major}, "
                               "but Kerna reads version 1.")
        self.tensor = &self.versioned.dl_tensor
        self.is_copy = self.versioned.flags & kDLIsCopied != 0
        return 0

    @property
    def device(self):
        return self.tensor.device.device_type, self.tensor.device.device_id

    def wrap(self, ContextHandle context not None, StreamHandle home):
        return self.wrap_in(context, home, True)

    cdef ArrayHandle wrap_in(self, ContextHandle context, StreamHandle home, bint lasts):
        cdef DLTensor* tensor = self.tensor
        name = dlpack_names.get((tensor.dtype.code, tensor.dtype.bits))
        if name is None or tensor.dtype.lanes != 1:
            raise SharingError(
                f"Kerna has no type for DLPack's code {tensor.dtype.code} with {tensor.dtype.bits} "
                f"bits and {tensor.dtype.lanes} lanes; view the tensor as integers first.")
        if not 0 <= tensor.ndim <= KERNA_MAX_DIMS:
            raise SharingError(f"the tensor has {tensor.ndim} dimensions, but an array has at "
                               f"most {KERNA_MAX_DIMS}.")
        cdef Element element = find_element(name)
        cdef int64_t[KERNA_MAX_DIMS] strides
        cdef kerna_foreign_memory memory
        cdef int axis
        memset(&memory, 0, sizeof(memory))
        if tensor.device.device_type == kDLOpenCL:
            memory.buffer = tensor.data
            memory.offset = tensor.byte_offset
        else:
            memory.address = <uintptr_t>tensor.data + tensor.byte_offset
        if tensor.strides != NULL:
            for axis in range(tensor.ndim):
                strides[axis] = tensor.strides[axis] * <int64_t>element.size
            memory.strides = strides
        memory.is_read_only = self.is_copy or (
            self.versioned != NULL and self.versioned.flags & kDLReadOnly != 0)
        return context.wrap_memory(element, tensor.ndim, tensor.shape, &memory, home,
                                   self if lasts else None)


cdef DLPackExchangeAPI* exchange_api(table) noexcept:
    """A type's C table. Null if it is of another version."""
    if not PyCapsule_IsValid(table, "dlpack_exchange_api"):
        return NULL
    cdef DLPackExchangeAPI* api = <DLPackExchangeAPI*>PyCapsule_GetPointer(
        table, "dlpack_exchange_api")
    return api if api.version.major == 1 else NULL


cdef Tensor exchange(table, value):
    cdef DLPackExchangeAPI* api = exchange_api(table)
    if api == NULL:
        return None
    cdef Tensor taken = Tensor.__new__(Tensor)
    cdef void* stream = NULL
    api.managed_tensor_from_py_object_no_sync(<void*>value, &taken.versioned)
    taken.open_versioned()
    cdef DLDevice device = taken.tensor.device
    if device.device_type == kDLCUDA or device.device_type == kDLCUDAManaged:
        api.current_work_stream(device.device_type, device.device_id, &stream)
        taken.stream = <uintptr_t>stream
    return taken


# An array lent to another library. Ending a loan needs no GIL, so any thread may, at any time.
ctypedef struct Loan:
    kerna_array array
    kerna_stream stream  # The borrower's, or null.
    Owner* stream_owner
    DLManagedTensor legacy
    DLManagedTensorVersioned versioned
    int64_t shape[KERNA_MAX_DIMS]
    int64_t strides[KERNA_MAX_DIMS]


cdef Loan* begin_loan(ArrayHandle array, StreamHandle stream) except NULL:
    cdef Loan* loan = <Loan*>calloc(1, sizeof(Loan))
    if loan == NULL:
        raise MemoryError()
    try:
        check(kerna_array_retain(<kerna_array>array.raw, &loan.array))
        if stream is not None:
            loan.stream_owner = hold_owner(stream)
            loan.stream = raw_stream(stream)
    except:
        end_loan(loan)
        raise
    return loan


cdef void end_loan(Loan* loan) noexcept nogil:
    if loan.stream != NULL:
        # A borrower lets go when its last work is enqueued, not when that has ended.
        kerna_stream_use_array(loan.stream, loan.array)
        return_owner(loan.stream_owner)
    if loan.array != NULL:
        kerna_array_release(loan.array)
    free(loan)


cdef void delete_legacy(DLManagedTensor* tensor) noexcept nogil:
    end_loan(<Loan*>tensor.manager_ctx)


cdef void delete_versioned(DLManagedTensorVersioned* tensor) noexcept nogil:
    end_loan(<Loan*>tensor.manager_ctx)


cdef void delete_unused_capsule(capsule) noexcept:
    if PyCapsule_IsValid(capsule, "dltensor"):
        delete_legacy(<DLManagedTensor*>PyCapsule_GetPointer(capsule, "dltensor"))
    elif PyCapsule_IsValid(capsule, "dltensor_versioned"):
        delete_versioned(
            <DLManagedTensorVersioned*>PyCapsule_GetPointer(capsule, "dltensor_versioned"))
    elif PyCapsule_IsValid(capsule, "kerna.loan"):
        end_loan(<Loan*>PyCapsule_GetPointer(capsule, "kerna.loan"))


cdef object as_capsule(Loan* loan, void* pointer, const char* name):
    try:
        return PyCapsule_New(pointer, name, delete_unused_capsule)
    except:
        end_loan(loan)
        raise


def lend(ArrayHandle array not None, StreamHandle stream):
    """Returns an object that keeps the array's memory, for work on `stream`, while it lives."""
    cdef Loan* loan = begin_loan(array, stream)
    return as_capsule(loan, loan, "kerna.loan")


def export_dlpack(ArrayHandle array not None, StreamHandle stream, tuple device, uintptr_t data,
                  uint64_t offset, bint versioned, bint copied):
    """Lends the array as a DLPack capsule. Its strides must be whole elements."""
    cdef kerna_array_info info
    cdef DLTensor tensor
    cdef uint32_t axis
    array.describe(&info)
    tensor.data = <void*>data
    tensor.byte_offset = offset
    tensor.device.device_type, tensor.device.device_id = device
    tensor.ndim = info.ndim
    tensor.dtype.code, tensor.dtype.bits = dtypes.DLPACK_TYPES[info.dtype]
    tensor.dtype.lanes = 1

    cdef Loan* loan = begin_loan(array, stream)
    for axis in range(info.ndim):
        loan.shape[axis] = info.shape[axis]
        loan.strides[axis] = info.strides[axis] // <int64_t>info.item_bytes
    tensor.shape = loan.shape
    tensor.strides = loan.strides
    if not versioned:
        loan.legacy.dl_tensor = tensor
        loan.legacy.manager_ctx = loan
        loan.legacy.deleter = delete_legacy
        return as_capsule(loan, &loan.legacy, "dltensor")
    loan.versioned.version.major = 1
    loan.versioned.dl_tensor = tensor
    loan.versioned.manager_ctx = loan
    loan.versioned.deleter = delete_versioned
    loan.versioned.flags = kDLReadOnly if info.is_read_only else 0
    loan.versioned.flags |= kDLIsCopied if copied else 0
    return as_capsule(loan, &loan.versioned, "dltensor_versioned")
