# The parts of LinearAlgebra that are broadcasts and reductions. blas.jl has the products.

using LinearAlgebra: UniformScaling, checksquare

const CuDiagonal = Diagonal{<:Any,<:CuVector}

function LinearAlgebra.norm(a::CuArray{<:Number}, p::Real = 2)
    Result = float(real(eltype(a)))
    isempty(a) && return zero(Result)
    p == 0 && return Result(count(!iszero, a))
    p == 1 && return Result(sum(abs ∘ widened, a))
    if p == 2
        total = sum(abs2 ∘ widened, a)
        # Otherwise a square may have overflowed or vanished.
        sqrt(floatmin(total)) < total < Inf && return Result(sqrt(total))
    end
    scale = mapreduce(abs ∘ widened, p > 0 ? max : min, a)
    (isinf(p) || iszero(scale) || !isfinite(scale)) && return Result(scale)
    power = oftype(scale, p)
    return Result(scale * sum(x -> (abs(widened(x)) / scale)^power, a)^inv(power))
end

widened(x::Number) = float(x) * 1f0

LinearAlgebra.normalize(a::CuArray{<:Number}, p::Real = 2) = a ./ LinearAlgebra.norm(a, p)

with_diagonal(f, a::CuMatrix, k::Integer = 0) = freeing(f, diagonal(a, k))

LinearAlgebra.diag(a::CuMatrix, k::Integer = 0) = with_diagonal(copy, a, k)
LinearAlgebra.tr(a::CuMatrix) = (checksquare(a); with_diagonal(part -> reduce(+, part), a))

function LinearAlgebra.diagm(v::CuVector{T}) where {T}
    a = fill!(similar(v, length(v), length(v)), zero(T))
    with_diagonal(part -> part .= v, a)
    return a
end

function set_scaling!(a::CuMatrix{T}, scaling::UniformScaling) where {T}
    with_diagonal(part -> fill!(part, scaling.λ), fill!(a, zero(T)))
    return a
end

CuArray{T,2}(scaling::UniformScaling, dims...) where {T} =
    set_scaling!(CuArray{T,2}(undef, dims...), scaling)
CuArray{T}(scaling::UniformScaling, dims...) where {T} = CuArray{T,2}(scaling, dims...)
Base.one(a::CuMatrix) = (checksquare(a); set_scaling!(similar(a), LinearAlgebra.I))
Base.isone(a::CuMatrix) = allequal(size(a)) && freeing(==(a), one(a))

function Base.:+(a::CuMatrix, scaling::UniformScaling)
    checksquare(a)
    sum = assign!(similar(a, Base.promote_op(+, eltype(a), eltype(scaling))), a, nothing)
    with_diagonal(part -> part .+= scaling.λ, sum)
    return sum
end
Base.:-(scaling::UniformScaling, a::CuMatrix) = freeing(negated -> negated + scaling, -a)

for (name, keeps) in ((:triu, >=), (:tril, <=))
    @eval function LinearAlgebra.$(Symbol(name, :!))(a::CuMatrix{T}, k::Integer = 0) where {T}
        return a .= ifelse.($keeps.(axes(a, 2)' .- axes(a, 1), k), a, Ref(zero(T)))
    end
    @eval LinearAlgebra.$name(a::CuMatrix, k::Integer = 0) = LinearAlgebra.$(Symbol(name, :!))(copy(a), k)
end

LinearAlgebra.issymmetric(a::CuMatrix) = allequal(size(a)) && all(broadcasted(==, a, transpose(a)))
LinearAlgebra.ishermitian(a::CuMatrix) = allequal(size(a)) && all(broadcasted(==, a, a'))

LinearAlgebra.transpose!(to::CuMatrix, from::CuMatrix) = assign_checked!(to, transpose(from))
LinearAlgebra.adjoint!(to::CuMatrix, from::CuMatrix) = assign_checked!(to, from')

LinearAlgebra.rmul!(a::CuArray, x::Number) = a .*= x
LinearAlgebra.lmul!(x::Number, a::CuArray) = a .= x .* a
LinearAlgebra.rdiv!(a::CuArray, x::Number) = a ./= x
LinearAlgebra.ldiv!(x::Number, a::CuArray) = a .= x .\ a

function Base.:*(d::CuDiagonal, a::CuMatrix)
    size(d, 2) == size(a, 1) || throw(DimensionMismatch("cannot multiply size $(size(d)) by $(size(a))"))
    return d.diag .* a
end
function Base.:*(a::CuMatrix, d::CuDiagonal)
    size(a, 2) == size(d, 1) || throw(DimensionMismatch("cannot multiply size $(size(a)) by $(size(d))"))
    return a .* flipped(d.diag)
end

for B in (CuVector, CuMatrix)
    @eval function Base.:\(d::CuDiagonal, b::$B)
        size(d, 2) == size(b, 1) || throw(DimensionMismatch("the diagonal and the rows differ in number"))
        place = findfirst(iszero, d.diag)
        return place === nothing ? d.diag .\ b : throw(LinearAlgebra.SingularException(place))
    end
end

function LinearAlgebra.dot(x::CuVector, a::CuMatrix, y::CuVector)
    return freeing(product -> LinearAlgebra.dot(x, product), a * y)
end

# A row times a column.
function LinearAlgebra._dot_nonrecursive(x::CuTransposed, y::CuVector)
    return freeing(conjugate -> LinearAlgebra.dot(conjugate, y), conj.(x))
end

for A in (CuVector, CuMatrix), B in (CuVector, CuMatrix)
    @eval function Base.kron(a::$A, b::$B)
        m, n, p, q = size(a, 1), size(a, 2), size(b, 1), size(b, 2)
        blocks = reshape(a, 1, m, 1, n) .* reshape(b, p, 1, q, 1)
        return freeing(blocks -> reshape(blocks, (m * p, n * q)[1:max(ndims(a), ndims(b))]), blocks)
    end
end
