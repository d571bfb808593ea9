# A view is a CuArray too, with a handle of its own, so kernels and BLAS take it as it is.

"""Wraps a new handle to the memory of `parent`."""
function view_of(parent::CuArray, ::Type{T}, rank::Val, handle::kerna_array) where {T}
    return array_of(handle, T, rank, parent.context, share(parent.claim))
end

function array_of(handle::kerna_array, ::Type{T}, ::Val{N}, ctx::CuContext, claim) where {T,N}
    about = kerna_array_get_info(handle)
    dims = ntuple(axis -> about.shape[axis], Val(N))
    is_transposed =
        about.count != 0 && about.is_contiguous != 0 && !is_dense(dims, about.strides, item_bytes(T))
    return CuArray{T,N}(handle, dims, ctx, claim, is_transposed)
end

const StridedIndex = Union{Integer,AbstractRange{<:Integer}}

function Base.view(a::CuArray{T}, indices::Vararg{Any,M}) where {T,M}
    resolved = to_indices(a, indices)
    checkbounds(a, resolved...)
    return strided_view(a, map(strided_index, resolved)...)
end

strided_index(index::StridedIndex) = index
function strided_index(index)
    throw(ArgumentError("a CuArray takes integers, ranges and colons as indices, not a " *
                        "$(typeof(index)). Gather with a kernel, or index Array(a)."))
end

function strided_view(a::CuArray{T,N}, indices::Vararg{StridedIndex,M}) where {T,N,M}
    # As for any array, one index is linear, and trailing axes of extent 1 may be added or left out.
    dims = M == 1 ? (length(a),) : ntuple(axis -> size(a, axis), Val(M))
    handle = M == N ? kerna_array_retain(a) : reshaped(a, dims)
    for axis in M:-1:1
        whole = handle
        try
            handle = narrowed(whole, axis - 1, indices[axis])
        finally
            kerna_array_release(whole)
        end
    end
    return view_of(a, T, Val(length(Base.index_shape(indices...))), handle)
end

narrowed(handle, axis, index::Integer) = kerna_array_select(handle, axis, index - 1)
function narrowed(handle, axis, range::AbstractRange)
    start = isempty(range) ? 0 : first(range) - 1
    stride = length(range) > 1 ? step(range) : 1
    return kerna_array_slice(handle, axis, start, length(range), stride)
end

function reshaped(a::CuArray, dims::Dims)
    return kerna_array_reshape(a, length(dims), array_argument(dims), KERNA_COLUMN_MAJOR)
end

function Base.reshape(a::CuArray{T}, dims::Dims{N}) where {T,N}
    if any(<(0), dims) || prod(dims) != length(a)
        throw(DimensionMismatch("cannot reshape a CuArray of size $(size(a)) to $dims"))
    end
    return view_of(a, T, Val(N), reshaped(a, dims))
end

function Base.reinterpret(::Type{T}, a::CuArray{<:Any,N}) where {T,N}
    handle = kerna_array_reinterpret(a, dtype(T), item_bytes(T), KERNA_COLUMN_MAJOR)
    return view_of(a, T, Val(N), handle)
end

reversed_axes(a::CuArray{T,N}) where {T,N} = view_of(a, T, Val(N), kerna_array_transpose(a, C_NULL))

Base.transpose(a::CuMatrix{<:Number}) = reversed_axes(a)
Base.adjoint(a::CuMatrix{<:Real}) = reversed_axes(a)

function LinearAlgebra.diag(a::CuMatrix{T}, k::Integer = 0) where {T}
    rows, columns = min(max(-k, 0), size(a, 1)), min(max(k, 0), size(a, 2))
    return freeing(view(a, rows+1:size(a, 1), columns+1:size(a, 2))) do part
        about = kerna_array_get_info(part)
        handle = kerna_array_restride(part, 1, Int64[minimum(size(part))],
                                      Int64[about.strides[1] + about.strides[2]])
        freeing(copy, view_of(a, T, Val(1), handle))
    end
end

function Base.permutedims(a::CuArray{T,N}, order) where {T,N}
    if length(order) != N || !isperm(order)
        throw(ArgumentError("$order is not a permutation of the $N axes"))
    end
    handle = kerna_array_transpose(a, UInt32[axis - 1 for axis in order])
    return freeing(copy, view_of(a, T, Val(N), handle))
end

"""`a` repeated to fill `dims`, as broadcasting does."""
function repeated(host, dims::Dims)
    return axes(host) == Base.OneTo.(dims) ? host : Array{eltype(host)}(undef, dims) .= host
end
function repeated(a::CuArray{T}, dims::Dims{N}) where {T,N}
    # The library lines up the last axes, as NumPy does, so first make them as many.
    return freeing(reshape(a, ntuple(axis -> size(a, axis), Val(N)))) do padded
        view_of(a, T, Val(N), kerna_array_broadcast(padded, N, array_argument(dims)))
    end
end

# One element is a round trip to the device. Anything more is a copy that stays there.
function Base.getindex(a::CuArray, indices...)
    if indices isa Tuple{Union{Colon,AbstractRange}} && ndims(a) > 1 && !is_dense(a)
        return freeing(dense -> dense[indices...], copy(a))
    end
    return freeing(part -> ndims(part) == 0 ? Array(part)[] : copy(part), indexed(a, indices))
end

function Base.setindex!(a::CuArray, value, indices...)
    freeing(indexed(a, indices)) do part
        ndims(part) == 0 && return fill!(part, value)
        Base.setindex_shape_check(value, size(part)...)
        copy_elements!(part, value, nothing)
    end
    return a
end

indexed(a::CuArray, indices::Tuple) = view(a, indices...)

# Not every view can be reshaped to take a linear index.
function indexed(a::CuArray, (index,)::Tuple{Integer})
    checkbounds(a, index)
    return view(a, CartesianIndices(a)[index])
end
