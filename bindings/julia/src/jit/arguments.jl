# The host's side of compiler/inputs.jl: the device's form of a type, and a value's arguments.

"""In an operation's `Call`, stands for each element of an array in turn, as in a broadcast."""
struct Each{A<:CuArray}
    array::A
end

# Only a generated function is sure to know which type an argument is, if it is one.
function call_expression(@nospecialize(F), @nospecialize(types::Tuple))
    items = Any[]
    for index in 1:nfields(types)
        push!(items, held(getfield(types, index), :(arguments[$index])))
    end
    return :(@inline; Call($(held(F, :f)), ($(items...),)))
end

held(@nospecialize(T), @nospecialize(x)) = T <: Type ? TypeConstant{Compiler.parameter(T, 1)}() : x

"""The `Call` of `f(arguments...)`, for a device to evaluate."""
@generated deferred(f, arguments...) = call_expression(f, arguments)

struct UnfitArgument <: Exception
    reason::String
end

"""`T` with `CuDeviceArray` for each `CuArray`. `place` is what a message calls the value."""
function device_type(@nospecialize(T), place::String)
    Compiler.is_type_constant(T) && return T
    if isconcretetype(T) && T <: Union{CuArray,Each}
        element, count = ((T <: Each ? fieldtype(T, 1) : T)::DataType).parameters
        return T <: Each ? Compiler.Element{element} : CuDeviceArray{element,count,Compiler.Global}
    end
    form = Compiler.form_of(T)
    T <: Union{CuDeviceArray,DevicePtr} && unfit(T, place, "which exists only on a device")
    (form == Compiler.PRIMITIVE || Compiler.is_wide(T)) && return T
    (form == Compiler.RECORD && isconcretetype(T)) || unfit(T, place)

    fields = Any[]
    for index in 1:fieldcount(T)
        push!(fields, device_type(fieldtype(T, index), field_place(T, index, place)))
    end
    T <: Tuple && return Tuple{fields...}
    has_fields(T, fields) && return T
    parameters = Any[(T::DataType).parameters...]
    converted = try
        for (index, parameter) in enumerate(parameters)
            holds_array(parameter) && (parameters[index] = device_type(parameter, place))
        end
        T.name.wrapper{parameters...}
    catch error
        error isa Union{TypeError,UnfitArgument} ? T : rethrow()
    end
    has_fields(converted, fields) && return converted
    unfit(T, place, "which can hold only a CuArray where a kernel has a CuDeviceArray. Give that " *
                    "field a type parameter, as in `struct S{A}; a::A; end`")
end

# Not `fieldtypes`, which is compiled anew for each type.
function has_fields(@nospecialize(T), fields::Vector{Any})
    for index in eachindex(fields)
        fieldtype(T, index) == fields[index] || return false
    end
    return true
end

function holds_array(@nospecialize(T))
    T isa DataType || return false
    return T <: CuArray || any(holds_array, Any[T.parameters...])
end

function field_place(@nospecialize(T), index::Int, place::String)
    T <: Call && return index == 1 ? "the function" : "its arguments"
    T <: Tuple && return place == "its arguments" ? "argument $index" : "item $index of $place"
    name = last(split(String(fieldname(T, index)::Symbol), '#'))
    is_closure = startswith(String((T::DataType).name.name), '#')
    return is_closure ? "`$name`, which $place captures," : "the field `$name` of $place"
end

function unfit(@nospecialize(T), place::String, problem::String = problem_of(T))
    throw(UnfitArgument("$place is a $(Compiler.type_name(T)), $problem"))
end

function problem_of(@nospecialize(T))
    T === Core.Box && return "since it is assigned more than once. Capture a copy, with `let x = x`"
    isconcretetype(T) || return "which is not one concrete type. Give the field a type parameter"
    T <: AbstractArray && return "which is in the host's memory. Upload it with CuArray(x)"
    return "but a device takes only CuArrays, numbers, and tuples and immutable structs of them"
end

"""Adds expressions for the arrays and primitives in `x`, whose type is `T`."""
function add_leaves!(found::Vector{Pair{Symbol,Any}}, @nospecialize(T), @nospecialize(x))
    if T <: CuArray
        push!(found, :array => x)
    elseif T <: Each
        push!(found, :each => :(getfield($x, 1)))
    elseif Compiler.is_wide(T)
        push!(found, :bits => :($x % UInt64), :bits => :(($x >> 64) % UInt64))
    elseif T === Symbol
        push!(found, :bits => :(objectid($x)))
    elseif Compiler.form_of(T) == Compiler.PRIMITIVE
        push!(found, :bits => :(Core.bitcast($(Compiler.UNSIGNED[sizeof(T)]), $x)))
    elseif Compiler.form_of(T) == Compiler.RECORD && isconcretetype(T)
        for index in 1:fieldcount(T)
            add_leaves!(found, fieldtype(T, index), :(getfield($x, $index)))
        end
    end
    return found
end

function arguments_expression(@nospecialize(T), with_sizes::Bool)
    arguments, dense = Any[], true
    for (kind, x) in add_leaves!(Pair{Symbol,Any}[], T, :x)
        push!(arguments, kind === :bits ? :(bits_argument(KERNA_ARG_UINT, $x)) : :(argument($x, C_NULL)))
        kind === :array || continue
        with_sizes && push!(arguments, :(map(size_argument, size($x))...))
        dense = :($dense & is_dense($x))
    end
    return :(@inline; (($(arguments...),), $dense))
end

size_argument(extent::Int) = bits_argument(KERNA_ARG_INT, extent % UInt64)

# Each gives the `kerna_arg`s, which hold only while `x` is preserved, and whether all arrays are dense.
@generated kernel_arguments(x) = arguments_expression(x, false)
@generated operation_arguments(x) = arguments_expression(x, true)
