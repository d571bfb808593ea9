# Julia's builtin functions, and `new`.

function construct(unit::Unit, values::Vector{Value})
    values[1].is_known || refuse_opaque(unit, values[1])
    T, fields = values[1].known, values[2:end]
    form_of(T) == RECORD || refuse_allocation(unit, T)
    for index in length(fields)+1:fieldcount(T)
        push!(fields, allocate(unit, fieldtype(T, index)))
    end
    return record(T, fields)
end

"""Builtins that depend only on their arguments."""
const PURE_BUILTINS = (:apply_type, :<:, :fieldtype, :sizeof, :nfields)

function call_builtin(unit::Unit, f, values::Vector{Value}, element, is_split::Bool)::Outcome
    f === getfield && return get_field(unit, values, element)
    f === throw && return throw!(unit, values[1])
    f === (===) && return are_identical(unit, values[1], values[2])
    f === Core.donotdelete && return constant(nothing)
    f === Core.compilerbarrier && return values[2]
    f === Core._apply_iterate && return call_splatted(unit, values[2:end], element)
    name = nameof(f::Core.Builtin)
    # This stands after the arms of a union that Julia has split.
    name === :throw_methoderror && return no_method(unit, values, is_split)
    if f === getglobal && values[1].known isa Module && values[2].known isa Symbol
        return read_global(unit, values[1].known::Module, values[2].known::Symbol)
    end
    if f === isa || f === typeassert
        values[2].known isa Type || refuse_opaque(unit, values[2])
        return f === isa ? constant(has_type(unit, values[1], values[2].known)) :
               assert_type!(unit, values[1], values[2].known)
    end
    if name in PURE_BUILTINS && all(value -> value.is_known, values)
        return constant(f(Any[value.known for value in values]...))
    end
    if !isempty(values) && !is_untyped(values[1])
        f === typeof && return constant(runtime_type(values[1]))
        values[1].form == RECORD && f === nfields && return constant(fieldcount(values[1].type))
        values[1].form == RECORD && f === isdefined && return constant(true)
    end
    is_on_heap(plain_type(element)) && refuse_allocation(unit, plain_type(element))
    index = findfirst(value -> value.form == OPAQUE && !is_type_constant(value.type), values)
    index === nothing || refuse_opaque(unit, values[index])
    refuse(unit, "it calls `$name`, which needs Julia's runtime")
end

function has_type(unit::Unit, value::Value, T)
    value.type <: T && return true
    is_untyped(value) && !are_disjoint(value.type, T) && refuse_opaque(unit, value)
    return false
end

function assert_type!(unit::Unit, value::Value, T)::Outcome
    if value.form == UNION
        for (condition, member) in alternatives(value)
            emit!(unit, "if ($condition) {")
            assert_type!(unit, member, T)
            emit!(unit, "}")
        end
    elseif !has_type(unit, value, T)
        problem = "TypeError: expected $(type_name(T)), got a value of type $(type_name(value.type))"
        return fail!(unit, escape_braces(problem))
    end
    return value
end

function call_splatted(unit::Unit, values::Vector{Value}, element)
    flat = values[1:1]
    for collection in values[2:end]
        if collection.form == RECORD && collection.type <: Union{Tuple,NamedTuple}
            append!(flat, collection.parts)
        elseif collection.form == PRIMITIVE && collection.type <: Number
            push!(flat, collection)
        else
            refuse(unit, "it splats a $(type_name(collection.type)), whose length is not in its type")
        end
    end
    return call(unit, flat, element)
end

function choose(unit::Unit, condition::Value, yes::Value, no::Value, element)
    condition.known isa Bool && return condition.known::Bool ? yes : no
    condition.type === Bool && condition.form == PRIMITIVE || refuse_opaque(unit, condition)
    if yes.type === no.type && yes.form == no.form == PRIMITIVE
        return compute(unit, yes.type, "$(condition.text) ? $(yes.text) : $(no.text)")
    end
    result = allocate(unit, Union{yes.type,no.type})
    emit!(unit, "if ($(condition.text)) {")
    assign!(unit, result, yes)
    emit!(unit, "} else {")
    assign!(unit, result, no)
    emit!(unit, "}")
    return result
