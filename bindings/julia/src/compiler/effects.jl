# The calls of primitives.jl: C from templates, memory and printing.

const EFFECTS = (:evaluate, :load, :store!, :static_shared, :dynamic_shared, :barrier, :is_cuda_c,
                 :checks_every_index, :print_values, :print_formatted)

function call_effect(unit::Unit, name::Symbol, values::Vector{Value})::Outcome
    name === :checks_every_index && return constant(unit.target.checks_every_index)
    name === :is_cuda_c && return constant(unit.target.is_cuda_c)
    name === :print_values && return write_values!(unit, values)
    name === :print_formatted && return write_formatted!(unit, values[1], values[2:end])
    foreach(value -> value.form == OPAQUE && !value.is_known && refuse_opaque(unit, value), values)
    if name === :evaluate
        scope, template = parameter(values[1].type, 1)::Symbol, parameter(values[2].type, 1)::Symbol
        return write_template!(unit, scope, String(template), values[3].known, values[4:end])
    elseif name !== :load && name !== :store!
        check_scope(unit, :kernel)
        name === :barrier && return write_barrier!(unit, values)
        name === :static_shared && return declare_shared!(unit, values[1])
        unit.has_dynamic_shared = true
        return primitive(DevicePtr{UInt8,Shared}, "((J_SHARED char*)j_dynamic_shared)")
    end
    mark_line!(unit)
    pointer = values[1]
    space, T = address_space(pointer.type), (pointer.type::DataType).parameters[1]
    name === :load && return load_at(unit, T, space, pointer.text, 0)
    unit.stores = true
    store_at!(unit, values[2], space, pointer.text, 0)
    return constant(nothing)
end

function users_place(unit::Unit)
    found = trace(unit)
    return found[something(findlast(is_users, found), 1)]
end

"""Has the CPU's checks, compute-sanitizer and profilers give the user's line for what follows."""
function mark_line!(unit::Unit)
    unit.target.is_kernel || return nothing
    place = users_place(unit)
    emit!(unit, "#line $(max(place.line, 1)) $(c_string(place.file))")
end

function memory_at(T, space::String, pointer::String, offset::Int)
    return "*($space $(c_type(T))*)" * (offset == 0 ? pointer : "($pointer + $offset)")
end

function load_at(unit::Unit, T, space::String, pointer::String, offset::Int)::Value
    if form_of(T) == PRIMITIVE
        offset == 0 || mark_line!(unit)
        return compute(unit, T, memory_at(T, space, pointer, offset))
    end
    parts = Value[]
    for index in 1:part_count(T)
        push!(parts, load_at(unit, part_type(T, index), space, pointer, offset + part_offset(T, index)))
    end
    return record(T, parts)
end

function store_at!(unit::Unit, value::Value, space::String, pointer::String, offset::Int)
    if value.form == PRIMITIVE
        offset == 0 || mark_line!(unit)
        emit!(unit, "$(memory_at(value.type, space, pointer, offset)) = $(value.text);")
    end
    for (index, part) in enumerate(value.parts)
        store_at!(unit, part, space, pointer, offset + part_offset(value.type, index))
    end
    return nothing
end

function check_scope(unit::Unit, scope::Symbol)
    if scope !== :anywhere && !unit.target.is_kernel
        refuse(unit, "it works with threads, blocks or atomics, which only a kernel under @cuda has")
    elseif scope === :cuda && !unit.target.is_cuda_c
        refuse(unit, "it uses what OpenCL C lacks, such as warps. That takes a CUDA device, or a CPU " *
                     "with NVRTC installed")
    end
end

function write_template!(unit::Unit, scope::Symbol, template::String, T, values::Vector{Value})
    check_scope(unit, scope)
    held = Held(T)
    text = fill_in(template) do word
        word == "T" && return c_type(held.item)
        word == "space" && return address_space(values[1].type)
        return values[parse(Int, word)].text
    end
    scope === :anywhere || isempty(values) || mark_line!(unit)
    T === Nothing || return compute(unit, T, text)
    emit!(unit, text * ";")
    return constant(nothing)
end

function write_barrier!(unit::Unit, vote::Vector{Value})
    if unit.target.is_cuda_c
        mark_line!(unit)
        isempty(vote) || return compute(unit, Int32, "__syncthreads_count($(vote[1].text))")
        emit!(unit, "__syncthreads();")
        return constant(nothing)
    end
    # See `with_one_barrier`.
    number = unit.barrier_count += 1
    isempty(vote) || emit!(unit, "J_VOTE($(vote[1].text));")
    emit!(unit, "j_stop = $number;")
    emit!(unit, "goto j_wait;")
    emit!(unit, "j_barrier$number: ;")
    return isempty(vote) ? constant(nothing) : compute(unit, Int32, "j_count")
end

