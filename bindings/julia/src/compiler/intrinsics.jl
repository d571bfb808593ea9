# Julia's intrinsics, which are LLVM's instructions. They take bits: the name says whether those are
# signed, and the types do not. C leaves signed overflow undefined, so what may wrap is unsigned.

"""
C for the intrinsics on integers. `{a}` and `{b}` are the operands as they are; `{sa}` is one as
signed; `{ua}` as unsigned and at least 32 bits wide; `{bits}` is the first one's width.
"""
const INTEGER_OPERATIONS = Dict{Symbol,String}(
    :add_int => "{ua} + {ub}", :sub_int => "{ua} - {ub}", :mul_int => "{ua} * {ub}",
    :neg_int => "0 - {ua}", :flipsign_int => "{sb} < 0 ? 0 - {ua} : {ua}",
    :and_int => "{a} & {b}", :or_int => "{a} | {b}", :xor_int => "{a} ^ {b}", :not_int => "~{a}",
    :shl_int => "{ub} < {bits} ? {ua} << ({ub} & ({bits} - 1)) : 0",
    :lshr_int => "{ub} < {bits} ? {ua} >> ({ub} & ({bits} - 1)) : 0",
    :ashr_int => "{sa} >> ({ub} < {bits} ? {ub} : {bits} - 1)",
    :ctpop_int => "j_count_ones{wide}({ua})",
    :ctlz_int => "j_leading_zeros{wide}({ua}) - ({wide} - {bits})",
    :cttz_int => "{ua} ? j_count_ones{wide}(~{ua} & ({ua} - 1)) : {bits}",
    :bswap_int => "j_swap_bytes({ua}) >> (64 - {bits})",
)

const INTEGER_COMPARISONS = Dict{Symbol,String}(
    :eq_int => "{ua} == {ub}", :ne_int => "{ua} != {ub}",
    :slt_int => "{sa} < {sb}", :sle_int => "{sa} <= {sb}",
    :ult_int => "{ua} < {ub}", :ule_int => "{ua} <= {ub}",
)

# A remainder by -1 is 0, and C's may trap.
const DIVISIONS = Dict{Symbol,String}(
    :sdiv_int => "{sa} / {sb}", :srem_int => "{sb} == -1 ? 0 : {sa} % {sb}",
    :udiv_int => "{ua} / {ub}", :urem_int => "{ua} % {ub}",
)

"""The plain operation, and whether its result, `{r}`, has overflowed."""
const OVERFLOWS = Dict{Symbol,Pair{Symbol,String}}(
    :checked_sadd_int => :add_int => "(({sa} ^ {sr}) & ({sb} ^ {sr})) < 0",
    :checked_ssub_int => :sub_int => "(({sa} ^ {sb}) & ({sa} ^ {sr})) < 0",
    :checked_uadd_int => :add_int => "{ur} < {ua}",
    :checked_usub_int => :sub_int => "{ua} < {ub}",
    :checked_smul_int => :mul_int => "j_signed_overflow({sa}, {sb}, {sr})",
    :checked_umul_int => :mul_int => "j_unsigned_overflow({ua}, {ub}, {ur})",
)

# The kernels' options keep a C compiler from fusing what Julia does not.
const FLOAT_OPERATIONS = Dict{Symbol,String}(
    :add_float => "{a} + {b}", :sub_float => "{a} - {b}", :mul_float => "{a} * {b}",
    :div_float => "{a} / {b}", :neg_float => "-{a}", :abs_float => "fabs({a})",
    :fma_float => "fma({a}, {b}, {c})", :muladd_float => "fma({a}, {b}, {c})",
    :copysign_float => "copysign({a}, {b})", :sqrt_llvm => "sqrt({a})",
    :ceil_llvm => "ceil({a})", :floor_llvm => "floor({a})", :trunc_llvm => "trunc({a})",
    :rint_llvm => "rint({a})",
    :min_float => "j_min({a}, {b})", :max_float => "j_max({a}, {b})",
)

const FLOAT_COMPARISONS = Dict{Symbol,String}(
    :eq_float => "{a} == {b}", :ne_float => "{a} != {b}",
    :lt_float => "{a} < {b}", :le_float => "{a} <= {b}",
    :fpiseq => "{a} == {b} ? !signbit({a}) == !signbit({b}) : {a} != {a} && {b} != {b}",
)

