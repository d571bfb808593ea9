# What device code is built on. The compiler recognises calls of these functions. Their bodies only
# tell Julia the result's type, and keep it from assuming anything else.

"""The memory of `CuArray`s."""
struct Global end
"""The memory that the threads of a block share."""
struct Shared end

"""The address of a `T` in `Global` or `Shared` memory, inside a kernel."""
primitive type DevicePtr{T,Space} 64 end

"""
    CuDeviceArray{T,N,Space}

What a `CuArray` is inside a kernel or a broadcast function, and the type of shared arrays. It may
be a strided view. Indexing is as for any array.
"""
struct CuDeviceArray{T,N,Space} <: AbstractArray{T,N}
    start::DevicePtr{T,Space}
    dims::Dims{N}
    strides::Dims{N}  # in bytes
    is_dense::Bool
end

refuse_on_host() = error("this is device code. Call it in a kernel that @cuda launches")
only_on_device() = Base.inferencebarrier(refuse_on_host)()

"""
Evaluates C, in which `{1}` is the first operand, `{T}` the result's type, and `{space}` the address
space that the first operand points to. The `scope` says where it may stand: `:anywhere`, in a
`:kernel`, or only in a kernel of `:cuda` C.
"""
@noinline function evaluate(
    ::Val{scope}, ::Val{template}, ::Type{T}, operands::Vararg{Any,N}
) where {scope,template,T,N}
    return only_on_device()::T
end

"""`@c scope "template"(operands...)::T` is short for `evaluate`."""
macro c(scope, expression)
    call, T = expression.args
    template, operands = Val(Symbol(call.args[1])), map(esc, call.args[2:end])
    return :(evaluate($(Val(scope)), $template, $(esc(T)), $(operands...)))
end

@noinline load(::DevicePtr{T}) where {T} = only_on_device()::T
@noinline store!(::DevicePtr{T}, ::T) where {T} = only_on_device()::Nothing

"""New shared memory for each place that calls this. The size must be a constant."""
@noinline static_shared(bytes::Int) = only_on_device()::DevicePtr{UInt8,Shared}

@noinline dynamic_shared() = only_on_device()::DevicePtr{UInt8,Shared}

"""Waits for the block's threads that have not ended. The second counts their votes."""
@noinline barrier() = only_on_device()::Nothing
@noinline barrier(vote::Bool) = only_on_device()::Int32

# These two are constants in the C, and a branch that they rule out is not translated.
@noinline is_cuda_c() = only_on_device()::Bool
@noinline checks_every_index() = only_on_device()::Bool

"""Prints each value by its type."""
@noinline print_values(values::Vararg{Any,N}) where {N} = only_on_device()::Nothing
@noinline print_formatted(format::String, values::Vararg{Any,N}) where {N} = only_on_device()::Nothing

# For the compiler to call, so that Julia infers what a call of a function with any arguments gives.
apply(f::F, arguments::Vararg{Any,N}) where {F,N} = f(arguments...)
stored_as(::Type{T}, value) where {T} = convert(T, value)::T
