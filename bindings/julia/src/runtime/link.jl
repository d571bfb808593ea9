"""
    Kerna.link(parts; name, ...) -> CuModule

One module from parts that use each other's functions and variables: CUDA C, PTX, cubins and LTO-IR,
or else OpenCL C. A part is a path; the bytes of a source or binary, such as `codeunits(text)`; or a
result of [`load_code`](@ref). The keywords are those of [`CuModule`](@ref), for all parts.
"""
function link(parts::Union{AbstractVector,Tuple}; options...)
    return build(context(), Any[link_part(part) for part in parts]; options...)::CuModule
end

link_part(path::AbstractString) = String(path)
link_part(bytes::AbstractVector{UInt8}) = content(bytes)
function link_part(code)
    (code isa NamedTuple && get(code, :source, nothing) isa CodeSource) && return code.source
    throw(ArgumentError("a part to link is a path, bytes or code, not a $(typeof(code))"))
end

raw_part(path::String) = kerna_part(path = Base.unsafe_convert(Cstring, path))
raw_part(bytes::Vector{UInt8}) = kerna_part(data = pointer(bytes), bytes = length(bytes))
raw_part(source::CodeSource) = kerna_part(code = source.handle)

function make_module(ctx::CuContext, parts::Vector{Any}, options)
    handle = GC.@preserve parts begin
        raw = kerna_part[raw_part(part) for part in parts]
        kerna_module_link(ctx, raw, length(raw), options; retry = collect_garbage)
    end
    return CuModule(handle, ctx)
end
