# Fourier transforms, with the names and conventions of AbstractFFTs.

"""
    Kerna.fft!(output, input, dims = 1:ndims(input); inverse = false, scale = 1, stream)

Sets `output` to `scale` times the Fourier transform of `input` along `dims`. If one is real, the
other may hold `n ÷ 2 + 1` frequencies along the first of `dims`. They may overlap.
"""
function fft!(
    output::CuArray, input::CuArray, dims = 1:ndims(input);
    inverse::Bool = false, scale::Real = 1, stream::OptionalStream = nothing,
)
    checked_dims(input, dims)
    order = UInt32[dim - 1 for dim in Iterators.reverse(dims)]  # The library halves the last.
    direction = inverse ? KERNA_FFT_INVERSE : KERNA_FFT_FORWARD
    kerna_fft(
        input, output, length(order), order, C_NULL, direction, scale, or_default(stream);
        retry = collect_garbage,
    )
    return output
end

function checked_dims(a::CuArray, dims)
    all(in(1:ndims(a)), dims) && return dims
    throw(ArgumentError("cannot transform an array of size $(size(a)) along $dims."))
end

function resized(a::CuArray, ::Type{T}, dims, extent) where {T}
    return similar(a, T, Base.setindex(size(a), extent, first(checked_dims(a, dims))))
end

inverse_scale(a::CuArray, dims) = 1 / prod(dim -> size(a, dim), dims; init = 1)

"""The Fourier transform of a real or complex array along `dims`."""
function fft(a::CuArray{T}, dims = 1:ndims(a); stream::OptionalStream = nothing) where {T}
    return fft!(similar(a, complex(T)), a, dims; stream)
end

"""The inverse of [`Kerna.fft`](@ref)."""
function ifft(a::CuArray{T}, dims = 1:ndims(a); stream::OptionalStream = nothing) where {T}
    scale = inverse_scale(a, checked_dims(a, dims))
    return fft!(similar(a, complex(T)), a, dims; inverse = true, scale, stream)
end

"""The transform of a real array, with only `n ÷ 2 + 1` frequencies along the first of `dims`."""
function rfft(a::CuArray{T}, dims = 1:ndims(a); stream::OptionalStream = nothing) where {T<:Real}
    return fft!(resized(a, complex(T), dims, size(a, first(dims)) ÷ 2 + 1), a, dims; stream)
end

"""The inverse of [`Kerna.rfft`](@ref), of length `n` along the first of `dims`."""
function irfft(
    a::CuArray{Complex{T}}, n::Integer, dims = 1:ndims(a); stream::OptionalStream = nothing
) where {T}
    output = resized(a, T, dims, Int(n))
    return fft!(output, a, dims; inverse = true, scale = inverse_scale(output, dims), stream)
end
