# The intrinsics on 128-bit integers, which devices lack. Base needs them for `widemul`, `hash` and
# division by a constant. The compiler passes such an operand as a `Wide`, and takes one back.

struct Wide
    low::UInt64
    high::UInt64
end

const ZERO = Wide(0, 0)

is_negative(a::Wide) = signed(a.high) < 0
magnitude(a::Wide) = wide_flipsign_int(a, a)

wide_sext_int(a::Integer) = Wide(signed(a) % UInt64, (Int64(signed(a)) >> 63) % UInt64)
wide_zext_int(a::Integer) = Wide(unsigned(a), 0)

wide_not_int(a::Wide) = Wide(~a.low, ~a.high)
wide_and_int(a::Wide, b::Wide) = Wide(a.low & b.low, a.high & b.high)
wide_or_int(a::Wide, b::Wide) = Wide(a.low | b.low, a.high | b.high)
wide_xor_int(a::Wide, b::Wide) = Wide(a.low ⊻ b.low, a.high ⊻ b.high)

wide_add_int(a::Wide, b::Wide) = Wide(a.low + b.low, a.high + b.high + (a.low + b.low < a.low))
wide_sub_int(a::Wide, b::Wide) = Wide(a.low - b.low, a.high - b.high - (a.low < b.low))
wide_neg_int(a::Wide) = wide_sub_int(ZERO, a)
wide_flipsign_int(a::Wide, b::Wide) = is_negative(b) ? wide_neg_int(a) : a

function wide_mul_int(a::Wide, b::Wide)
    carry = @c anywhere "j_mul_high({1}, {2})"(a.low, b.low)::UInt64
    return Wide(a.low * b.low, carry + a.low * b.high + a.high * b.low)
end

wide_eq_int(a::Wide, b::Wide) = a === b
wide_ne_int(a::Wide, b::Wide) = a !== b
wide_ult_int(a::Wide, b::Wide) = a.high == b.high ? a.low < b.low : a.high < b.high
wide_slt_int(a::Wide, b::Wide) = a.high == b.high ? a.low < b.low : signed(a.high) < signed(b.high)
wide_ule_int(a::Wide, b::Wide) = !wide_ult_int(b, a)
wide_sle_int(a::Wide, b::Wide) = !wide_slt_int(b, a)

# In Julia, a negative count shifts the other way, and a large one shifts all bits out.
shift_count(n::Integer) = min(unsigned(n), 128) % Int
shift_count(n::Wide) = n.high == 0 ? shift_count(n.low) : 128

function wide_shl_int(a::Wide, count)
    n = shift_count(count)
    return Wide(a.low << n, a.high << n | a.low << (n - 64))
end

function wide_lshr_int(a::Wide, count)
    n = shift_count(count)
    return Wide(a.low >> n | a.high >> (n - 64), a.high >> n)
end

function wide_ashr_int(a::Wide, count)
    return is_negative(a) ? wide_not_int(wide_lshr_int(wide_not_int(a), count)) :
           wide_lshr_int(a, count)
end

wide_ctpop_int(a::Wide) = wide_zext_int(count_ones(a.low) + count_ones(a.high))
function wide_ctlz_int(a::Wide)
    return wide_zext_int(a.high == 0 ? 64 + leading_zeros(a.low) : leading_zeros(a.high))
end
function wide_cttz_int(a::Wide)
    return wide_zext_int(a.low == 0 ? 64 + trailing_zeros(a.high) : trailing_zeros(a.low))
end
wide_bswap_int(a::Wide) = Wide(bswap(a.high), bswap(a.low))

function long_division(a::Wide, b::Wide)
    b === ZERO && throw(DivideError())
    quotient = ZERO
    for shift in (wide_ctlz_int(b).low % Int - wide_ctlz_int(a).low % Int):-1:0
        part = wide_shl_int(b, shift)
        fits = wide_ule_int(part, a)
        fits && (a = wide_sub_int(a, part))
        quotient = wide_or_int(wide_add_int(quotient, quotient), Wide(fits, 0))
    end
    return quotient, a
end

wide_checked_udiv_int(a::Wide, b::Wide) = long_division(a, b)[1]
wide_checked_urem_int(a::Wide, b::Wide) = long_division(a, b)[2]

function wide_checked_sdiv_int(a::Wide, b::Wide)
    quotient, sign = long_division(magnitude(a), magnitude(b))[1], wide_xor_int(a, b)
    is_negative(quotient) && !is_negative(sign) && throw(DivideError())
    return wide_flipsign_int(quotient, sign)
end

function wide_checked_srem_int(a::Wide, b::Wide)
    return wide_flipsign_int(long_division(magnitude(a), magnitude(b))[2], a)
end

function wide_checked_sadd_int(a::Wide, b::Wide)
    sum = wide_add_int(a, b)
    return sum, is_negative(a) == is_negative(b) != is_negative(sum)
end

function wide_checked_ssub_int(a::Wide, b::Wide)
    difference = wide_sub_int(a, b)
    return difference, is_negative(a) != is_negative(b) == is_negative(difference)
end

wide_checked_uadd_int(a::Wide, b::Wide) = wide_add_int(a, b), wide_ult_int(wide_not_int(a), b)
wide_checked_usub_int(a::Wide, b::Wide) = wide_sub_int(a, b), wide_ult_int(a, b)
