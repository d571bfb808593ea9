# Whole-array operations whose scalar functions are Julia's. The library plans and runs them.

mutable struct Operation
    const handle::kerna_operation
    const name::String
    @atomic is_freed::Bool
end
@owns Operation operation

"""
All that decides an operation's code. `kind` is a key of `KINDS`. The rest is as for
`Compiler.operation_source`, with the host's types in `Parts`.
"""
struct Recipe{kind,Parts,Result,Total} end

const KINDS = (
    map = (role = KERNA_ROLE_OUT, name = "broadcast"),
    reduce = (role = KERNA_ROLE_REDUCE, name = "reduction"),
    scan = (role = KERNA_ROLE_SCAN, name = "scan"),
)

const ROLES = (
    var"in" = KERNA_ROLE_IN, value = KERNA_ROLE_VALUE, whole = KERNA_ROLE_WHOLE, index = KERNA_ROLE_INDEX,
)

"""What messages call the parts of a reduction or scan."""
const PART_NAMES = ("", "the operator", "the neutral value", "the operator or `init`")

function operation_source(@nospecialize(R), target::Compiler.Target)
    kind, Parts, Result, Total = (R::DataType).parameters
    name = "a " * KINDS[kind::Symbol].name
    parts = Any[]
    for index in 1:fieldcount(Parts)
        push!(parts, device_form(fieldtype(Parts, index), name, PART_NAMES[index]))
    end
    return Compiler.operation_source(target, Tuple{parts...}, Result, Total, name)
end

function translate_operation(@nospecialize(R), (; device)::Variant, world::UInt)
    has_float64 = kerna_device_get_info(device).has_float64 != 0
    source = operation_source(R, Compiler.Target(world, false, false, has_float64,
                                                 checks_every_index(device, false)))
    kind = (R::DataType).parameters[1]::Symbol
    return kind => source, String[source.preamble; source.code; source.failures]
end

function load_operation((kind, source)::Pair{Symbol,Compiler.OperationSource}, (; device)::Variant)
    (; role, name) = KINDS[kind]
    (; result, total) = source
    text(string::String) = isempty(string) ? Cstring(C_NULL) : Base.unsafe_convert(Cstring, string)
    code(operand) = dtype(operand.type)::kerna_dtype
    bytes(operand) = Compiler.item_bytes(operand.type)
    described(operand; fields...) = kerna_operand(;
        name = text(operand.name), dtype = code(operand), type = text(operand.c_type),
        bytes = bytes(operand), axes = operand.axes, fields...,
    )
    messages = c_strings(source.failures)
    GC.@preserve source name messages begin
        operands = kerna_operand[]
        for operand in source.operands
            is_written = operand.role === :whole && source.stores
            own_role = is_written ? KERNA_ROLE_WHOLE_IN_OUT : ROLES[operand.role]
            push!(operands, described(operand; role = own_role))
        end
        push!(operands, kind === :map ? described(result; role) : described(
            result; role, combine = text(source.combine), neutral = text(source.neutral),
            finish = text(source.finish), total_dtype = code(total), total_type = text(total.c_type),
            total_bytes = bytes(total),
        ))
        options = kerna_operation_options(;
            name = text(name), preamble = text(source.preamble), order = KERNA_COLUMN_MAJOR,
            failure_count = length(source.failures), failure_messages = pointer(messages),
        )
        ctx = default_context(device)
        handle = kerna_operation_create(ctx, operands, length(operands), source.code, Ref(options))
        free(ctx)
    end
    return owned(Operation(handle, name, false))
end

@noinline function prepared(@nospecialize(R), dev::CuDevice)
    variant = Variant(dev, CompileOptions(), true)
    return cached(translate_operation, load_operation, R, variant)::Operation
end

@noinline function run_operation(
    @nospecialize(R), ctx::CuContext, options::kerna_run_options, arguments::Ptr{kerna_arg}, count::Int
)
    operation = prepared(R, ctx.device)
    start = begin_span(options.stream)
    kerna_operation_run(operation, Ref(options), arguments, count, C_NULL; retry = collect_garbage)
    start === nothing || end_span(start, options.stream, operation.name)
    return nothing
end

"""
Runs an operation of that `kind` into `result`. `axes` has a bit for each axis to reduce or scan, and
`shape` is the size of what is reduced.
"""
@inline function operate!(
    result::CuArray{Result}, ::Val{kind}, ::Type{Total}, parts::Tuple, axes::Integer, shape::Dims,
    stream::OptionalStream,
) where {Result,kind,Total}
    ctx = home(result)
    memory = Ref((shape, (operation_arguments(parts)[1]..., argument(result, C_NULL))))
    GC.@preserve result parts stream ctx memory begin
        at = pointer_from_objref(memory)
        options = kerna_run_options(;
            stream = stream === nothing ? ctx.stream : stream.handle, axes, ndim = length(shape),
            shape = Ptr{Int64}(at),
        )
        run_operation(Recipe{kind,typeof(parts),Result,Total}, ctx, options,
                      Ptr{kerna_arg}(at + sizeof(shape)), length(memory[][2]))
    end
    return result
end

"""Stores the value of a `Call` in each element."""
@inline function map_into!(result::CuArray{T}, call, stream::OptionalStream = nothing) where {T}
    return operate!(result, Val(:map), T, (call,), 0, (), stream)
end
