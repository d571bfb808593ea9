"""
    CuTexture(array; filter = :nearest, edge = :clamp, normalized = false, channels = 1,
              as_fractions = false, storage = :copy, border = 0, layered = false, cubemap = false)
    CuTexture{T}(undef, dims; ...)
    CuTexture(texture::CuTexture; filter, edge, normalized, as_fractions, border)

An image that kernels sample: a texture object on CUDA, an image on OpenCL. The array's
axes are x, y and z, after one of extent `channels` if that is 2 or 4. `filter` is `:nearest` or
`:linear`. `edge` is `:clamp`, `:border`, or with `normalized` coordinates `:wrap` or `:mirror`.
`as_fractions` reads integers of 8 or 16 bits as floats from 0, or -1, to 1. `storage` is `:copy`;
`:writable`, a copy that kernels may also write, as a surface or an image; or `:view`, which reads
the array's own memory.

`edge` may be a tuple with one for each coordinate, and `border` one with a number for each channel.
With `layered`, the last axis numbers layers; with `cubemap`, 6 faces for each of those. A texture
that is made from another shares its texels.

`copyto!(texture, array::CuArray; at, stream)` refills it, and `copyto!(array, texture; at, stream)`
reads it back. Neither waits. With `at`, an index for each axis but that of channels, the array is a
box that starts there. `Kerna.native(texture)` gives its handles for CUDA C.
"""
mutable struct CuTexture{T,N}
    const handle::kerna_texture
    const dims::Dims{N}
    const axes::Int  # without the one for channels
    const claim::Union{HostClaim,Nothing}
    @atomic is_freed::Bool
end
@owns CuTexture texture

released(texture::CuTexture) = drop(texture.claim)

const FILTERS = (nearest = KERNA_FILTER_NEAREST, linear = KERNA_FILTER_LINEAR)
const EDGES = (
    clamp = KERNA_EDGE_CLAMP, border = KERNA_EDGE_BORDER,
    wrap = KERNA_EDGE_WRAP, mirror = KERNA_EDGE_MIRROR,
)
const STORAGES =
    (copy = KERNA_STORAGE_COPY, writable = KERNA_STORAGE_WRITABLE, view = KERNA_STORAGE_VIEW)

# The library reads as many as the texture has axes or channels.
padded(value, count) = Base.fill(value, count)
padded(values::Tuple, count) = [values..., Base.zeros(Int, count - length(values))...]

# Calls `make` with the options, while what they point to is alive.
function with_texture_options(
    make; filter = :nearest, edge = :clamp, normalized::Bool = false, channels = 1,
    as_fractions::Bool = false, storage = :copy, border = 0, layered::Bool = false,
    cubemap::Bool = false,
)
    edges = Int32.(padded(choose.(:edge, Ref(EDGES), edge), 3))
    colour = Float64.(padded(border, 4))
    options = kerna_texture_options(;
        channels, filter = choose(:filter, FILTERS, filter), edges = pointer(edges),
        is_normalized = normalized, as_fractions, storage = choose(:storage, STORAGES, storage),
        border = pointer(colour), is_layered = layered, is_cubemap = cubemap,
    )
    return GC.@preserve edges colour make(Ref(options))
end

function CuTexture(source::CuArray{T,N}; channels = 1, storage = :copy, options...) where {T,N}
    # The library lists axes from the slowest to the fastest.
    handle = with_texture_options(; channels, storage, options...) do raw
        freeing(reversed_axes(source)) do texels
            kerna_texture_create(texels, raw; retry = collect_garbage)
        end
    end
    claim = storage == :view ? share(source.claim) :
            source.context.uses_host_memory ? claim_host_memory(sizeof(source)) : nothing
    return owned(CuTexture{T,N}(handle, size(source), N - (channels > 1), claim, false))
end

function CuTexture{T}(::UndefInitializer, dims::Dims{N}; channels = 1, options...) where {T,N}
    ctx, shape = context(), array_argument(reverse(dims))
    handle = with_texture_options(; channels, options...) do raw
        kerna_texture_empty(ctx, dtype(T), N, shape, raw; retry = collect_garbage)
    end
    claim = ctx.uses_host_memory ? claim_host_memory(prod(dims) * sizeof(T)) : nothing
    return owned(CuTexture{T,N}(handle, dims, N - (channels > 1), claim, false))
end

function CuTexture(
    other::CuTexture{T,N}; filter = :nearest, edge = :clamp, normalized::Bool = false,
    as_fractions::Bool = false, border = 0,
) where {T,N}
    handle = with_texture_options(; filter, edge, normalized, as_fractions, border) do raw
        kerna_texture_share(other, raw; retry = collect_garbage)
    end
    return owned(CuTexture{T,N}(handle, other.dims, other.axes, share(other.claim), false))
end

CuTexture(host::AbstractArray; options...) = CuArray(source -> CuTexture(source; options...), host)
function CuTexture(f::Function, source::AbstractArray; options...)
    return freeing(f, CuTexture(source; options...))
end

# Where the array's box starts, as the library takes it.
function origin_in(texture::CuTexture, a::CuArray, at)
    if at === nothing ? size(a) != size(texture) : length(at) != texture.axes
        place = at === nothing ? "" : " at $at"
        throw(DimensionMismatch("a $(size(texture)) texture has no box of size $(size(a))$place"))
    end
    return at === nothing ? Base.zeros(Int64, texture.axes) : Int64[reverse(Tuple(at))...] .- 1
end

function Base.copyto!(
    texture::CuTexture, source::CuArray; at = nothing, stream::OptionalStream = nothing
)
    origin = origin_in(texture, source, at)
    freeing(reversed_axes(source)) do texels
        kerna_texture_copy_box(texture, origin, texels, or_default(stream); retry = collect_garbage)
    end
    return texture
end

function Base.copyto!(
    a::CuArray, texture::CuTexture; at = nothing, stream::OptionalStream = nothing
)
    origin = origin_in(texture, a, at)
    freeing(reversed_axes(a)) do texels
        kerna_texture_read_box(texture, origin, texels, or_default(stream); retry = collect_garbage)
    end
    return a
end

"""
    native(texture::CuTexture) -> (; texture, surface)

Its `cudaTextureObject_t` and, if it is writable, its `cudaSurfaceObject_t`, for a struct or an
array. Streams do not order such a use.
"""
function native(texture::CuTexture)
    handles = kerna_texture_get_native(texture)
    return (; handles.texture, handles.surface)
end

Base.size(texture::CuTexture) = texture.dims
Base.eltype(::Type{<:CuTexture{T}}) where {T} = T

function Base.show(io::IO, texture::CuTexture)
    print(io, Base.dims2string(size(texture)), " ", typeof(texture), freed_note(texture))
end
