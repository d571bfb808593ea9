# LinearAlgebra's functions, through cuBLAS or CLBlast. They take every element type and leave
# the checks to the library, so that none falls back to a generic loop over the elements.

for (Operand, call) in ((CuMatrix, kerna_blas_matmul), (CuVector, kerna_blas_gemv))
    @eval begin
        function LinearAlgebra.mul!(
            c::$Operand, a::CuMatrix, b::$Operand, alpha::Number, beta::Number;
            stream::OptionalStream = nothing,
        )
            $call(alpha, a, b, beta, c, or_default(stream); retry = collect_garbage)
            return c
        end

        function LinearAlgebra.mul!(
            c::$Operand, a::CuMatrix, b::$Operand; stream::OptionalStream = nothing
        )
            return LinearAlgebra.mul!(c, a, b, 1, 0; stream)
        end

        function Base.:*(a::CuMatrix, b::$Operand)
            return LinearAlgebra.mul!(similar(a, size(a, 1), Base.tail(size(b))...), a, b)
        end
    end
end

for (A, B) in ((CuMatrix, Matrix), (CuMatrix, Vector), (Matrix, CuMatrix), (Matrix, CuVector))
    @eval function Base.:*(::$A, ::$B)
        throw(ArgumentError("one operand is on the host. Upload it with CuArray(x)."))
    end
end

function LinearAlgebra.dot(x::CuVector, y::CuVector)
    return freeing(similar(x, ())) do result
        kerna_blas_dot(x, y, result, or_default(nothing); retry = collect_garbage)
        result[]
    end
end

function LinearAlgebra.dot(x::CuArray, y::CuArray)
    return as_vector(u -> as_vector(v -> LinearAlgebra.dot(u, v), y), x)
end

function as_vector(f, a::CuArray)
    return is_dense(a) ? freeing(f, vec(a)) : freeing(dense -> as_vector(f, dense), copy(a))
end

function LinearAlgebra.axpy!(
    alpha::Number, x::CuArray, y::CuArray; stream::OptionalStream = nothing
)
    kerna_blas_axpy(alpha, x, y, or_default(stream); retry = collect_garbage)
    return y
end
