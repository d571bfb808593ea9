# Iteration, broadcasting and display. Base's would make a round trip for each element.

function Base.iterate(a::CuArray, (host, i) = (Array(a), 1))
    return i > length(host) ? nothing : (host[i], (host, i + 1))
end
Base.mapreduce(f, op, a::CuArray; options...) = mapreduce(f, op, Array(a); options...)
for (A, B) in ((CuArray, CuArray), (CuArray, Array), (Array, CuArray))
    @eval Base.isapprox(a::$A, b::$B; options...) = isapprox(Array(a), Array(b); options...)
end

@noinline function refuse_elementwise()
    throw(ArgumentError("Kerna does not compile Julia code, so it cannot map or broadcast over a " *
                        "CuArray. Launch a kernel, or work on the host with Array(a)."))
end

struct DeviceStyle <: Broadcast.AbstractArrayStyle{Any} end
Broadcast.BroadcastStyle(::Type{<:CuArray}) = DeviceStyle()
Base.copy(::Broadcast.Broadcasted{DeviceStyle}) = refuse_elementwise()
Base.map(f, ::CuArray, ::CuArray...) = refuse_elementwise()

# `a .= value` and `a .= b` are a fill and a copy.
function Broadcast.materialize!(::DeviceStyle, destination, call::Broadcast.Broadcasted)
    source = call.f === identity ? only(call.args) : refuse_elementwise()
    source isa Broadcast.Broadcasted && refuse_elementwise()
    source isa Tuple && (source = collect(source))
    if destination isa CuArray && !(source isa CuArray) && ndims(source) == 0
        return fill!(destination, source[])
    end
    Broadcast.check_broadcast_axes(axes(destination), source)
    whole = repeated(source, size(destination))
    assign!(destination, whole, nothing)
    whole isa CuArray && free(whole)
    return destination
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
    return Base.print_array(io, is_cut ? a : Array(a))
end