function declare_shared!(unit::Unit, bytes::Value)
    bytes.is_known || refuse(unit, "the size of a CuStaticSharedArray must be a constant. Pass it " *
                                   "in a Val, or use a CuDynamicSharedArray")
    count = bytes.known::Int
    count >= 0 || refuse(unit, "the size of a CuStaticSharedArray is negative")
    unit.static_shared_bytes += 16 * cld(min(count, 1 << 40), 16)
    name = new_name(unit, "shared")
    place = users_place(unit)
    add_term!(unit, name, "the shared array from $(basename(place.file)):$(place.line)")
    push!(unit.declarations, "J_STATIC_SHARED($name, $(max(count, 1)));")
    return compute(unit, DevicePtr{UInt8,Shared}, "(J_SHARED char*)$name")
end

"""A call of printf that is being put together. Its conversions are made to fit its arguments."""
struct Printout
    format::IOBuffer
    arguments::Vector{String}
end

"""CUDA's printf takes no more."""
const MAX_PRINTED = 32

add_text!(printout::Printout, text::String) =
    print(printout.format, replace(text, "%" => "%%", "\0" => ""))

function add_number!(unit::Unit, printout::Printout, value::Value, flags::String, conversion::Char)
    if is_float(value.type)
        # Without the `l`, PoCL narrows the number to a float.
        is_double = unit.target.has_float64
        print(printout.format, '%', flags, is_double ? "l" : "", conversion)
        push!(printout.arguments, (is_double ? "(Float64)" : "") * widened(value))
    elseif conversion == 'c'
        print(printout.format, '%', flags, 'c')
        push!(printout.arguments,
              value.type === Char ? "(Int32)($(value.text) >> 24)" : cast(Int32, value))
    else
        is_signed = conversion in ('d', 'i') && value.type <: Signed
        print(printout.format, '%', flags, 'l', conversion in ('d', 'i') && !is_signed ? 'u' : conversion)
        push!(printout.arguments, is_signed ? cast(Int64, value) : "(UInt64)" * as_unsigned(value))
    end
    return nothing
end

function add_value!(unit::Unit, printout::Printout, value::Value)
    T, x = value.type, value.known
    if value.is_known && x isa Union{String,Symbol,Char,Bool,Nothing,Missing}
        add_text!(printout, string(x)::String)
    elseif x isa Type
        add_text!(printout, type_name(x))
    elseif value.form == PRIMITIVE && T <: Union{NUMBERS,Char,Ptr,DevicePtr}
        conversion = is_float(T) ? 'f' : T === Char ? 'c' : T <: Integer ? 'd' : 'x'
        conversion == 'x' && add_text!(printout, "0x")
        add_number!(unit, printout, value, "", conversion)
    elseif value.form == RECORD && !is_wide(T)
        T <: Union{Tuple,NamedTuple} || add_text!(printout, type_name(T))
        add_text!(printout, "(")
        for (index, part) in enumerate(value.parts)
            index > 1 && add_text!(printout, ", ")
            T <: NamedTuple && add_text!(printout, "$(fieldname(T, index)::Symbol) = ")
            add_value!(unit, printout, part)
        end
        add_text!(printout, is_tuple(value) && length(value.parts) == 1 ? ",)" : ")")
    else
        refuse(unit, "it prints a $(type_name(T)). A device prints numbers, structs of them and " *
                     "constant strings")
    end
    return nothing
end

function write_values!(unit::Unit, values::Vector{Value})
    return split_unions(unit, values, Nothing) do decided
        printout = Printout(IOBuffer(), String[])
        foreach(value -> add_value!(unit, printout, value), decided)
        write_printout!(unit, printout)
    end
end

function write_formatted!(unit::Unit, format::Value, values::Vector{Value})
    format.known isa String || refuse(unit, "the format of @cuprintf must be a constant string")
    printout, left = Printout(IOBuffer(), String[]), copy(values)
    for piece in eachmatch(r"([^%]+)|%([-+ #0]*\d*(?:\.\d+)?)[hlzjtL]*(.?)"s, format.known::String)
        if piece[1] !== nothing || piece.match == "%%"
            add_text!(printout, piece[1] === nothing ? "%" : String(piece.match))
            continue
        end
        isempty(left) && refuse(unit, "@cuprintf has no value for $(piece.match)")
        value, conversion = popfirst!(left), isempty(piece[3]::SubString) ? '%' : (piece[3]::SubString)[1]
        T = value.form == PRIMITIVE ? value.type : Any
        if piece.match == "%s" && value.known isa Union{String,Symbol} || conversion == 'p'
            add_value!(unit, printout, value)
        elseif is_float(T) ? conversion in "fFeEgGaA" :
               T <: Union{Integer,Char} && conversion in "diuxXoc"
            add_number!(unit, printout, value, String(piece[2]::SubString), conversion)
        else
            refuse(unit, "@cuprintf cannot print a $(type_name(value.type)) with $(piece.match)")
        end
    end
    isempty(left) || refuse(unit, "@cuprintf has more values than its format takes")
    return write_printout!(unit, printout)
end

function write_printout!(unit::Unit, printout::Printout)
    length(printout.arguments) <= MAX_PRINTED ||
        refuse(unit, "it prints over $MAX_PRINTED numbers at once")
    format = String(take!(printout.format))
    isempty(format) || emit!(unit, "printf($(join(String[c_string(format); printout.arguments], ", ")));")
    return constant(nothing)
end
