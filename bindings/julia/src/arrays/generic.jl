# Iteration, display and single elements. Each access to one element is a round trip to the device.

function Base.iterate(a::CuArray, (host, i) = (Array(a), 1))
    return i > length(host) ? nothing : (host[i], (host, i + 1))
end

const allows_scalars = Ref{Union{Bool,Nothing}}(nothing)
const scalar_accesses = Threads.Atomic{Int}(0)

"""
    Kerna.allowscalar(allow::Bool)
    Kerna.allowscalar(f)

Says whether `a[i]` may read or write one element of a `CuArray`: for the process, or while `f()`
runs. By default it may, with a warning if a function of Julia's own does so very often.
"""
allowscalar(allow::Bool) = (allows_scalars[] = allow; nothing)
allowscalar(f) = task_local_storage(f, :kerna_allows_scalars, true)

"""
    @allowscalar expression

Lets the expression index single elements; see [`allowscalar`](@ref).
"""
macro allowscalar(expression)
    # Not a closure, so that the expression may assign to variables.
    return quote
        before = get(task_local_storage(), :kerna_allows_scalars, false)
        task_local_storage(:kerna_allows_scalars, true)
        $(Expr(:tryfinally, esc(expression), :(task_local_storage(:kerna_allows_scalars, before))))
    end
end

@noinline function note_scalar_indexing()
    (allows_scalars[] === true || get(task_local_storage(), :kerna_allows_scalars, false) === true) && return
    if allows_scalars[] === false
        throw(ArgumentError("scalar indexing of a CuArray is off, since each element takes a round " *
                            "trip. Work on Array(a), or put @allowscalar before the expression"))
    end
    # Looking at the stack costs more than the access.
    Threads.atomic_add!(scalar_accesses, 1) % 256 == 255 || return
    frames = stacktrace()
    own = findfirst(frame -> Compiler.is_users(String(frame.file)), frames)
    name = frames[something(own, 2)-1].func
    name in (:getindex, :setindex!, :first, :last, :only, :note_scalar_indexing) && return
    @warn "`$name` goes through a CuArray element by element, with a round trip to the device for " *
          "each. Call it on Array(a), or under @allowscalar." _id = name maxlog = 1
    return
end

function Base.show(io::IO, a::CuArray)
    (@atomic a.is_freed) ? print(io, summary(a), ", freed") : print(io, "CuArray(", Array(a), ")")
    return nothing
end

"""Larger arrays are displayed by fetching just the elements that fit the screen."""
const MAX_DISPLAYED_WHOLE = 1 << 20

function Base.show(io::IO, ::MIME"text/plain", a::CuArray)
    print(io, summary(a), " on ", id(device(a)), freed_note(a))
    ((@atomic a.is_freed) || isempty(a)) && return nothing
    println(io, ":")
    is_cut = get(io, :limit, false) && length(a) > MAX_DISPLAYED_WHOLE
    io = IOContext(io, :typeinfo => eltype(a), :compact => get(io, :compact, size(a, 2) > 1))
    return @allowscalar Base.print_array(io, is_cut ? a : Array(a))
end
