"""
    CuModule(path; include_dirs, defines, options, instances, language, cache, check)
    CuModule(f, path; ...)

Loads PTX, a cubin, a fatbin, CUDA C or OpenCL C into this task's context. With `f`, the module
lasts while `f(module)` runs. `keys(md)` lists its kernels, and `md["name"]` gets one.

- `defines` holds names and their values, as in `(N = 4,)` or `Dict("N" => 4)`.
- `options` holds the compiler's own options, one in each string.
- `instances` names the templates to compile, as in `["scale<float>"]`.
- `language` is `:auto`, the default, or `:ptx`, `:cubin`, `:fatbin`, `:cuda` or `:opencl`.
- `cache = false` neither reads nor writes the disk cache.
- `check = true` catches bad accesses by PTX or CUDA C on a CPU.
"""
mutable struct CuModule
    const handle::kerna_module
    const context::CuContext
    @atomic is_freed::Bool
    CuModule(handle::kerna_module, ctx::CuContext) = owned(new(handle, ctx, false))
end
@owns CuModule var"module"

CuModule(path::AbstractString; options...) = build(String(path); options...)
CuModule(f::Function, path::AbstractString; options...) = freeing(f, CuModule(path; options...))

"""
    Kerna.compile(source; name, ...) -> CuModule

Like [`CuModule`](@ref), from a string or bytes. `name` is what messages call the source.
"""
function compile(source::Union{AbstractString,AbstractVector{UInt8}}; options...)
    return build(Vector{UInt8}(source isa AbstractString ? String(source) : source); options...)
end

const LANGUAGES = (
    auto = KERNA_FORMAT_AUTO, ptx = KERNA_FORMAT_PTX, cubin = KERNA_FORMAT_CUBIN,
    fatbin = KERNA_FORMAT_FATBIN, cuda = KERNA_FORMAT_CUDA, opencl = KERNA_FORMAT_OPENCL,
)

const TEXT_OPTIONS = (:name, :include_dirs, :defines, :options, :instances)

"""The making of a module, as a job for another thread."""
struct Build <: Function
    context::CuContext
    source::Union{String,Vector{UInt8}}  # A path, or the content.
    format::kerna_format
    skip_cache::Bool
    check::Bool
    texts::NamedTuple{TEXT_OPTIONS,NTuple{5,Vector{String}}}
end

function build(
    source; language = :auto, cache::Bool = true, check::Bool = false, name = nothing,
    include_dirs = (), defines = (), options = (), instances = (),
)
    texts = (;
        name = strings(something(name, ())), include_dirs = strings(include_dirs),
        defines = definitions(defines), options = strings(options), instances = strings(instances),
    )
    job = Build(context(), source, choose(:language, LANGUAGES, language), !cache, check, texts)
    return interruptibly(job)::CuModule
end

function (job::Build)()
    (; context, source, format, skip_cache, check, texts) = job
    lists = map(c_strings, texts)
    GC.@preserve texts lists begin
        fields = (; map(pointer, lists)..., name = first(lists.name))
        options = Ref(kerna_module_options(; fields..., format, skip_cache, check))
        retry = collect_garbage
        handle = source isa String ? kerna_module_load(context, source, options; retry) :
                 kerna_module_compile(context, source, length(source), options; retry)
    end
    return CuModule(handle, context)
end

c_strings(texts) = push!(Cstring[Base.unsafe_convert(Cstring, text) for text in texts], C_NULL)

strings(text::AbstractString) = String[text]
strings(texts) = String[text for text in texts]

definitions(defines::Union{NamedTuple,AbstractDict}) = definitions(collect(pairs(defines)))
definitions(define::Union{AbstractString,Pair}) = definitions([define])
definitions(defines) = String[definition(define) for define in defines]

definition(text::AbstractString) = text
definition((name, value)::Pair) = "$name=$(c_literal(value))"

c_literal(value) = string(value)
c_literal(value::Bool) = string(Int(value))
function c_literal(value::Union{Float32,Float64})
    suffix = value isa Float32 ? "f" : ""
    isfinite(value) && return "$(Float64(value))$suffix"
    return "($(isnan(value) ? 0 : Int(sign(value)))/0.0$suffix)"
end

"""Frees a module. Its functions and variables go on working."""
unload(md::CuModule) = free(md)

function info(md::CuModule)
    raw = kerna_module_get_info(md)
    about = GC.@preserve md without(:format, named_tuple(raw))
    return (; about..., language = chosen(LANGUAGES, raw.format))
end

name(md::CuModule) = GC.@preserve md unsafe_string(kerna_module_get_info(md).name)

function Base.keys(md::CuModule)
    count = Int(kerna_module_get_info(md).function_count)
    return GC.@preserve md String[kerna_module_get_function_name(md, index) for index in 0:count-1]
end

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
