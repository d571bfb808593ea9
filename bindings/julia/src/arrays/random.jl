# The library's random numbers. `vec` of an array gets the same ones as in C and Python.

"""The numbers of a seed. `draw` counts the arrays that it has filled."""
mutable struct RandomSource
    seed::UInt64
    @atomic draw::UInt64

    RandomSource(seed::Integer, draw::Integer = 0) = new(seed % UInt64, draw)
end

function draw!(source::RandomSource, a::CuArray, distribution, first, second, stream)
    draw = (@atomic source.draw += UInt64(1)) - 1
    parameters = argument(first, C_NULL), argument(second, C_NULL)
    freeing(reversed_axes(a)) do rows
        kerna_random(
            rows, distribution, parameters..., source.seed, draw, or_default(stream);
            retry = collect_garbage,
        )
    end
    return a
end

"""Fills `a` with numbers from `low` up to, but without, `high`."""
function uniform!(source, a, low = 0, high = 1; stream::OptionalStream = nothing)
    return draw!(source, a, KERNA_RANDOM_UNIFORM, Float64(low), Float64(high), stream)
end

"""Fills `a` with normal numbers. Each part of a complex one has this mean and deviation."""
function normal!(source, a, mean = 0, deviation = 1; stream::OptionalStream = nothing)
    return draw!(source, a, KERNA_RANDOM_NORMAL, Float64(mean), Float64(deviation), stream)
end

"""Fills `a` with integers in `first:last`."""
function integers!(source, a, first::Integer, last::Integer; stream::OptionalStream = nothing)
    return draw!(source, a, KERNA_RANDOM_INTEGERS, Int128(first), Int128(last), stream)
end
