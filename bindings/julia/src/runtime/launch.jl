"""
    LocalMemory(bytes)
    LocalMemory(T, count)

The argument for an OpenCL `__local` parameter.
"""
struct LocalMemory
    bytes::UInt64
end
function LocalMemory(::Type{T}, count::Integer) where {T}
    return LocalMemory(Base.checked_mul(item_bytes(T), count))
end

struct Unchecked{A<:CuArray}
    array::A
end

"""Passes an array of any type and layout, or an address, to a kernel as a plain pointer."""
unchecked(array::CuArray) = Unchecked(array)
unchecked(address::Union{Integer,Ptr,CuPtr}) = CuPtr{Cvoid}(address)

struct Typed{T}
    value::T
end

"""
    Kerna.typed(number)

Says that an `Int64` or `Float64` is meant as just that, for a parameter of which only the size is
known. Otherwise these two types, being Julia's literals, take the parameter's type.
"""
typed(number::Number) = Typed(number)

# `argument(x, at)` describes `x` to the library, given the address of a copy of `bytes_of(x)`.

bits_argument(kind, bits) = kerna_arg(kind, KERNA_UNKNOWN, bits, C_NULL)
handle_argument(kind, object) = kerna_arg(kind, KERNA_UNKNOWN, 0, object.handle)

argument(array::CuArray, at) = handle_argument(KERNA_ARG_ARRAY, array)
argument(x::Unchecked, at) = handle_argument(KERNA_ARG_UNCHECKED, x.array)
argument(texture::CuTexture, at) = handle_argument(KERNA_ARG_TEXTURE, texture)
argument(map::CuTensorMap, at) = handle_argument(KERNA_ARG_TENSOR_MAP, map)
argument(x::LocalMemory, at) = bits_argument(KERNA_ARG_LOCAL, x.bytes)
argument(::Nothing, at) = bits_argument(KERNA_ARG_NULL, 0)
function argument(x::CuPtr, at)
    return bits_argument(x.address == 0 ? KERNA_ARG_NULL : KERNA_ARG_ADDRESS, x.address)
end
argument(x::Ptr, at) = x == C_NULL ? argument(nothing, at) : REFUSED
argument(x::Int64, at) = bits_argument(KERNA_ARG_INT, x % UInt64)
argument(x::Float64, at) = bits_argument(KERNA_ARG_FLOAT, reinterpret(UInt64, x))
argument(x::Union{Rational,AbstractIrrational,BigFloat}, at) = argument(Float64(x), at)
argument(x::Enum, at) = argument(Int64(x), at)
argument(::Typed{T}, at) where {T} = value_argument(T, at)
argument(x::T, at) where {T} = isbitstype(T) ? value_argument(T, at) : REFUSED

function argument(x::Union{Int128,UInt128,BigInt}, at)
    typemin(Int64) <= x < 0 && return argument(Int64(x), at)
    return 0 <= x <= typemax(UInt64) ? bits_argument(KERNA_ARG_UINT, UInt64(x)) : REFUSED
end

bytes_of(x) = isbits(x) ? x : nothing

"""Stands for an argument that has no form in the C interface."""
const REFUSED = kerna_arg(kind = -1)

@noinline function refuse_argument(f::CuFunction, index::Int, @nospecialize(x))
    problem =
        x isa Integer ? "is $x, which does not fit 64 bits" :
        x isa Ptr ? "is a host pointer. Pass a CuArray, or unchecked(pointer)" :
        x isa AbstractArray && parent(x) isa CuArray ?
        "is a $(typeof(x)), whose elements are not in memory as such. Pass CuArray(Array(x))" :
        x isa AbstractArray ? "is a $(typeof(x)), not a CuArray. Upload it with CuArray(x)" :
        "is a $(typeof(x)). Only numbers and immutable structs of them go by value"
    throw(KernaError(KERNA_ERROR_TYPE, 0, "$(info(f).signature): argument $index $problem."))
