# A function's blocks and statements. Whatever gives a value gives `nothing` if it never returns.

const Outcome = Union{Value,Nothing}

label(frame::Frame, start::Int) = "$(frame.label)_$start"

"""Writes the blocks that can be reached. Each follows a predecessor, and so all its dominators."""
function write_blocks!(unit::Unit, frame::Frame)
    jump!(unit, frame, 0, 1)
    while !isempty(frame.pending)
        start = popat!(frame.pending, argmin(frame.pending))
        frame.is_written[start] = true
        emit!(unit, label(frame, start) * ":;")
        frame.at = start
        while write_statement!(unit, frame)
            frame.code.starts_block[frame.at+1] && (jump!(unit, frame, frame.at, frame.at + 1); break)
            frame.at += 1
        end
    end
    return nothing
end

"""Sets the target's φ-nodes, and goes there."""
function jump!(unit::Unit, frame::Frame, from::Int, start::Int)
    code, moves = frame.code, Pair{Value,Value}[]
    for at in start:findnext(code.starts_block, start + 1)::Int-1
        node = code.statements[at]
        node isa PhiNode || continue
        frame.values[at] === nothing && (frame.values[at] = allocate(unit, code.types[at]))
        edge = findfirst(==(from), node.edges)
        (edge === nothing || !isassigned(node.values, edge)) && continue
        source = operand(unit, frame, node.values[edge])
        # All are set at once, and in a loop one may be the source of another.
        push!(moves, frame.values[at]::Value => frame.is_written[start] ? snapshot(unit, source) : source)
    end
    for (to, source) in moves
        is_doomed(frame) && source.form == OPAQUE || assign!(unit, to, source)
    end
    frame.is_written[start] || start in frame.pending || push!(frame.pending, start)
    emit!(unit, "goto $(label(frame, start));")
end

is_doomed(frame::Frame) = frame.is_doomed || frame.code.is_doomed[frame.at]
is_doomed(unit::Unit) = !isempty(unit.frames) && is_doomed(unit.frames[end])

"""Returns whether the next statement follows."""
function write_statement!(unit::Unit, frame::Frame)
    at = frame.at
    statement = frame.code.statements[at]
    if statement isa GotoNode
        jump!(unit, frame, at, statement.label)
    elseif statement isa GotoIfNot
        return write_branch!(unit, frame, operand(unit, frame, statement.cond), statement.dest)
    elseif statement isa ReturnNode
        isdefined(statement, :val) ? write_return!(unit, frame, operand(unit, frame, statement.val)) :
        fail!(unit, "an error was thrown")
    elseif statement isa PhiNode
        return true
    else
        element = frame.code.types[at]
        value = is_doomed(frame) ? translate_if_possible(unit, frame, statement, element) :
                translate(unit, frame, statement, element)
        value === nothing && return false
        frame.values[at] = narrowed(value, element)
        return true
    end
    return false
end

function write_branch!(unit::Unit, frame::Frame, condition::Value, otherwise::Int)
    if condition.form == UNION && Bool <: condition.type
        condition = narrowed(assert_type!(unit, condition, Bool)::Value, Bool)
    end
    if condition.form == OPAQUE
        # Either way leads to a throw, and only its message may differ.
        is_doomed(frame) ? (return true) : refuse_opaque(unit, condition)
    elseif condition.type !== Bool
        refuse(unit, "a condition is a $(type_name(condition.type)), and must be a Bool")
    end
    condition.known === true && return true
    condition.is_known || emit!(unit, "if (!$(condition.text)) {")
    jump!(unit, frame, frame.at, otherwise)
    condition.is_known || emit!(unit, "}")
    return !condition.is_known
end

function write_return!(unit::Unit, frame::Frame, value::Value)
    if frame.result === nothing
        frame.result = value  # This is the only return.
    else
        assign!(unit, frame.result::Value, value)
    end
    emit!(unit, "goto $(frame.label)_end;")
end

function operand(unit::Unit, frame::Frame, x)::Value
    x isa SSAValue && return something(frame.values[x.id], RULED_OUT)
    x isa Core.Argument && return frame.arguments[x.n]
    x isa Core.SlotNumber && return frame.arguments[x.id]
    x isa QuoteNode && return constant(x.value)
    x isa GlobalRef && return read_global(unit, x.mod, x.name)
    x isa Expr && return translate(unit, frame, x, Any)::Value
    return constant(x)
end

