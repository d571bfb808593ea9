"""
    CuModule(path; include_dirs, defines, options, instances, language, cache, check)
    CuModule(f, path; ...)

Loads PTX, a cubin, a fatbin, CUDA C or OpenCL C into this task's context. With `f`, the module
lasts while `f(module)` runs. `keys(md)` lists its kernels, and `md["name"]` gets one.

- `defines` holds names and their values, as in `(N = 4,)` or `Dict("N" => 4)`.
- `options` holds the compiler's own options: a list, or one string as on a command line.
- `instances` names the templates to compile, as in `["scale<float>"]`.
- `language` is `:auto`, the default, or `:ptx`, `:cubin`, `:fatbin`, `:cuda` or `:opencl`.
- `cache = false` neither reads nor writes the disk cache.
- `check = true` makes a CPU hold PTX and CUDA C to the bounds of views, not just of allocations.
  `check = :none` turns its checks off.
"""
mutable struct CuModule
    const handle::kerna_module
    const context::CuContext
    @atomic is_freed::Bool
    CuModule(handle::kerna_module, ctx::CuContext) = owned(new(handle, ctx, false))
end
@owns CuModule var"module"

CuModule(path::AbstractString; options...) = build(context(), String(path); options...)::CuModule
CuModule(f::Function, path::AbstractString; options...) = freeing(f, CuModule(path; options...))

"""Today's CUDA.jl's name for `CuModule(path)`."""
CuModuleFile(path::AbstractString; options...) = CuModule(path; options...)

"""
    Kerna.compile(source; name, ...) -> CuModule

Like [`CuModule`](@ref), from a string or bytes. `name` is what messages call the source.
"""
function compile(source::Union{AbstractString,AbstractVector{UInt8}}; options...)
    return build(context(), content(source); options...)::CuModule
end

function make_module(ctx::CuContext, source, options)
    retry = collect_garbage
    handle = source isa String ? kerna_module_load(ctx, source, options; retry) :
             kerna_module_compile(ctx, source, length(source), options; retry)
    return CuModule(handle, ctx)
end

"""Frees a module. Its functions and variables go on working."""
unload(md::CuModule) = free(md)

info(md::CuModule) = GC.@preserve md with_language(kerna_module_get_info(md))

function with_language(raw)
    return (; without(:format, named_tuple(raw))..., language = chosen(LANGUAGES, raw.format))
end

name(md::CuModule) = GC.@preserve md unsafe_string(kerna_module_get_info(md).name)

function Base.keys(md::CuModule)
    count = Int(kerna_module_get_info(md).function_count)
    return GC.@preserve md String[kerna_module_get_function_name(md, index) for index in 0:count-1]
end

Base.haskey(md::CuModule, name::AbstractString) = name in keys(md)

device(md::CuModule) = device(md.context)

function Base.show(io::IO, md::CuModule)
    print(io, "CuModule(", (@atomic md.is_freed) ? "freed" : repr(name(md)), ")")
end

"""
    Kerna.variable(md, name, T) -> CuVector{T}

A CUDA module's `__constant__` or `__device__` variable. OpenCL has none: pass an array to a
`__constant` parameter.
"""
function variable(md::CuModule, name::AbstractString, ::Type{T}) where {T}
    handle = kerna_module_get_variable(md, name, dtype(T), item_bytes(T))
    return CuVector{T}(handle, (Int(kerna_array_get_info(handle).count),), md.context, nothing)
end
