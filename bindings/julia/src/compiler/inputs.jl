# What the host passes. It takes each value apart into arrays and primitives, field by field. Here
# the same walk over the device's form of its type puts it together again.

"""`f(arguments...)`, still to be evaluated. An argument may be a `Call` too."""
struct Call{F,Arguments<:Tuple}
    f::F
    arguments::Arguments
end

"""The type `T` as a value whose own type tells it, which that of a `DataType` in a tuple does not."""
struct TypeConstant{T} end

"""In an operation, the element of an array that is broadcast."""
struct Element{T} end

"""In an operation, the element's linear index over some axes: a bit for each, or 0 for all."""
struct Position{axes} end

"""A parameter of a kernel, or an operand of an operation."""
struct Input
    name::String
    # A `CuDeviceArray`, an `Element`, a `Position`, or the unsigned type of a primitive's bits.
    type::Any
end

parameter(T, index::Int) = (T::DataType).parameters[index]

function receive(unit::Unit, inputs::Vector{Input}, T, is_dense::Bool)::Value
    (is_type_constant(T) || T <: TypeConstant) && return constant(parameter(T, 1))
    name = "p$(length(inputs) + 1)"
    if T <: Union{CuDeviceArray,Element,Position}
        push!(inputs, Input(name, T))
        T <: Position && return compute(unit, Int, "$name + 1")
        return T <: Element ? unpack(unit, parameter(T, 1), name) : receive_array(unit, T, name, is_dense)
    elseif form_of(T) == PRIMITIVE
        Bits = UNSIGNED[byte_count(T)]
        push!(inputs, Input(name, Bits))
        return compute(unit, T, bitcast(T, primitive(Bits, name)))
    end
    parts = Value[]
    for index in 1:part_count(T)
        push!(parts, receive(unit, inputs, part_type(T, index), is_dense))
    end
    return Base.issingletontype(T) && !(T <: Union{Call,Tuple}) ? constant((T::DataType).instance) :
           record(T, parts)
end

"""How many inputs `receive` takes."""
function input_count(T)::Int
    (is_type_constant(T) || T <: TypeConstant) && return 0
    (T <: Union{CuDeviceArray,Element,Position} || form_of(T) == PRIMITIVE) && return 1
    return sum(Int[input_count(part_type(T, index)) for index in 1:part_count(T)])
end

item_bytes(T) = Base.aligned_sizeof(T)::Int

"""Where all arrays are dense, the C compiler is shown their strides, which saves it a product."""
function receive_array(unit::Unit, T, name::String, is_dense::Bool)
    count = parameter(T, 2)::Int
    offset = unit.target.is_kernel ? " + $(name)_offset" : ""
    start = compute(unit, fieldtype(T, :start), "(J_GLOBAL char*)$name$offset")
    dims = Value[primitive(Int, "$(name)_size$axis") for axis in 1:count]
    strides, tests = Value[], String["1"]
    dense = constant(item_bytes(parameter(T, 1)))
    for axis in 1:count
        axis > 1 && (dense = compute(unit, Int, "$(dense.text) * $(dims[axis-1].text)"))
        push!(strides, is_dense ? dense : primitive(Int, "$(name)_stride$axis"))
        push!(tests, "$(strides[axis].text) == $(dense.text)")
    end
    flag = is_dense ? constant(true) : compute(unit, Bool, join(tests, " && "))
    return record(T, Value[start, tuple_of(dims), tuple_of(strides), flag])
end

function evaluate_call(unit::Unit, value::Value)::Outcome
    value.type <: Call || return value
    values = Value[value.parts[1]]
    for argument in value.parts[2].parts
        result = evaluate_call(unit, argument)
        result === nothing && return nothing
        push!(values, result)
    end
    return call_inferred(unit, values)
end

"""A call that stands in no typed code, so that nothing says yet what it returns."""
function call_inferred(unit::Unit, values::Vector{Value})::Outcome
    any(is_undecided, values) || return call(unit, values, Any)
    return call_decided(unit, Value[constant(apply); values], Any, false)
end

# An operation's elements and totals are C values. A struct is a flat one with the same layout.

function storage_type(unit::Unit, T)
    check_float64(unit, T)
    form_of(T) == PRIMITIVE && return c_type(T)
    haskey(unit.records, T) && return unit.records[T]
    name, members, position = new_name(unit, "j_record"), IOBuffer(), 0
    for (offset, Leaf) in layout(T, 0, Pair{Int,Any}[])
        check_float64(unit, Leaf)
        offset > position && print(members, " char gap$position[$(offset - position)];")
        print(members, " $(c_type(Leaf)) at$offset;")
        position = offset + byte_count(Leaf)
    end
    item_bytes(T) > position && print(members, " char gap$position[$(item_bytes(T) - position)];")
    push!(unit.definitions, "typedef struct {$(String(take!(members))) } $name;\n")
    return unit.records[T] = name
end

function layout(T, offset::Int, found::Vector{Pair{Int,Any}})
    form_of(T) == PRIMITIVE && return push!(found, Pair{Int,Any}(offset, T))
    for index in 1:part_count(T)
        layout(part_type(T, index), offset + part_offset(T, index), found)
    end
    return found
end

function unpack(unit::Unit, T, name::String)
    form_of(T) == PRIMITIVE && return compute(unit, T, name)
    value = allocate(unit, T)
    for (leaf, (offset, _)) in zip(leaves(value), layout(T, 0, Pair{Int,Any}[]))
        emit!(unit, "$(leaf.text) = $name.at$offset;")
    end
    return value
end

"""Converts a value to a `T`, as storing it in an array would, and assigns it to a C variable."""
function pack!(unit::Unit, T, name::String, value::Outcome)
    value === nothing && return nothing
    if value.type !== T
        value = call(unit, Value[constant(stored_as), constant(T), value], T)
        value === nothing && return nothing
    end
    fixed = allocate(unit, T)
    assign!(unit, fixed, value)
    for (leaf, (offset, _)) in zip(leaves(fixed), layout(T, 0, Pair{Int,Any}[]))
        emit!(unit, "$name$(fixed.form == PRIMITIVE ? "" : ".at$offset") = $(leaf.text);")
    end
    return nothing
end