end

"""A grid or block: an integer, or a tuple of up to three."""
const Size = Union{Integer,Tuple{Vararg{Integer}}}

is_size(n::Integer) = 0 <= n <= typemax(UInt64)

@inline function extents(size::Size, what::String)
    if !(1 <= length(size) <= 3 && all(is_size, size))
        refuse_size(what, "1 to 3 extents, none negative", size)
    end
    return ntuple(axis -> axis <= length(size) ? UInt64(size[axis]) : UInt64(1), Val(3))
end
extents(::Nothing, what::String) = UInt64.((0, 0, 0))

@noinline function refuse_size(what::String, wanted::String, size)
    throw(KernaError(KERNA_ERROR_VALUE, 0, "$what takes $wanted, but is $size."))
end

@inline function cluster_extents(size)
    size === nothing || all(>(0), size) || refuse_size("a cluster", "at least 1 block", size)
    return extents(size, "a cluster")
end

@inline function offsets(offset::Size)
    given = extents(offset, "an offset")
    return ntuple(axis -> axis <= length(offset) ? given[axis] : UInt64(0), Val(3))
end

@inline function configuration(
    grid, block, may_overshoot, shared_bytes, stream; cluster::Union{Size,Nothing} = nothing,
    cooperative::Bool = false, dependent::Bool = false, carveout::Union{Integer,Nothing} = nothing,
    offset::Size = 0,
)
    percent = something(carveout, 0)
    0 <= percent <= typemax(UInt32) || refuse_size("a carve-out", "a percentage", percent)
    is_size(shared_bytes) || refuse_size("shared memory", "a size in bytes", shared_bytes)
    return kerna_launch_config(;
        ndim = max(length(grid), length(something(block, 1))), may_overshoot, shared_bytes,
        grid = extents(grid, "a grid"), block = extents(block, "a block"),
        stream = Base.unsafe_convert(kerna_stream, or_default(stream)),
        cluster = cluster_extents(cluster), offset = offsets(offset), is_cooperative = cooperative,
        is_dependent = dependent, has_carveout = carveout !== nothing, carveout_percent = percent,
    )
end

# The library takes either order for a pointer, but to Julia an array is column-major.
@noinline function check_transposed(f::CuFunction, index::Int, count::Int)
    lacks_local = count < kerna_function_get_info(f).param_count
    position = 0
    for number in 0:Int(kerna_function_get_info(f).param_count)-1
        kind = kerna_function_get_param(f, number).kind
        position += !(lacks_local && kind == KERNA_PARAM_LOCAL)
        position == index && kind == KERNA_PARAM_STRIDED && return nothing
    end
    throw(KernaError(KERNA_ERROR_VALUE, 0,
        "$(info(f).signature): argument $index is a transposed view, but a pointer has no " *
        "strides, so the kernel would see the matrix as it was before. Pass copy(A'), or " *
        "unchecked(A') if that is meant."))
end

@inline function accepted_argument(f::CuFunction, index::Int, count::Int, x::T, at::Ptr) where {T}
    x isa CuArray && x.is_transposed && check_transposed(f, index, count)
    described = argument(x, at)
    return described.kind == REFUSED.kind ? refuse_argument(f, index, x) : described
end

# Unrolled, so that each argument has a known type, and nothing needs the heap.
@generated function enqueue(call, f::CuFunction, config, args::NTuple{N,Any}, stream) where {N}
    return quote
        values = Ref(Base.@ntuple $N i -> bytes_of(args[i]))
        GC.@preserve args values stream begin
            at = Base.@ntuple $N i -> pointer_from_objref(values) + fieldoffset(eltype(values), i)
            described = Base.@ntuple $N i -> accepted_argument(f, i, $N, args[i], at[i])
            call(f, Ref(config), array_argument(described), N; retry = collect_garbage)
        end
    end
end

