# What has no form on the device. Base would make a round trip for each element, and these make one.

"""A result from the host, with its arrays on the device of `a`."""
beside(a::CuArray, x) = x
beside(a::CuArray, items::Tuple) = map(item -> beside(a, item), items)
function beside(a::CuArray, host::AbstractArray{T}) where {T}
    return isbitstype(T) ? assign!(similar(a, T, size(host)), host, nothing) : host
end

on_host(x) = x isa AnyCuArray ? Array(x) : x

"""Calls `f` with the `CuArray`s downloaded, and uploads the arrays that it gives."""
function round_trip(f, arguments...; options...)
    return beside(first_in(arguments), f(map(on_host, arguments)...; options...))
end

for (owner, names, types...) in (
    (Base, (:unique, :allunique, :sortslices), CuArray),
    (Base, (:invperm, :isperm), CuVector),
    (Base, (:inv, :exp, :log, :sqrt, :rot180, :rotl90, :rotr90), CuMatrix),
    (Base, (:mapslices,), Any, CuArray),
    (Base, (:mapfoldr,), Any, Any, CuArray),
    (Base, (:\,), CuMatrix, CuVecOrMat),
    (Base, (:/,), CuMatrix, CuMatrix),
    (LinearAlgebra, (:det, :logdet, :logabsdet, :pinv, :rank, :cond, :opnorm, :nullspace, :eigvals,
                     :svdvals, :isposdef, :isdiag, :istriu, :istril, :lu, :qr, :cholesky, :svd,
                     :eigen), CuMatrix),
    (LinearAlgebra, (:opnorm, :cond), CuMatrix, Real),
    (LinearAlgebra, (:istriu, :istril), CuMatrix, Integer),
    (LinearAlgebra, (:cross,), CuVector, CuVector),
), name in names
    arguments = [Symbol(:x, index) for index in eachindex(types)]
    @eval function $owner.$name($((:($x::$T) for (x, T) in zip(arguments, types))...); options...)
        return round_trip($owner.$name, $(arguments...); options...)
    end
end

Base.hash(a::CuArray, seed::UInt) = hash(Array(a), seed)

function Base.replace!(a::CuArray, changes::Pair...; options...)
    return assign!(a, replace!(Array(a), changes...; options...), nothing)
end
Base.replace(a::CuArray, changes::Pair...; options...) = round_trip(replace, a, changes...; options...)

Base.replace!(f::Base.Callable, a::CuArray; options...) =
    assign!(a, replace!(f, Array(a); options...), nothing)
Base.replace(f::Base.Callable, a::CuArray; options...) = round_trip(replace, f, a; options...)

for (A, B) in ((AnyCuArray, AnyCuArray), (AnyCuArray, Array), (Array, AnyCuArray))
    @eval Base.isapprox(a::$A, b::$B; options...) = isapprox(Array(a), Array(b); options...)
end
