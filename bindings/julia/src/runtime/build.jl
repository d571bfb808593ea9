# The options of a module or of code, and compiling on another thread.

const LANGUAGES = (
    auto = KERNA_FORMAT_AUTO, ptx = KERNA_FORMAT_PTX, cubin = KERNA_FORMAT_CUBIN,
    fatbin = KERNA_FORMAT_FATBIN, cuda = KERNA_FORMAT_CUDA, opencl = KERNA_FORMAT_OPENCL,
    ltoir = KERNA_FORMAT_LTOIR,
)

const TEXT_OPTIONS = (:name, :include_dirs, :defines, :options, :instances)

"""The making of a module, or with no context that of code, as a job for another thread."""
struct Build <: Function
    context::Union{CuContext,Nothing}
    source::Union{String,Vector{UInt8},Vector{Any}}  # A path, the content, or parts to link.
    format::kerna_format
    skip_cache::Bool
    check_level::kerna_check
    texts::NamedTuple{TEXT_OPTIONS,NTuple{5,Vector{String}}}
end

function build(
    context, source; language = :auto, cache::Bool = true, check::Union{Bool,Symbol} = false,
    name = nothing, include_dirs = (), defines = (), options = (), instances = (),
)
    texts = (;
        name = strings(something(name, ())), include_dirs = strings(include_dirs),
        defines = definitions(defines), options = command_lines(options),
        instances = strings(instances),
    )
    format = choose(:language, LANGUAGES, language)
    return interruptibly(Build(context, source, format, !cache, check_level(check), texts))
end

check_level(check::Bool) = check ? KERNA_CHECK_BOUNDS : KERNA_CHECK_DEFAULT
check_level(check::Symbol) = choose(:check, (; none = KERNA_CHECK_NONE, all = KERNA_CHECK_ALL), check)

function (job::Build)()
    (; context, source, format, skip_cache, check_level, texts) = job
    lists = map(c_strings, texts)
    GC.@preserve texts lists begin
        fields = (; map(pointer, lists)..., name = first(lists.name))
        options = Ref(kerna_module_options(; fields..., format, skip_cache, check_level))
        return context === nothing ? make_code(source, options) :
               make_module(context, source, options)
    end
end

content(source::AbstractString) = Vector{UInt8}(String(source))
content(source::AbstractVector{UInt8}) = Vector{UInt8}(source)

c_strings(texts) = push!(Cstring[Base.unsafe_convert(Cstring, text) for text in texts], C_NULL)

# After a blank, even a lone define's quotes are a shell's.
command_lines(line::AbstractString) = [" $line"]
command_lines(options) = strings(options)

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