"""
    launch(f::CuFunction, grid, block, args::Tuple; shmem_bytes = 0, stream = nothing, attributes...)

Checks the arguments against the kernel's signature, and enqueues it over `grid` blocks of `block`
threads, without waiting. Each is an integer or a tuple of up to three.

An argument is a [`CuArray`](@ref), a number, an immutable struct or tuple (by value), a
[`CuTexture`](@ref), a [`CuTensorMap`](@ref), [`LocalMemory`](@ref), a [`CuPtr`](@ref), `nothing`
for a null pointer, or an [`unchecked`](@ref) array. A number is converted to the parameter's type,
if it fits.

| attribute | effect |
|:--|:--|
| `cluster = 2` | groups the blocks in clusters of that size |
| `cooperative = true` | runs all blocks at once, as a kernel that synchronises its grid gets anyway |
| `dependent = true` | lets the kernel start while the stream's last one ends |
| `carveout = 50` | asks for that percentage of the most shared memory, and the rest as L1 cache |
| `offset = (8, 0)` | is where `get_global_id` starts, in OpenCL C |
"""
@inline function launch(
    f::CuFunction, grid::Size, block::Size, args::Tuple;
    shmem_bytes::Integer = 0, stream::OptionalStream = nothing, attributes...,
)
    config = configuration(grid, block, false, shmem_bytes, stream; attributes...)
    return enqueue(kerna_launch, f, config, args, stream)
end

@inline function (f::CuFunction)(
    args::Vararg{Any,N}; blocks::Size = 1, threads::Size = 1, shmem::Integer = 0,
    stream::OptionalStream = nothing, attributes...,
) where {N}
    return launch(f, blocks, threads, args; shmem_bytes = shmem, stream, attributes...)
end

"""
    cudacall(f::CuFunction, types, args...; blocks, threads, shmem, stream)

Like `f(args...)`, after converting the arguments to `types`: a tuple, or a tuple type. An array for
a `CuPtr` stays an array, and is checked against the kernel's own parameter.
"""
function cudacall(f::CuFunction, types::Tuple, args...; options...)
    length(types) == length(args) ||
        throw(ArgumentError("cudacall got $(length(types)) types for $(length(args)) arguments"))
    return f(map(declared_argument, types, args)...; options...)
end
function cudacall(f::CuFunction, types::Type{<:Tuple}, args...; options...)
    return cudacall(f, fieldtypes(types), args...; options...)
end

declared_argument(T::Type, x) = T <: Number ? typed(convert(T, x)) : convert(T, x)
function declared_argument(::Type{CuPtr{T}}, a::CuArray) where {T}
    T in (Cvoid, eltype(a)) || throw(ArgumentError("a CuPtr{$T} cannot point to a $(summary(a))"))
    return a
end

"""
    launch_threads(f, threads, args; block, may_overshoot = false, shmem_bytes = 0, stream)

Like [`launch`](@ref), over exactly that many threads in all. Kerna picks the block, unless it is
given. For a kernel that checks its own bounds, `may_overshoot` rounds up to whole blocks.
"""
@inline function launch_threads(
    f::CuFunction, threads::Size, args::Tuple; block::Union{Size,Nothing} = nothing,
    may_overshoot::Bool = false, shmem_bytes::Integer = 0, stream::OptionalStream = nothing,
    attributes...,
)
    config = configuration(threads, block, may_overshoot, shmem_bytes, stream; attributes...)
    return enqueue(kerna_launch_threads, f, config, args, stream)
end

"""
    Kerna.max_cooperative_blocks(f, block; shmem_bytes = 0, cluster = nothing)

The largest grid of such blocks that a cooperative launch can have.
"""
function max_cooperative_blocks(f::CuFunction, block::Size; shmem_bytes = 0, cluster = nothing)
    config = configuration(1, block, false, shmem_bytes, nothing; cluster)
    return Int(kerna_function_get_max_cooperative_blocks(f, Ref(config)))
end
