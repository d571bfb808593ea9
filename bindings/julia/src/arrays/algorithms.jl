# The library's indexing and sorting, in Julia's terms: from 1, column-major, and by `isless`.

const OptionalArray = Union{CuArray,Nothing}

or_null(a::CuArray) = a
or_null(::Nothing) = kerna_array(C_NULL)

function axis_number(dim::Integer)
    1 <= dim <= KERNA_MAX_DIMS + 1 || throw(ArgumentError("an array has no dimension $dim"))
    return dim - 1
end

"""Calls `f` with a reference to options that name the stream, which it keeps alive meanwhile."""
function with_options(f, Options, stream::OptionalStream; fields...)
    handle = stream === nothing ? kerna_stream(C_NULL) : stream.handle
    return GC.@preserve stream f(Ref(Options(; stream = handle, base = 1, fields...)))
end

function with_index_options(f, dim, stream; fields...)
    axis = axis_number(dim)
    return with_options(f, kerna_index_options, stream; axis, order = KERNA_COLUMN_MAJOR, fields...)
end

function with_sort_options(f, rev, stream; fields...)
    order = (is_descending = rev, has_nan_first = rev, has_signed_zeros = true)
    return with_options(f, kerna_sort_options, stream; order..., fields...)
end

"""Wraps a new column-major array that the library made from `like`."""
function made_from(like::CuArray, ::Type{T}, ::Val{N}, handle::kerna_array) where {T,N}
    about = kerna_array_get_info(handle)
    dims = ntuple(axis -> about.shape[axis], Val(N))
    ctx = like.context
    claim = ctx.uses_host_memory ? claim_host_memory(prod(dims) * item_bytes(T)) : nothing
    return CuArray{T,N}(handle, dims, ctx, claim)
end

handles(arrays) = kerna_array[a.handle for a in arrays]

"""The elements at `indices`, which are broadcast together and take the dimensions from `dim` on."""
function gather(
    a::CuArray{T}, indices::CuArray...; dim = 1, along = false, stream::OptionalStream = nothing
) where {T}
    handle = GC.@preserve indices with_index_options(dim, stream; is_along = along) do options
        kerna_gather(a, handles(indices), length(indices), options; retry = collect_garbage)
    end
    N = along ? ndims(a) : ndims(a) - length(indices) + maximum(ndims, indices)
    return made_from(a, T, Val(N), handle)
end

combine_code(::Nothing) = KERNA_COMBINE_REPLACE
combine_code(::typeof(+)) = KERNA_COMBINE_ADD
combine_code(::typeof(*)) = KERNA_COMBINE_MULTIPLY
combine_code(::typeof(min)) = KERNA_COMBINE_MINIMUM
combine_code(::typeof(max)) = KERNA_COMBINE_MAXIMUM

"""Stores `values` where `gather` reads, or where one mask is true. The last of equal indices wins."""
function scatter!(
    a::CuArray, values::CuArray, indices::CuArray...;
    dim = 1, op = nothing, along = false, unique = false, stream::OptionalStream = nothing,
)
    fields = (combine = combine_code(op), is_along = along, are_unique = unique)
    GC.@preserve indices with_index_options(dim, stream; fields...) do options
        kerna_scatter(a, handles(indices), length(indices), values, options; retry = collect_garbage)
    end
    return a
end

function selected(a::OptionalArray, mask, dim, stream; fields...)
    return with_index_options(dim, stream; fields...) do options
        kerna_select(or_null(a), mask, or_null(nothing), options; retry = collect_garbage)
    end
end

"""The elements where `mask`, over the dimensions from `dim` on, is true. This waits."""
function select_where(
    a::CuArray{T,N}, mask::CuArray{Bool,M}; dim = 1, stream::OptionalStream = nothing
) where {T,N,M}
    return made_from(a, T, Val(N - M + 1), selected(a, mask, dim, stream))
end

"""The linear indices at which `mask` is true."""
function find_true(mask::CuArray{Bool}; stream::OptionalStream = nothing)
    return made_from(mask, Int, Val(1), selected(nothing, mask, 1, stream))
end

"""A column of indices for each element of `mask` that is true."""
function find_coordinates(mask::CuArray{Bool}; stream::OptionalStream = nothing)
    handle = selected(nothing, mask, 1, stream; gives_coordinates = true)
    return made_from(mask, Int, Val(2), handle)
end

"""Sorts `a` along `dim`, stably. `sorted`, which may be `a`, gets the elements."""
function sort_into!(
    sorted::OptionalArray, order::OptionalArray, a::CuArray;
    dim = 1, rev = false, stream::OptionalStream = nothing,
)
    return with_sort_options(rev, stream; axis = axis_number(dim)) do options
        kerna_sort(a, or_null(sorted), or_null(order), options; retry = collect_garbage)
    end
end

"""`searchsortedfirst` for each value; or with `after`, one more than `searchsortedlast`."""
function search_sorted(
    table::CuVector, values::CuArray; after = false, rev = false, stream::OptionalStream = nothing
)
    places = similar(values, Int)
    with_sort_options(rev, stream; is_after_equals = after) do options
        kerna_search(table, values, places, options; retry = collect_garbage)
    end
    return places
end

"""Counts or weighs the values between `edges`. With no edges, a value `v` goes to `totals[v + 1]`."""
function histogram!(
    totals::CuVector, values::CuArray, edges::OptionalArray;
    weights::OptionalArray = nothing, stream::OptionalStream = nothing,
)
    kerna_histogram(
        values, or_null(edges), or_null(weights), totals, or_default(stream);
        retry = collect_garbage,
    )
    return totals
end