end

function are_identical(unit::Unit, a::Value, b::Value)::Value
    a.is_known && b.is_known && return constant(a.known === b.known)
    are_disjoint(a.type, b.type) && return constant(false)
    a.form == OPAQUE && refuse_opaque(unit, a.is_known ? b : a)
    b.form == OPAQUE && refuse_opaque(unit, b)
    if a.form == PRIMITIVE
        Bits = is_float(a.type) ? UNSIGNED[byte_count(a.type)] : a.type
        return compute(unit, Bool, "$(bitcast(Bits, a)) == $(bitcast(Bits, b))")
    end
    tests = String["1"]
    for (x, y) in zip(a.parts, b.parts)
        push!(tests, (call(unit, Value[constant(===), x, y], Bool)::Value).text)
    end
    return compute(unit, Bool, join(tests, " & "))
end

function get_field(unit::Unit, values::Vector{Value}, element)::Outcome
    object, key = values
    if object.form == OPAQUE
        # Such as a type's parameters, which never change.
        is_fixed = object.is_known && key.known isa Union{Int,Symbol} && !(object.known isa Module) &&
                   isconst(typeof(object.known), key.known) && !(object.type <: AbstractArray)
        return is_fixed ? constant(getfield(object.known, key.known)) : refuse_opaque(unit, object)
    end
    parts = is_wide(object.type) ? Value[] : object.parts
    if key.known isa Symbol
        index = is_tuple(object) ? 0 : Base.fieldindex(object.type, key.known::Symbol, false)
        index > 0 && return parts[index]
        problem = "a $(type_name(object.type)) has no field $(key.known::Symbol)"
        return refuse(unit, problem)
    end
    (key.type === Int && key.form == PRIMITIVE) || refuse(unit, "it chooses a field's name at run time")
    key.is_known && 1 <= key.known::Int <= length(parts) && return parts[key.known::Int]

    message = "BoundsError: attempt to access index [{0}] of a tuple of $(length(parts))"
    (key.is_known || isempty(parts)) && return fail!(unit, message, String[key.text])
    if values[end].known !== false || unit.target.checks_every_index
        fail_if!(unit, "$(cast(UInt64, key)) - 1 >= $(length(parts))", message, String[key.text])
    end
    return look_up(unit, parts, key)
end

"""More constants than this are looked up in a table, and fewer by comparisons."""
const MAX_COMPARED = 8

"""`items[index]`, for an index that is known only at run time."""
function look_up(unit::Unit, items::Vector{Value}, index::Value)::Value
    first = items[1]
    is_uniform = all(item -> item.type === first.type && item.form == first.form, items)
    if is_uniform && first.form == RECORD
        columns = Value[look_up(unit, Value[item.parts[column] for item in items], index)
                        for column in eachindex(first.parts)]
        return first.type <: Tuple ? tuple_of(columns) : record(first.type, columns)
    elseif is_uniform && first.form == PRIMITIVE && length(items) > MAX_COMPARED &&
           all(item -> item.is_known, items)
        Bits, name = UNSIGNED[byte_count(first.type)], new_name(unit, "j_table")
        entries = String["0x$(string(bits_of(item.known); base = 16))" for item in items]
        push!(unit.definitions, "J_TABLE $(c_type(Bits)) $name[] = {$(join(entries, ", "))};\n")
        return compute(unit, first.type, bitcast(first.type, primitive(Bits, "$name[$(index.text) - 1]")))
    end
    result = allocate(unit, Union{Any[item.type for item in items]...})
    assign!(unit, result, first)
    for number in 2:length(items)
        emit!(unit, "if ($(index.text) == $number) {")
        assign!(unit, result, items[number])
        emit!(unit, "}")
    end
    return result
end
