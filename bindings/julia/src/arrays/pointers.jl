# Memory by its address: for structs that hold pointers, for other libraries, and for the host.

"""
    CuPtr{T}(address)
    pointer(array::CuArray)

A device address, with the layout of a C pointer. Kernels take it unchecked and unordered, and it
does not keep its array alive. `CuPtr()` is null. Adding an integer moves it by that many bytes.
"""
struct CuPtr{T}
    address::UInt64
end

CuPtr{T}(pointer::Union{CuPtr,Ptr}) where {T} = CuPtr{T}(UInt64(pointer))
CuPtr(address::Integer = 0) = CuPtr{Cvoid}(address)

Base.UInt64(pointer::CuPtr) = pointer.address
Base.convert(::Type{CuPtr{T}}, pointer::CuPtr) where {T} = CuPtr{T}(pointer)
Base.eltype(::Type{CuPtr{T}}) where {T} = T
Base.:+(pointer::CuPtr{T}, bytes::Integer) where {T} = CuPtr{T}(pointer.address + bytes % UInt64)
Base.:-(pointer::CuPtr{T}, bytes::Integer) where {T} = CuPtr{T}(pointer.address - bytes % UInt64)

unsupported(message) = KernaError(KERNA_ERROR_UNSUPPORTED, 0, message)

function Base.pointer(a::CuArray{T}) where {T}
    memory = kerna_array_get_native(a)
    memory.buffer == C_NULL && return CuPtr{T}(memory.address)
    throw(unsupported("arrays on $(id(device(a))) are OpenCL buffers, which have no address. " *
                      "Pass the array itself, or unchecked(array)."))
end

function native(a::CuArray)
    (; address, buffer, offset, host) = kerna_array_get_native(a)
    return (; address, buffer, offset, host)
end

"""
    Kerna.use_on(array, stream)

Counts as a write to the array on that stream, for work that Kerna cannot see. Call it before giving
the native stream such work, which then follows Kerna's; and after, for Kerna's to follow.
"""
use_on(a::CuArray, stream::CuStream) = kerna_stream_use_array(stream, a)

"""
    unsafe_wrap(CuArray, pointer::CuPtr{T}, dims)

An array over device memory that stays the caller's, and must outlive it and all work on it.
"""
function Base.unsafe_wrap(
    ::Type{CuArray}, pointer::CuPtr{T}, extents::Union{Integer,Extents}
) where {T}
    dims, ctx = Dims((extents...,)), context()
    memory = kerna_foreign_memory(
        address = pointer.address, order = KERNA_COLUMN_MAJOR, item_bytes = item_bytes(T)
    )
    handle = kerna_array_wrap(ctx, dtype(T), length(dims), array_argument(dims), Ref(memory))
    return CuArray{T,length(dims)}(handle, dims, ctx, nothing)
end

"""
    host_view(a::CuArray) -> Array

Waits for the work on `a`, and gives an `Array` over the same memory, which it keeps alive. That
takes pinned or managed memory, or a CPU device. After more work on `a`, `synchronize(a)` first.
"""
function host_view(a::CuArray)
    synchronize(a)
    return host_view_without_waiting(a)
end

function host_view_without_waiting(a::CuArray{T,N}) where {T,N}
    isempty(a) && return Array{T,N}(undef, size(a))
    if !is_dense(a)
        throw(ArgumentError("an Array is dense and column-major, but this view has the strides " *
                            "$(strides(a)). Take a view of the whole array's host_view."))
    end
    address = kerna_array_get_native(a).host
    if address == C_NULL
        throw(unsupported("the host cannot reach this array's memory. Copy it with Array(a), " *
                          "or make it with memory = :pinned or :managed."))
    end
    host = unsafe_wrap(Array, Ptr{T}(address), size(a))
    # A bare handle, since a CuArray that only a finalizer refers to is itself finalized at once.
    handle, claim = GC.@preserve a (kerna_array_retain(a), share(a.claim))
    # From Julia 1.11, a reshaped Array keeps only the original's Memory alive.
    finalizer(@static VERSION >= v"1.11" ? host.ref.mem : host) do _
        kerna_array_release(handle)
        drop(claim)
    end
    return host
end
