# Seeded programs, run on the device and on the host, over each number type and its edge values.
# KERNA_TEST_EXAMPLES=n makes n programs for each type and each way to run them, in place of one for each type.

const EXAMPLES = parse(Int, get(ENV, "KERNA_TEST_EXAMPLES", "0"))
const INTEGERS = (Bool, Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64)
const HAS_FLOAT64 = Kerna.info(device()).has_float64
const FLOATS = HAS_FLOAT64 ? (Float16, Float32, Float64) : (Float16, Float32)

edges(::Type{Bool}, rng) = [false, true]
function edges(::Type{T}, rng) where {T<:Integer}
    small = [0, 1, 2, 7, -1, -2, -7, 8sizeof(T) - 1, 8sizeof(T)] .% T
    return T[small; typemin(T); typemin(T) + one(T); typemax(T); rand(rng, T, 3)]
end
function edges(::Type{T}, rng) where {T<:AbstractFloat}
    special = [Inf, -Inf, NaN, floatmax(T), -floatmin(T), nextfloat(zero(T))]
    return T[0, -0.0, 1, -1, 0.5, 2.5, -3.5, special..., 100randn(rng, 3)...]
end
edges(::Type{Complex{T}}, rng) where {T} = complex.(edges(T, rng), shuffle(rng, edges(T, rng)))

# Each `_` is an operand of the type `T`, and so is the result. None throws, and none is inexact.
divisor(x::T) where {T} = iszero(x) || x == -1 ? one(T) : x

const ANY_FORMS = [
    :(_ + _), :(_ - _), :(_ * _), :(-_), :(_ == _ ? _ : _), :(ifelse(isequal(_, _), _, _)), :(_^2), :(_^3),
    :(sum((_, _, _))), :((_, _, _)[1+iszero(_)+isone(_)]), :((v -> v * _)(_)), :(Pair(_, _).second),
    :(let s = _, t = _; for i in 1:3+iszero(_); s, t = t, s + t; s == t && break; end; s end),
    :(let s = _, n = 0; while (n += 1) < 5; isodd(n) && continue; s = s * _ - _; end; s end),
    :(something(_ == _ ? nothing : _, _)), :(coalesce(iszero(_) ? missing : _, _)),
]
const REAL_FORMS = [
    :(abs(_)), :(min(_, _)), :(max(_, _)), :(_ < _ ? _ : _), :(isless(_, _) ? _ : _), :(sign(_)),
    :(clamp(_, _, _)), :(_ <= -1 || _ > typemax(UInt64) - 1 ? _ : _), :(_ + (_ >= 0.5f0)),
]
const INTEGER_FORMS = [
    :(div(_, divisor(_))), :(fld(_, divisor(_))), :(cld(_, divisor(_))), :(rem(_, divisor(_))),
    :(mod(_, divisor(_))), :(_ ÷ 7), :(mod(_, 3)), :(_ << _), :(_ >> _), :(_ >>> _), :(_ << 3), :(_ & _),
    :(_ | _), :(xor(_, _)), :(~_), :(_ + _ % Int16), :(_ * (_ % UInt32)), :(widemul(_, _) >> 5),
    :(_^(_ % UInt8 & 0x07)), :(hash(_)), :(gcd(_ % UInt16, _ % UInt16)), :(length((_ % Int8):3:(_ % Int8))),
    :(count_ones(_ + 0)), :(trunc(Int64, Float32(_) / 4)),
]
const BIT_FORMS = [
    :(leading_zeros(_)), :(trailing_zeros(_)), :(bswap(_)), :(bitrotate(_, 3)), :(flipsign(_, _)),
    :(Base.add_with_overflow(_, _)[2]), :(Base.sub_with_overflow(_, _)[2]), :(Base.mul_with_overflow(_, _)[2]),
]
const FLOAT_FORMS = [
    :(_ / _), :(inv(_)), :(sqrt(abs(_))), :(floor(_)), :(ceil(_)), :(round(_)), :(trunc(_)), :(rem(_, _)),
    :(mod(_, _)), :(round(_, RoundNearestTiesAway)), :(fma(_, _, _)), :(copysign(_, y)), :(nextfloat(_)),
    :(eps(_)), :(ldexp(_, 3)), :(Float16(_)), :(Float32(_) * 0.1f0), :(_ + 3), :(_ * true), :(isinteger(_)),
    :(let v = _; abs(v) < 100 ? round(Int8, v) : v end),
]
const COMPLEX_FORMS = [:(conj(_)), :(abs2(_)), :(_ * im), :(real(_) * _), :(complex(imag(_), real(_)))]

forms(::Type{Bool}) = [ANY_FORMS; REAL_FORMS; INTEGER_FORMS]
forms(::Type{<:Integer}) = [forms(Bool); BIT_FORMS]
forms(::Type{<:AbstractFloat}) = [ANY_FORMS; REAL_FORMS; FLOAT_FORMS]
forms(::Type{<:Complex}) = [ANY_FORMS; COMPLEX_FORMS]

