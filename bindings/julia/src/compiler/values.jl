# Julia's values as trees of C variables and constants.

"""
- `PRIMITIVE`: one C variable or literal.
- `RECORD`: a tuple or immutable struct, with a part for each field.
- `UNION`: a part for each member, and a C variable that says which, from 0.
- `OPAQUE`: anything else, such as a string, a type, or a value of unknown type. It may be passed on,
  but not looked into.
"""
@enum Form PRIMITIVE RECORD UNION OPAQUE

struct Value
    type::Any
    form::Form
    text::String
    parts::Vector{Value}
    is_known::Bool
    known::Any
end

primitive(T, text::String) = Value(T, PRIMITIVE, text, Value[], false, nothing)
record(T, parts::Vector{Value}) = Value(T, RECORD, "", parts, false, nothing)
opaque(T, parts::Vector{Value} = Value[]) = Value(T, OPAQUE, "", parts, false, nothing)

"""Stands for a member that a union is known not to hold."""
const RULED_OUT = opaque(Union{})

const UNSIGNED = Dict{Int,DataType}(1 => UInt8, 2 => UInt16, 4 => UInt32, 8 => UInt64)
const SIGNED = Dict{Int,DataType}(1 => Int8, 2 => Int16, 4 => Int32, 8 => Int64)
const NUMBERS = Union{Bool,Base.BitInteger64,Base.IEEEFloat}

is_wide(T) = T === Int128 || T === UInt128
is_float(T) = T === Float16 || T === Float32 || T === Float64
is_type_constant(T) = Base.isType(T) && !Base.has_free_typevars(T)

# A symbol is its hash, which is the same in every process.
byte_count(T) = T === Symbol ? 8 : Core.sizeof(T)::Int

function form_of(T)
    T isa Union && return UNION
    T isa DataType || return OPAQUE
    T === Symbol && return PRIMITIVE
    T <: Tuple && return Base.isvatuple(T) ? OPAQUE : RECORD
    (isconcretetype(T) && Base.allocatedinline(T)) || return OPAQUE
    (isprimitivetype(T) && !is_wide(T)) || return RECORD
    return haskey(UNSIGNED, byte_count(T)) ? PRIMITIVE : OPAQUE
end

part_count(T) = is_wide(T) ? 2 : fieldcount(T)::Int
part_type(T, index::Int) = is_wide(T) ? UInt64 : fieldtype(T, index)
part_offset(T, index::Int) = is_wide(T) ? 8 * (index - 1) : Int(fieldoffset(T::DataType, index))

address_space(T) = (T::DataType).parameters[2] === Shared ? "J_SHARED" : "J_GLOBAL"

"""The prelude defines Julia's names for numbers."""
function c_type(T)
    T <: DevicePtr && return address_space(T) * " char*"
    return String(nameof((T <: NUMBERS ? T : UNSIGNED[byte_count(T)])::DataType))
end

function bits_of(x)::UInt64
    x isa Symbol && return objectid(x)
    size = Core.sizeof(x)
    return size == 8 ? Intrinsics.bitcast(UInt64, x) : Intrinsics.zext_int(UInt64, x)
end

function literal(T, bits::UInt64)
    if T === Float32 || T === Float64
        number = T === Float32 ? reinterpret(Float32, bits % UInt32) : reinterpret(Float64, bits)
        isfinite(number) || return "j_$(c_type(T))($(literal(UNSIGNED[byte_count(T)], bits)))"
        digits = T === Float32 ? "$(number)f" : "$number"
        return signbit(number) ? "($digits)" : digits
    end
    unused = 64 - 8 * byte_count(T)
    number = T <: Signed && T <: NUMBERS ? signed(bits << unused) >> unused :
             signed(bits << unused >> unused)
    T === Int32 && number >= 0 && return string(number)
    is_small = typemin(Int32) < number <= typemax(Int32)
    return "($(c_type(T)))" * (is_small ? string(number) : "0x$(string(bits; base = 16))UL")
end

