# Base's elementary functions would compile, but they look up tables and compute a Float32 in
# Float64. So a call of `f(x...)` in Base becomes `on_device(f, x...)`, if that has a method. These
# use the device's math library, and throw what Base throws.

const Float = Union{Float32,Float64}

@generated function library_call(::Val{name}, x::T, rest::T...) where {name,T}
    template = Symbol(name, isempty(rest) ? "({1})" : "({1}, {2})")
    return :(@inline; evaluate(Val(:anywhere), $(Val(template)), T, x, rest...))
end

for (names, is_outside, domain) in (
    ((:atan, :sinh, :cosh, :tanh, :asinh, :exp, :exp2, :exp10, :expm1, :cbrt), false, ""),
    ((:sin, :cos, :tan, :sinpi, :cospi), :(isinf(x)), "finite x"),
    ((:asin, :acos, :atanh), :(abs(x) > 1), "x from -1 to 1"),
    ((:acosh,), :(x < 1), "x from 1"),
    ((:log, :log2, :log10), :(x < 0), "x from 0, or a complex x"),
    ((:log1p,), :(x < -1), "x from -1, or a complex x"),
), name in names
    @eval @inline function on_device(::typeof($name), x::Float)
        $is_outside && throw(DomainError(x, $("$name(x) is only defined for $domain")))
        return with_signed_zero($name, x, library_call($(Val(name)), x))
    end
end

# Math libraries differ in the signs of these zeros.
with_signed_zero(f, x, y) = y
with_signed_zero(::typeof(sinpi), x, y) = ifelse(iszero(y), copysign(y, x), y)
with_signed_zero(::typeof(cospi), x, y) = ifelse(iszero(y), abs(y), y)

on_device(::typeof(sincos), x::Float) = (on_device(sin, x), on_device(cos, x))
on_device(::typeof(sincospi), x::Float) = (on_device(sinpi, x), on_device(cospi, x))
on_device(::typeof(atan), y::T, x::T) where {T<:Float} = library_call(Val(:atan2), y, x)

function on_device(::typeof(^), x::T, y::T) where {T<:Float}
    if x < 0 && isfinite(y) && !isinteger(y)
        throw(DomainError(x, "a negative x has a fractional power only if it is complex"))
    end
    return library_call(Val(:pow), x, y)
end

# What is left of some functions after inlining. Other versions of Julia may lack these names.
for name in (:exp, :exp2, :exp10)
    fast = Symbol(name, :_fast)
    isdefined(Base.FastMath, fast) || continue
    @eval on_device(::typeof(Base.FastMath.$fast), x::Float) = on_device($name, x)
end
if isdefined(Base.Math, :_log)
    for (name, base) in (log => :ℯ, log2 => 2, log10 => 10)
        @eval function on_device(::typeof(Base.Math._log), x::Float, ::$(Val{base}), ::Symbol)
            return on_device($name, x)
        end
    end
end

"""The functions of C's math library that a `ccall` may name, as SpecialFunctions.jl's do."""
const C_MATH = split("""
    acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp2 expm1 fmod hypot lgamma
    log log10 log1p log2 nextafter pow remainder sin sinh tan tanh tgamma
    """)