as(::Type{T}, x) where {T} = T <: Integer ? x % T : T(x)

filled(form, operand) = form === :_ ? operand() :
                        form isa Expr ? Expr(form.head, [filled(part, operand) for part in form.args]...) : form

"""A function of `x` and `y` that uses each of the forms once, on those and on earlier results."""
function program(rng, T, chosen)
    names, steps = [:x, :y], Expr[]
    for form in chosen
        value = filled(form, () -> rand(rng) < 0.7 ? rand(rng, (:x, :y)) : rand(rng, names))
        push!(names, Symbol(:v, length(names)))
        push!(steps, :($(names[end]) = as($T, $value)))
    end
    return :((x, y) -> ($(steps...); ($(names[3:end]...),)))
end

function each_pair!(out, f, values)
    i, j = threadIdx().x, blockIdx().x
    out[i, j] = f(values[i], values[j])
    return
end

const WAYS = [:broadcast; [language for language in (:cuda, :opencl) if can_run(language)]]

function on_device(way, f, values, expected)
    a = CuArray(values)
    out = reinterpret(eltype(expected), Kerna.fill(0xa5, sizeof(eltype(expected)) * length(a), length(a)))
    way == :broadcast ? (out .= f.(a, reshape(a, 1, :))) :
    @cuda threads=length(a) blocks=length(a) language=way each_pair!(out, f, a)
    return Array(out)
end

"""The first few cases in which the device and the host disagree."""
function differences(way, f, values, agree = isequal)
    expected = [f(x, y) for x in values, y in values]
    got = on_device(way, f, values, expected)
    wrong = [(; x = values[at[1]], y = values[at[2]], item, got = got[at][item], expected = expected[at][item])
             for at in CartesianIndices(got) for item in eachindex(got[at])
             if !agree(got[at][item], expected[at][item])]
    return first(wrong, 3)
end

const TYPES = sweeps() || EXAMPLES > 0 ? (INTEGERS..., FLOATS..., ComplexF32) : (Float16, Int8)

@testset "a program of $T gives the host's results, by $way (seed $seed)" for (index, T) in enumerate(TYPES),
    way in (EXAMPLES == 0 ? [WAYS[mod1(index, end)]] : WAYS), seed in 1:max(EXAMPLES, 1)

    rng = Xoshiro(1000seed + index)
    source = program(rng, T, first(shuffle(rng, forms(T)), EXAMPLES > 0 ? 64 : sweeps() ? 20 : 12))
    wrong = @invokelatest differences(way, eval(source), edges(T, rng))
    isempty(wrong) || println(Base.remove_linenums!(source))
    @test wrong == []
end

function elementary(x, y)
    small, large = x / (1 + abs(x)), abs(y) + one(y)
    return (sin(x), cos(x), tan(small), asin(small), acos(small), atan(x), atan(x, y), sinh(small), tanh(x),
            exp(small), exp2(small), expm1(small), log(large), log2(large), log10(large), log1p(large),
            cbrt(x), hypot(x, y), large^small, large^-3, sinpi(small), sind(x), abs(exp(complex(small, y))),
            real(sqrt(complex(x, y))), real(complex(large, x) / complex(large, y)))
end

@testset "elementary functions of $T are within a few units of the host's" for T in FLOATS[2:(sweeps() ? end : 2)]
    is_near(a, b) = isapprox(a, b; rtol = 16eps(T), atol = eps(T))
    @test differences(WAYS[mod1(sizeof(T) ÷ 4, end)], elementary, T[0; 1; -2; 10randn(9)], is_near) == []
end

ackermann(m, n) = m == 0 ? n + 1 : n == 0 ? ackermann(m - 1, 1) : ackermann(m - 1, ackermann(m, n - 1))
either(n) = n > 2 ? n : n > 0 ? 0.5f0 : nothing
@noinline weight(::Nothing) = -1f0
@noinline weight(x; gain = 2) = Float32(gain * x)

function varied(m, n)
    total = 0
    for (i, j) in Iterators.product(1:m, n:-1:1), k in (1, 2.0f0)
        total += i * j + Int(k)
    end
    found = findfirst(==(n), (3, 1, 2))
    return (ackermann(m % 3, n), weight(either(m)), total, found === nothing ? 0 : found,
            sum(i^2 for i in 0:n if i != m; init = 0), numerator(m // (n + 1) + 1 // 2),
            Int('a' + n), (Int128(m) << 70 + n) ÷ (n + 3) % Int64)
end

@testset "recursion, unions, iterators and wide integers give the host's results" begin
    @test differences(first(WAYS), varied, collect(0:4)) == []
end
