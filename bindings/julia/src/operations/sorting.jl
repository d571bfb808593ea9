# The library sorts real numbers by `isless`, stably. Any other order takes a round trip.

"""The keys by which the library can sort, or `nothing`. Any algorithm gives the stable result."""
function sort_keys(a::CuArray; lt = isless, by = identity, order = Base.Order.Forward, rev = nothing,
                   alg = nothing, scratch = nothing)
    T = Base.promote_op(by, eltype(a))
    is_plain = lt === isless && order === Base.Order.Forward
    (is_plain && isconcretetype(T) && T <: Compiler.NUMBERS) || return nothing
    return by === identity ? a : map(by, a)
end

function checked_dim(a::CuArray, dims)
    dims isa Integer && 1 <= dims <= ndims(a) && return Int(dims)
    throw(ArgumentError("to sort a $(summary(a)), dims must be from 1 to $(ndims(a)), not $dims"))
end

is_reversed(options) = get(options, :rev, false) === true

"""For each place, the linear index of the key that belongs there."""
function sorting_order(keys::CuArray, dim::Int, rev::Bool)
    order = similar(keys, Int)
    sort_into!(nothing, order, keys; dim, rev)
    ndims(keys) == 1 && return order
    linear = LinearIndices(keys)
    moved(at, place) = @inbounds linear[Base.setindex(Tuple(at), place, dim)...]
    return order .= moved.(CartesianIndices(keys), order)
end

along(a::CuArray, dim::Int) = ndims(a) == 1 ? (;) : (; dims = dim)

# Base has methods for vectors and for all arrays.
for (A, default) in ((CuVector, 1), (CuArray, nothing))
    @eval function Base.sort!(a::$A; dims = $default, options...)
        dim, keys, rev = checked_dim(a, dims), sort_keys(a; options...), is_reversed(options)
        if keys === a
            sort_into!(a, nothing, a; dim, rev)
        elseif keys === nothing
            assign!(a, sort!(Array(a); along(a, dim)..., options...), nothing)
        else
            freeing(order -> a .= indexed_view(a, (order,)), sorting_order(keys, dim, rev))
        end
        return a
    end

    @eval Base.sort(a::$A; options...) = sort!(copy(a); options...)

    @eval function Base.sortperm(a::$A; dims = $default, options...)
        dim, keys = checked_dim(a, dims), sort_keys(a; options...)
        keys === nothing || return sorting_order(keys, dim, is_reversed(options))
        return round_trip(host -> sortperm(host; along(a, dim)..., options...), a)
    end
end

function Base.sortperm!(order::CuArray{<:Integer}, a::CuArray; initialized = false, options...)
    size(order) == size(a) ||
        throw(ArgumentError("the order has size $(size(order)), and the array $(size(a))"))
    return freeing(found -> order .= found, sortperm(a; options...))
end

function Base.partialsort!(a::CuVector, places::Union{Integer,OrdinalRange}; options...)
    part = view(sort!(a; options...), places)
    return places isa Integer ? taken(part) : part
end

function Base.partialsortperm(a::CuVector, places::Union{Integer,OrdinalRange}; options...)
    part = view(sortperm(a; options...), places)
    return places isa Integer ? taken(part) : part
end
