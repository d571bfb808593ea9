"""
    CuFunction(md, name)
    CuFunction(md, name, parameters)

A kernel, by its plain or mangled name. `parameters` declares them in C, as in
`"const float* a, int n"`, so that launches from PTX or a cubin are checked in full.

Run it with [`launch`](@ref), or as `f(args...; blocks = 1, threads = 1, shmem = 0, stream)`.
"""
mutable struct CuFunction
    const handle::kerna_function
    @atomic is_freed::Bool
    CuFunction(handle::kerna_function) = owned(new(handle, false))
end
@owns CuFunction var"function"

CuFunction(md::CuModule, name::AbstractString) = CuFunction(kerna_module_get_function(md, name))
function CuFunction(md::CuModule, name::AbstractString, parameters::AbstractString)
    return CuFunction(kerna_module_declare_function(md, name, parameters))
end
Base.getindex(md::CuModule, name::AbstractString) = CuFunction(md, name)

"""
    Kerna.with_failures(f, messages) -> CuFunction

The kernel with its last parameter, a pointer to a `kerna_report`, filled by each launch. Once it
reports a failure, the next wait throws a [`KernaError`](@ref) with that one of the `messages`.
"""
function with_failures(f::CuFunction, messages)
    texts = strings(messages)
    return GC.@preserve texts CuFunction(
        kerna_function_with_failures(f, length(texts), c_strings(texts), C_NULL),
    )
end

info(f::CuFunction) = GC.@preserve f named_tuple(kerna_function_get_info(f))
name(f::CuFunction) = GC.@preserve f unsafe_string(kerna_function_get_info(f).name)

function Base.show(io::IO, f::CuFunction)
    print(io, "CuFunction(", (@atomic f.is_freed) ? "freed" : info(f).signature, ")")
end

const PARAMETER_KINDS = (
    opaque = KERNA_PARAM_OPAQUE, pointer = KERNA_PARAM_POINTER, scalar = KERNA_PARAM_SCALAR,
    var"struct" = KERNA_PARAM_STRUCT, var"local" = KERNA_PARAM_LOCAL,
    texture = KERNA_PARAM_TEXTURE, strided = KERNA_PARAM_STRIDED,
)

"""
    Kerna.parameters(f) -> Vector{NamedTuple}

What is known of each of a kernel's parameters: its `name`, `type` in C, `bytes`, `is_const` and
`ndim`; its `kind`, which is `:pointer`, `:strided`, `:scalar`, `:struct`, `:local`, `:texture` or
`:opaque`; and its `eltype`, that of the number or of the elements pointed to, or else `nothing`.
"""
function parameters(f::CuFunction)
    indices = 0:info(f).param_count-1
    return GC.@preserve f [parameter(kerna_function_get_param(f, index)) for index in indices]
end

function parameter(raw::kerna_param_info)
    about = without(:dtype, named_tuple(raw))
    return (; about..., kind = chosen(PARAMETER_KINDS, raw.kind), eltype = number_type(raw.dtype))
end

"""
    Kerna.occupancy(f, block; shmem_bytes = 0)

How many such blocks one compute unit can hold at once; 0 if they cannot run.
"""
function occupancy(f::CuFunction, block; shmem_bytes::Integer = 0)
    return Int(kerna_function_get_occupancy(f, prod(block), shmem_bytes))
end
