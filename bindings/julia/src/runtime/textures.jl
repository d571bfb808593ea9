"""
    CuTexture(array; filter = :nearest, edge = :clamp, normalized = false, channels = 1,
              as_fractions = false, storage = :copy)

An image that kernels sample: a texture object on CUDA, an image on OpenCL. The array's
axes are x, y and z, after one of extent `channels` if that is 2 or 4. `filter` is `:nearest` or
`:linear`. `edge` is `:clamp`, `:border`, or with `normalized` coordinates `:wrap` or `:mirror`.
`as_fractions` reads integers of 8 or 16 bits as floats from 0, or -1, to 1. `storage` is `:copy`;
`:writable`, a copy that kernels may also write, as a surface or an image; or `:view`, which reads
the array's own memory.

`copyto!(texture, array::CuArray; stream)` refills it, and `copyto!(array, texture; stream)` reads it
back. Neither waits.
"""
mutable struct CuTexture{T,N}
    const handle::kerna_texture
    const dims::Dims{N}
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

function CuTexture(
    source::CuArray{T,N}; filter = :nearest, edge = :clamp, normalized::Bool = false, channels = 1,
    as_fractions::Bool = false, storage = :copy,
) where {T,N}
    options = kerna_texture_options(;
        channels, filter = choose(:filter, FILTERS, filter), edge = choose(:edge, EDGES, edge),
        is_normalized = normalized, as_fractions, storage = choose(:storage, STORAGES, storage),
    )
    # The library lists axes from the slowest to the fastest.
    handle = freeing(reversed_axes(source)) do texels
        kerna_texture_create(texels, Ref(options); retry = collect_garbage)
    end
    claim = options.storage == KERNA_STORAGE_VIEW ? share(source.claim) :
            source.context.uses_host_memory ? claim_host_memory(sizeof(source)) : nothing
    return owned(CuTexture{T,N}(handle, size(source), claim, false))
end

CuTexture(host::AbstractArray; options...) = CuArray(source -> CuTexture(source; options...), host)
function CuTexture(f::Function, source::AbstractArray; options...)
    return freeing(f, CuTexture(source; options...))
end

function Base.copyto!(texture::CuTexture, source::CuArray; stream::OptionalStream = nothing)
    if size(source) != size(texture)
        throw(DimensionMismatch("cannot fill a $(size(texture)) texture from size $(size(source))"))
    end
    freeing(reversed_axes(source)) do texels
        kerna_texture_copy(texture, texels, or_default(stream); retry = collect_garbage)
    end
    return texture
end

function Base.copyto!(a::CuArray, texture::CuTexture; stream::OptionalStream = nothing)
    if size(a) != size(texture)
        throw(DimensionMismatch("cannot read a $(size(texture)) texture into size $(size(a))"))
    end
    freeing(reversed_axes(a)) do texels
        kerna_texture_read(texture, texels, or_default(stream); retry = collect_garbage)
    end
    return a
end

Base.size(texture::CuTexture) = texture.dims
Base.eltype(::Type{<:CuTexture{T}}) where {T} = T

function Base.show(io::IO, texture::CuTexture)
    print(io, Base.dims2string(size(texture)), " ", typeof(texture), freed_note(texture))
end