function constant(x)
    T = Core.Typeof(x)
    form = form_of(T)
    form == PRIMITIVE && return Value(T, form, literal(T, bits_of(x)), Value[], true, x)
    parts = Value[]
    if x isa Union{Int128,UInt128}
        push!(parts, constant(x % UInt64), constant((x >> 64) % UInt64))
    elseif form == RECORD
        for index in 1:nfields(x)
            push!(parts, isdefined(x, index) ? constant(getfield(x, index)) : opaque(Any))
        end
    end
    return Value(T, form, "", parts, true, x)
end

"""What `typeof` would give, if the value's type is settled."""
function runtime_type(value::Value)
    return is_type_constant(value.type) ? typeof(value.known) : value.type
end

function tuple_of(parts::Vector{Value})
    return record(Tuple{Any[runtime_type(part) for part in parts]...}, parts)
end

signature_of(values::Vector{Value}) = Tuple{Any[value.type for value in values]...}

is_tuple(value::Value) = value.form == RECORD && value.type <: Tuple

"""Whether the type depends on a union's tag."""
function is_undecided(value::Value)
    return value.form == UNION || (is_tuple(value) && any(is_undecided, value.parts))
end

"""Whether inference has lost the type."""
is_untyped(value::Value) = value.form == OPAQUE && !value.is_known && !isconcretetype(value.type)

"""For an undecided value, the conditions in C, and what the value is under each."""
function alternatives(value::Value)
    found = Pair{String,Value}[]
    if value.form == UNION
        for (index, member) in enumerate(value.parts)
            member === RULED_OUT || push!(found, "$(value.text) == $(index - 1)" => member)
        end
    else
        index = findfirst(is_undecided, value.parts)::Int
        for (condition, part) in alternatives(value.parts[index])
            push!(found, condition => tuple_of(replaced(value.parts, index, part)))
        end
    end
    return found
end

replaced(values::Vector{Value}, index::Int, value::Value) = setindex!(copy(values), value, index)

are_disjoint(A, B) = typeintersect(A, B) === Union{}

"""The value, given what inference knows of it at some place."""
function narrowed(value::Value, element)
    element isa Core.Const && return value.is_known ? value : constant(element.val)
    is_undecided(value) || return value
    T = plain_type(element)
    parts = copy(value.parts)
    if value.form == UNION
        for (index, member) in enumerate(parts)
            parts[index] = are_disjoint(member.type, T) ? RULED_OUT : narrowed(member, T)
        end
        left = filter(member -> member !== RULED_OUT, parts)
        length(left) <= 1 && return isempty(left) ? value : left[1]
        type = Union{Any[member.type for member in left]...}
        return Value(type, UNION, value.text, parts, false, nothing)
    end
    (form_of(T) == RECORD && T <: Tuple && fieldcount(T) == length(parts)) || return value
    for index in eachindex(parts)
        parts[index] = narrowed(parts[index], fieldtype(T, index))
    end
    return tuple_of(parts)
end

"""The primitives and tags that are not constants."""
function leaves(value::Value, found::Vector{Value} = Value[])
    value.is_known && return found
    value.form == PRIMITIVE && push!(found, value)
    value.form == UNION && push!(found, primitive(Int32, value.text))
    foreach(part -> leaves(part, found), value.parts)
    return found
end

"""The C for a primitive as a `T`, converted as C converts."""
function cast(T, value::Value)
    c_type(T) == c_type(value.type) && return value.text
    if value.is_known && !is_float(T) && byte_count(T) == byte_count(value.type)
        return literal(T, bits_of(value.known))
    end
    return "($(c_type(T)))$(value.text)"
end

"""The C for the `T` that has the bits of a primitive of its size."""
function bitcast(T, value::Value)
    From = value.type
    From === T && return value.text
    value.is_known && return literal(T, bits_of(value.known))
    Bits = UNSIGNED[byte_count(T)]
    if From === Float32 || From === Float64
        return bitcast(T, primitive(Bits, "j_bits_of_$(c_type(From))($(value.text))"))
    end
    return T === Float32 || T === Float64 ? "j_$(c_type(T))($(cast(Bits, value)))" : cast(T, value)
end