const CONVERSIONS =
    (:bitcast, :sext_int, :zext_int, :trunc_int, :sitofp, :uitofp, :fptosi, :fptoui, :fpext, :fptrunc)

"""Replaces each `{word}` with `text_for(word)`."""
function fill_in(text_for::Function, template::String)
    pieces = split(template, ('{', '}'))
    return join(String[isodd(index) ? String(piece) : text_for(String(piece))::String
                       for (index, piece) in enumerate(pieces)])
end

as_signed(value::Value) = bitcast(SIGNED[byte_count(value.type)], value)

function as_unsigned(value::Value)
    size = byte_count(value.type)
    text = bitcast(UNSIGNED[size], value)
    return size < 4 ? "(UInt32)$text" : text
end

function integer_text(template::String, values::Vector{Value})
    bits = 8 * byte_count(values[1].type)
    return fill_in(template) do word
        word == "bits" && return string(bits)
        word == "wide" && return string(max(bits, 32))
        value = values[word[end] == 'a' ? 1 : word[end] == 'b' ? 2 : 3]
        length(word) == 1 && return is_float(value.type) ? as_unsigned(value) : value.text
        return word[1] == 's' ? as_signed(value) : as_unsigned(value)
    end
end

"""The `T` with the low bits of an integer expression."""
function truncated(unit::Unit, T, text::String)
    T === Bool && return compute(unit, T, "($text) & 1")
    (is_float(T) || T <: DevicePtr) || return compute(unit, T, text)
    return compute(unit, T, bitcast(T, compute(unit, UNSIGNED[byte_count(T)], text)))
end

# As on the host, each operation on a Float16 is done in Float32, and rounded.
widened(value::Value) = value.type === Float16 ? "j_widen($(value.text))" : value.text

rounded(unit::Unit, T, text::String) = compute(unit, T, T === Float16 ? "j_round32($text)" : text)

float_text(template::String, values::Vector{Value}) =
    fill_in(word -> widened(values[word[1]-'a'+1]), template)

function call_intrinsic(unit::Unit, name::Symbol, f, values::Vector{Value})::Outcome
    name === :have_fma && return constant(true)
    endswith(String(name), "_fast") && (name = Symbol(String(name)[1:end-5]))
    name === :llvmcall && refuse(unit, "it has an `llvmcall`, which only Julia's own back end reads")
    if contains(String(name), "pointer") || name === :cglobal
        refuse(unit, "it follows a `Ptr`, which points into the host's memory")
    end
    is_conversion = name in CONVERSIONS
    for (index, value) in enumerate(values)
        is_usable = is_conversion && index == 1 ? value.is_known : value.form != OPAQUE
        is_usable || refuse_opaque(unit, value)
        check_float64(unit, value.type)
    end
    is_conversion && return convert_bits(unit, name, values[1].known, values[2])
    any(value -> is_wide(value.type), values) && return call_wide(unit, name, values)

    T = values[1].type
    name === :add_ptr && (name = :add_int)
    name === :sub_ptr && (name = :sub_int)
    if haskey(INTEGER_OPERATIONS, name) || haskey(INTEGER_COMPARISONS, name)
        # The size of a shared array must come out as a constant, even if it is passed on.
        all(value -> value.is_known, values) && return constant(f(Any[x.known for x in values]...))
        haskey(INTEGER_OPERATIONS, name) ||
            return compute(unit, Bool, integer_text(INTEGER_COMPARISONS[name], values))
        return truncated(unit, T, integer_text(INTEGER_OPERATIONS[name], values))
    elseif haskey(OVERFLOWS, name)
        operation, test = OVERFLOWS[name]
        result = truncated(unit, T, integer_text(INTEGER_OPERATIONS[operation], values))
        return tuple_of(Value[result, compute(unit, Bool, integer_text(test, Value[values; result]))])
    elseif haskey(DIVISIONS, Symbol(chopprefix(String(name), "checked_")))
        return divide(unit, Symbol(chopprefix(String(name), "checked_")), values)
    elseif is_float(T) && haskey(FLOAT_OPERATIONS, name)
        return rounded(unit, T, float_text(FLOAT_OPERATIONS[name], values))
    elseif is_float(T) && haskey(FLOAT_COMPARISONS, name)
        return compute(unit, Bool, float_text(FLOAT_COMPARISONS[name], values))
    end
    refuse_intrinsic(unit, name, T)
