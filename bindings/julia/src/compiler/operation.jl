# The texts of a map, reduction or scan, for `kerna_operation_create`.

"""An operand as the library is told of it. Its C type is never converted from what is stored."""
struct Operand
    name::String
    role::Symbol
    type::Any
    c_type::String
    axes::Int
end

struct OperationSource
    preamble::String
    code::String
    operands::Vector{Operand}  # Those before the result, which is named "result".
    result::Operand
    total::Operand
    combine::String  # These three are empty if there is none.
    neutral::String
    finish::String
    failures::Vector{String}
    stores::Bool  # Whether it may write to the arrays that it takes whole.
end

"""
The operation that stores, in elements of the type `Result`, the values of a `Call`, or their totals.
`Parts` is the type of the tuple `(call,)` for a map. Otherwise it is of
`(call, combine, neutral, finish)`, where `neutral` is a `Some` or `nothing`, and `finish` is
`nothing` or a function of the total and the number of elements.
"""
function operation_source(target::Target, Parts, Result, Total, name::String)
    held = Held(Any[Parts, Result, Total])
    return translation(target, name) do unit
        types = held.item::Vector{Any}
        write_operation(unit, types[1], types[2], types[3])
    end::OperationSource
end

function write_operation(unit::Unit, Parts, Result, Total)
    inputs, functions, texts = Input[], String[], String["", "", ""]
    total = Operand("result", :out, Total, storage_type(unit, Total), 0)
    result = Operand("result", :out, Result, storage_type(unit, Result), 0)
    pack!(unit, Total, "result", evaluate_call(unit, receive(unit, inputs, fieldtype(Parts, 1), true)))
    write_report!(unit)
    code = take_body!(unit)

    for index in 2:fieldcount(Parts)
        fieldtype(Parts, index) === Nothing && continue
        first_input = length(inputs) + 1
        given = receive(unit, inputs, fieldtype(Parts, index), true)
        name = ("j_combine", "j_neutral", "j_finish")[index-1]
        variables = index == 2 ? [total.c_type => "a", total.c_type => "b"] :
                    index == 3 ? Pair{String,String}[] : [total.c_type => "a", "Int64" => "n"]
        value = index == 3 ? given.parts[1] : call_inferred(unit, Value[
            given, unpack(unit, Total, "a"), index == 2 ? unpack(unit, Total, "b") : primitive(Int, "n"),
        ])
        for operand in operands_of(unit, inputs[first_input:end])
            is_array = operand.role === :whole
            push!(variables, (is_array ? "J_GLOBAL const void*" : operand.c_type) => operand.name)
        end
        returned = index == 4 ? result : total
        texts[index-1] = write_function!(unit, functions, name, variables, returned, value)
    end
    operands = operands_of(unit, inputs)
    preamble = SCALAR_HEADER * join(unit.definitions) * join(functions)
    return OperationSource(preamble, code, operands, result, total, texts[1], texts[2], texts[3],
                           unit.failures, unit.stores)
end

"""Adds a function that returns the value, and gives its call."""
function write_function!(
    unit::Unit, functions::Vector{String}, name::String, variables::Vector{Pair{String,String}},
    returned::Operand, value::Outcome,
)
    push!(unit.declarations, "$(returned.c_type) result = {0};")
    pack!(unit, returned.type, "result", value)
    unit.can_fail && push!(variables, "kerna_reporter" => "kerna_report")
    write_report!(unit)
    parameters = isempty(variables) ? "void" :
                 join(String["$type $name" for (type, name) in variables], ", ")
    body = take_body!(unit) * "  return result;\n"
    push!(functions, "J_FUNCTION $(returned.c_type) $name($parameters) {\n$body}\n")
    return "$name($(join(String[name for (_, name) in variables], ", ")))"
end

"""An array that is taken whole is followed by its extents."""
function operands_of(unit::Unit, inputs::Vector{Input})
    found = Operand[]
    for (; name, type) in inputs
        if type <: Position
            push!(found, Operand(name, :index, Int64, "", Int(parameter(type, 1)::Integer)))
        elseif type <: Element
            T = parameter(type, 1)
            push!(found, Operand(name, :in, T, storage_type(unit, T), 0))
        elseif type <: CuDeviceArray
            T = parameter(type, 1)
            push!(found, Operand(name, :whole, T, storage_type(unit, T), 0))
            for axis in 1:parameter(type, 2)::Int
                push!(found, Operand("$(name)_size$axis", :value, Int64, "Int64", 0))
            end
        else
            push!(found, Operand(name, :value, type, c_type(type), 0))
        end
    end
    return found
end