function read_global(unit::Unit, owner::Module, name::Symbol)
    world = unit.target.world
    if !(Base.invoke_in_world(world, isdefined, owner, name)::Bool)
        refuse(unit, "it uses `$name`, which is not defined in $(nameof(owner))")
    elseif !(Base.invoke_in_world(world, isconst, owner, name)::Bool)
        is_doomed(unit) && return opaque(Any)
        owner === Base && name === :stdout && refuse(unit, "it prints on the host. Use @cuprintln")
        refuse(unit, "it reads the global variable `$name`, which may change. Declare it `const`, " *
                     "or pass it as an argument")
    end
    return constant(Base.invoke_in_world(world, getglobal, owner, name))
end

function operands(unit::Unit, frame::Frame, arguments::Vector{Any}, from::Int = 1)
    return Value[operand(unit, frame, arguments[index]) for index in from:length(arguments)]
end

"""Expressions that are only hints to Julia's compiler."""
const HINTS = (:meta, :inbounds, :loopinfo, :aliasscope, :popaliasscope, :gc_preserve_begin,
               :gc_preserve_end, :code_coverage_effect)

function translate(unit::Unit, frame::Frame, statement, element)::Outcome
    statement isa PiNode && return narrowed(operand(unit, frame, statement.val), statement.typ)
    if statement isa Union{Core.UpsilonNode,Core.PhiCNode} || Meta.isexpr(statement, :enter) ||
       nameof(typeof(statement)) === :EnterNode
        refuse(unit, "it has a `try`, and a device cannot catch an error")
    end
    statement isa Expr || return operand(unit, frame, statement)
    head, arguments = statement.head, statement.args
    head === :call && return call(unit, operands(unit, frame, arguments), element)
    if head === :invoke
        return call_instance(unit, invoked(arguments[1]), operands(unit, frame, arguments, 2), element)
    end
    head === :new && return construct(unit, operands(unit, frame, arguments))
    if head === :splatnew
        type, fields = operands(unit, frame, arguments)
        return is_tuple(fields) ? construct(unit, Value[type; fields.parts]) : refuse_opaque(unit, fields)
    end
    head === :foreigncall && return call_foreign(unit, frame, arguments)
    head === :boundscheck && return constant(true)
    head === :static_parameter && return constant(frame.code.static_parameters[arguments[1]::Int])
    if head === :throw_undef_if_not
        is_defined = operand(unit, frame, arguments[2])
        message = "UndefVarError: `$(escape_braces(String(arguments[1]::Symbol)))` not defined"
        is_defined.known === true || fail_if!(unit, "!$(is_defined.text)", message)
        return constant(nothing)
    end
    head in HINTS && return constant(nothing)
    refuse(unit, "it has a `$head` expression, which has no form on a device")
end

"""For a statement on the way to a throw, which may well build a message on the heap."""
function translate_if_possible(unit::Unit, frame::Frame, statement, element)::Outcome
    (statement isa Expr && element !== Union{}) || return translate(unit, frame, statement, element)
    head = statement.head
    parts = head === :call || head === :new ? operands(unit, frame, statement.args) :
            head === :invoke ? operands(unit, frame, statement.args, 2) : Value[]
    T = plain_type(element)
    skipped = opaque(form_of(T) == OPAQUE ? T : Any, parts)
    if !isempty(parts) && form_of(T) != PRIMITIVE
        (makes_text(parts[1]) || makes_exception(parts[1])) && return skipped
    end
    line_count, depth = length(unit.lines), length(unit.frames)
    try
        return translate(unit, frame, statement, element)
    catch error
        error isa Refusal || rethrow()
        resize!(unit.lines, line_count)
        resize!(unit.frames, depth)
        return skipped
    end
end

"""Calls `f(operands)` for each type that the undecided operands may have, and joins the results."""
function split_unions(f::Function, unit::Unit, values::Vector{Value}, element)::Outcome
    index = findfirst(is_undecided, values)
    index === nothing && return f(values)
    result, returns = allocate(unit, element), false
    choices = alternatives(values[index])
    for (number, (condition, member)) in enumerate(choices)
        emit!(unit, number == 1 ? "if ($condition) {" :
                    number < length(choices) ? "} else if ($condition) {" : "} else {")
        value = split_unions(f, unit, replaced(values, index, member), element)
        value === nothing || (assign!(unit, result, value); returns = true)
    end
    emit!(unit, "}")
    return returns ? result : nothing
end
