"""What the library keeps of some code, for linking it."""
mutable struct CodeSource
    const handle::kerna_code
    @atomic is_freed::Bool
end
@owns CodeSource code

"""
    Kerna.load_code(path; ...) -> NamedTuple

Compiles CUDA C to PTX, or reads PTX, a cubin or a fatbin, with no device. It takes the keywords of
[`CuModule`](@ref), as in `options = ["-arch=compute_90"]`.

The result has a `name`, `language`, `ptx`, `log`, `from_cache` and `functions`. Each function has a
`name`, `symbol`, `signature` and [`parameters`](@ref). Its `source` lets [`link`](@ref) take it.
"""
load_code(path::AbstractString; options...) = build(nothing, String(path); options...)

"""
    Kerna.compile_code(source; name, ...) -> NamedTuple

Like [`load_code`](@ref), from a string or bytes.
"""
function compile_code(source::Union{AbstractString,AbstractVector{UInt8}}; options...)
    return build(nothing, content(source); options...)
end

function make_code(source, options)
    code = source isa String ? kerna_code_load(source, options) :
           kerna_code_compile(source, length(source), options)
    kept = owned(CodeSource(code, false))
    about = with_language(kerna_code_get_info(code))
    functions = [function_of(code, index) for index in 0:about.function_count-1]
    return (; without(:function_count, about)..., functions, source = kept)
end

function function_of(code::kerna_code, index)
    raw = kerna_code_get_function_info(code, index)
    (; name, symbol, signature, param_count) = named_tuple(raw)
    parameters = [parameter(kerna_code_get_param(code, index, i)) for i in 0:param_count-1]
    return (; name, symbol, signature, parameters)
end