end

function refuse_intrinsic(unit::Unit, name::Symbol, T)
    refuse(unit, "a device has no `$name` for $(type_name(T))")
end

function divide(unit::Unit, name::Symbol, values::Vector{Value})
    T, divisor = values[1].type, values[2]
    all_ones = typemax(UInt64) >> (64 - 8 * byte_count(T))
    if !divisor.is_known || bits_of(divisor.known) in (UInt64(0), all_ones)
        test = name === :sdiv_int ? "{ub} == 0 || ({sb} == -1 && {ua} == 1UL << ({bits} - 1))" :
               "{ub} == 0"
        fail_if!(unit, integer_text(test, values), "DivideError: integer division error")
    end
    return truncated(unit, T, integer_text(DIVISIONS[name], values))
end

function convert_bits(unit::Unit, name::Symbol, T, value::Value)
    From = value.type
    check_float64(unit, T)
    if is_wide(T) || is_wide(From)
        name === :bitcast && is_wide(T) && is_wide(From) && return record(T, value.parts)
        name === :trunc_int && return truncated(unit, T, value.parts[1].text)
        name in (:sext_int, :zext_int) || refuse_intrinsic(unit, name, is_wide(T) ? T : From)
        bits = compute(unit, UNSIGNED[byte_count(From)], as_unsigned(value))
        return call_wide(unit, name, Value[bits], T)
    end
    (form_of(T) == PRIMITIVE && value.form == PRIMITIVE) || refuse_intrinsic(unit, name, T)
    if name in (:bitcast, :sext_int, :zext_int, :trunc_int)
        if value.is_known && !(T <: DevicePtr)
            return constant(getglobal(Intrinsics, name)(T, value.known))
        end
        name === :bitcast && T !== Bool && return compute(unit, T, bitcast(T, value))
        return truncated(unit, T, name === :sext_int ? as_signed(value) : as_unsigned(value))
    elseif name === :sitofp || name === :uitofp
        is_float(T) || refuse_intrinsic(unit, name, T)
        integer = name === :sitofp ? as_signed(value) : as_unsigned(value)
        return rounded(unit, T, "($(T === Float64 ? "Float64" : "Float32"))$integer")
    end
    is_float(From) || refuse_intrinsic(unit, name, From)
    if name === :fptosi || name === :fptoui
        # Out of range, Julia gives some number, and C's cast would spoil all that depends on it.
        Whole = (name === :fptosi ? SIGNED : UNSIGNED)[max(4, byte_count(T))]
        return truncated(unit, T, "j_to_$(c_type(Whole))($(widened(value)))")
    end
    is_float(T) || refuse_intrinsic(unit, name, T)
    T === Float16 && From === Float64 && return compute(unit, T, "j_round64($(value.text))")
    return rounded(unit, T, widened(value))
end

"""Calls the function of wide.jl that stands for an intrinsic."""
function call_wide(unit::Unit, name::Symbol, values::Vector{Value}, T = values[1].type)::Outcome
    arguments = Value[is_wide(value.type) ? record(Wide, value.parts) : value for value in values]
    if name in (:shl_int, :lshr_int, :ashr_int) && !is_wide(T)
        count = call(unit, Value[constant(shift_count), arguments[2]], Int)::Value
        return call_intrinsic(unit, name, getglobal(Intrinsics, name), Value[values[1], count])
    end
    isdefined(Compiler, Symbol(:wide_, name)) || refuse_intrinsic(unit, name, T)
    result = call(unit, Value[constant(getglobal(Compiler, Symbol(:wide_, name))); arguments], Any)
    (result === nothing || result.type === Bool) && return result
    is_tuple(result) || return record(T, result.parts)
    return tuple_of(Value[record(T, result.parts[1].parts), result.parts[2]])
end
