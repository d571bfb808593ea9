# Random arrays, from one generator for the process.

const random_source = Ref{RandomSource}()
const random_source_lock = ReentrantLock()

"""
    Kerna.seed!([seed])

Restarts the generator of [`rand`](@ref), [`randn`](@ref), and Random's `rand!` and `randn!` for a
`CuArray`. A seed gives the same numbers on every device.
"""
function seed!(seed::Integer = Base.rand(Random.RandomDevice(), UInt64))
    @lock random_source_lock random_source[] = RandomSource(seed)
    return nothing
end

function current_source()
    @lock random_source_lock begin
        isassigned(random_source) || seed!()
        return random_source[]
    end
end

Random.rand!(a::CuArray) = uniform!(current_source(), a)
Random.rand!(a::CuArray{T}) where {T<:Integer} = integers!(current_source(), a, typemin(T), typemax(T))
Random.randn!(a::CuArray{T}) where {T} = normal!(current_source(), a, 0, T <: Complex ? sqrt(0.5) : 1)

"""
    Kerna.rand([T = Float32], dims...)

A [`CuArray`](@ref) of random numbers: floats from 0 to below 1, or any integers of the type.
"""
rand(::Type{T}, dims...) where {T} = Random.rand!(CuArray{T}(undef, dims...))
rand(dims::Union{Integer,Extents}...) = rand(Float32, dims...)

"""
    Kerna.randn([T = Float32], dims...)

A [`CuArray`](@ref) of normal random numbers, with mean 0 and variance 1.
"""
randn(::Type{T}, dims...) where {T} = Random.randn!(CuArray{T}(undef, dims...))
randn(dims::Union{Integer,Extents}...) = randn(Float32, dims...)
