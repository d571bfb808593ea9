# The C that is being written, and the making and assigning of its variables.

"""What the C is for."""
struct Target
    world::UInt  # The methods are those of this age.
    is_kernel::Bool  # Otherwise it is a scalar function, which knows nothing of threads.
    is_cuda_c::Bool  # A scalar function is the same in both languages.
    has_float64::Bool
    checks_every_index::Bool
end

"""A call that is being expanded."""
mutable struct Frame
    const code::Code
    const label::String
    const arguments::Vector{Value}
    const values::Vector{Union{Value,Nothing}}  # Of each statement.
    const pending::Vector{Int}  # The blocks that are jumped to, and not yet written.
    const is_written::Vector{Bool}
    const is_doomed::Bool  # Its caller is sure to throw.
    at::Int
    result::Union{Value,Nothing}
    # For a function that calls itself: the variable that says where to return to, and the choices.
    caller::Union{Value,Nothing}
    const resumptions::Vector{String}
end

"""One C source, of one or more functions."""
Base.@kwdef mutable struct Unit
    const target::Target
    const codes::IdDict{Any,Code}
    const recursive::Vector{Code}
    const definitions::Vector{String} = String[]  # What stands before the functions.
    const records::IdDict{Any,String} = IdDict{Any,String}()  # The C structs among those.
    const failures::Vector{String} = String[]  # The messages of what can go wrong at run time.
    name_count::Int = 0
    stores::Bool = false
    # The rest is about the function that is being written.
    const frames::Vector{Frame} = Frame[]
    const lines::Vector{String} = String[]
    const declarations::Vector{String} = String[]
    can_fail::Bool = false
    static_shared_bytes::Int = 0
    has_dynamic_shared::Bool = false
    barrier_count::Int = 0
end

"""The most lines of C for one function. Each call counts anew."""
const MAX_LINES = 200_000

function emit!(unit::Unit, line::String)
    if length(push!(unit.lines, line)) > MAX_LINES
        refuse(unit, "it is too large: with all calls expanded, it has over $MAX_LINES operations")
    end
    return nothing
end

new_name(unit::Unit, stem::String) = stem * string(unit.name_count += 1)

function check_float64(unit::Unit, T)
    (T === Float64 && !unit.target.has_float64) || return nothing
    refuse(unit, "it computes in Float64, which this device lacks. A literal like 0.5 is a " *
                 "Float64, and so is a quotient of integers: write 0.5f0 and Float32(n)")
end

# All are declared at the top, since C++ lets no jump pass an initialisation.
function variable(unit::Unit, T)
    check_float64(unit, T)
    name = new_name(unit, "v")
    push!(unit.declarations, "$(c_type(T)) $name;")
    return primitive(T, name)
end

"""A primitive with the present value of an expression."""
function compute(unit::Unit, T, expression::String)
    result = variable(unit, T)
    emit!(unit, "$(result.text) = $expression;")
    return result
end

"""Variables for any value of a type, or of an element of inference's lattice."""
function allocate(unit::Unit, element)::Value
    element isa Core.Const && return constant(element.val)
    T = plain_type(element)
    is_type_constant(T) && return constant((T::DataType).parameters[1])
    Base.issingletontype(T) && return constant((T::DataType).instance)
    form = form_of(T)
    form == PRIMITIVE && return variable(unit, T)
    form == OPAQUE && return opaque(T)
    parts = Value[]
    if form == UNION
        for member in Base.uniontypes(T)
            push!(parts, allocate(unit, member))
        end
        return Value(T, UNION, variable(unit, Int32).text, parts, false, nothing)
    end
    fields = element isa Core.PartialStruct ? element.fields : Any[]
    for index in 1:part_count(T)
        push!(parts, allocate(unit, index <= length(fields) ? fields[index] : part_type(T, index)))
    end
    return T <: Tuple ? tuple_of(parts) : record(T, parts)
end

"""Gives the variables from `allocate` a value. One of another type is never there at run time."""
function assign!(unit::Unit, to::Value, from::Value)
    (to.is_known || to.form == OPAQUE || are_disjoint(to.type, from.type)) && return nothing
    index = to.form == UNION ? findfirst(member -> from.type <: member.type, to.parts) : nothing
    if index !== nothing
        emit!(unit, "$(to.text) = $(index - 1);")
        assign!(unit, to.parts[index], from)
    elseif from.form == UNION || (to.form == UNION && is_undecided(from))
        for (condition, member) in alternatives(from)
            emit!(unit, "if ($condition) {")
            assign!(unit, to, member)
            emit!(unit, "}")
        end
    elseif from.form != to.form
        refuse_opaque(unit, from)
    elseif to.form == PRIMITIVE
        emit!(unit, "$(to.text) = $(from.text);")
    else
        for index in eachindex(to.parts)
            assign!(unit, to.parts[index], from.parts[index])
        end
    end
    return nothing
end

"""A copy that keeps its value when the original's variables change."""
function snapshot(unit::Unit, value::Value)::Value
    value.is_known && return value
    text = value.form == PRIMITIVE ? compute(unit, value.type, value.text).text :
           value.form == UNION ? compute(unit, Int32, value.text).text : ""
    parts = Value[part === RULED_OUT ? part : snapshot(unit, part) for part in value.parts]
    return Value(value.type, value.form, text, parts, false, nothing)
end

"""The declarations and statements so far, as a function's body. The next function starts empty."""
function take_body!(unit::Unit)
    lines = unit.lines
    is_needless(at) = at < length(lines) && startswith(lines[at], "goto ") &&
                      lines[at+1] == lines[at][6:end-1] * ":;"
    lines = String[lines[at] for at in eachindex(lines) if !is_needless(at)]
    wanted = Set{String}(line[6:end-1] * ":;" for line in lines if startswith(line, "goto "))
    text, depth = IOBuffer(), 1
    for line in [unit.declarations; lines]
        endswith(line, ":;") && !(line in wanted) && continue
        startswith(line, "}") && (depth -= 1)
        print(text, startswith(line, "#") ? "" : "  "^depth, line, '\n')
        endswith(line, "{") && (depth += 1)
    end
    empty!(unit.lines)
    empty!(unit.declarations)
    unit.can_fail = false
    return String(take!(text))
end

"""A C string literal of any text."""
function c_string(text::String)
    io = IOBuffer()
    for byte in codeunits(text)
        is_plain = 0x20 <= byte < 0x7f && !(Char(byte) in ('"', '\\', '?'))
        is_plain ? write(io, byte) : print(io, '\\', string(byte; base = 8, pad = 3))
    end
    return "\"$(String(take!(io)))\""
end
