"""
    CuContext(device = device())

A new context: a default stream and loaded modules on one device. Unlike [`create_context`](@ref),
this does not select it. An array of one context works in every other of the same device.
"""
mutable struct CuContext
    const handle::kerna_context
    const device::CuDevice
    const stream::kerna_stream  # The default one, for code that all of a device's contexts share.
    const uses_host_memory::Bool
    @atomic is_freed::Bool

    function CuContext(handle::kerna_context, dev::CuDevice)
        raw = kerna_device_get_info(dev)
        uses_host_memory = raw.is_cpu != 0 || raw.shares_host_memory != 0
        return owned(new(handle, dev, kerna_context_get_stream(handle), uses_host_memory, false))
    end
end
@owns CuContext context

released(ctx::CuContext) = kerna_stream_release(ctx.stream)

CuContext(dev::CuDevice = device()) = CuContext(kerna_context_create(dev), dev)

Base.show(io::IO, ctx::CuContext) = print(io, "CuContext(", ctx.device, freed_note(ctx), ")")
freed_note(object) = (@atomic object.is_freed) ? ", freed" : ""

"""This task's contexts. The last is the selected one."""
selection() = get!(Vector{CuContext}, task_local_storage(), :kerna_contexts)::Vector{CuContext}

"""
    Kerna.default_context(device = device())

The context that a device has from the start, shared with other languages in the process.
"""
default_context(dev::CuDevice = device()) = CuContext(kerna_device_get_context(dev), dev)

"""
    context()

The context where this task's new arrays, modules and streams go. Each task selects its own, and
starts with the default context of the default device.
"""
function context()
    contexts = selection()
    isempty(contexts) || return last(contexts)
    storage = task_local_storage()
    fallback = get(storage, :kerna_default_context, nothing)
    fallback isa CuContext && !(@atomic fallback.is_freed) && return fallback
    return storage[:kerna_default_context] = default_context(CuDevice())
end

"""
    device()
    device(array | context | module | stream | graph)

The device of this task's context, or of the argument.
"""
device(ctx::CuContext = context()) = ctx.device

"""Selects a context for this task, until the matching [`pop`](@ref)."""
push(ctx::CuContext) = (push!(selection(), ctx); ctx)

"""
    pop([context])

Undoes this task's last [`push`](@ref), and returns its context.
"""
function pop(expected::Union{CuContext,Nothing} = nothing)
    contexts = selection()
    isempty(contexts) && throw(ArgumentError("this task has pushed no context to pop"))
    if expected !== nothing && expected !== last(contexts)
        throw(ArgumentError("$expected is not the context that this task pushed last"))
    end
    return pop!(contexts)
end

"""
    context!(context)
    context!(f, context)

Selects a context for this task: in place of the present one, or just while `f()` runs.
"""
function context!(ctx::CuContext)
    isempty(selection()) || pop()
    return push(ctx)
end

function context!(f, ctx::CuContext)
    before = copy(selection())
    push(ctx)
    try
        return f()
    finally
        copy!(selection(), filter(ctx -> !(@atomic ctx.is_freed), before))
    end
end

"""
    device!(device)
    device!(f, device)

Like [`context!`](@ref), with the default context of a device, given as itself, a number or a name.
"""
device!(dev) = device(context!(default_context(as_device(dev))))
device!(f, dev) = context!(f, default_context(as_device(dev)))

as_device(dev::CuDevice) = dev
as_device(number_or_name) = CuDevice(number_or_name)

"""
    create_context(device)
    create_context(f, device)

Makes a context and selects it for this task. With `f`, it lasts while `f(context)` runs.
"""
create_context(dev::CuDevice) = push(CuContext(dev))
create_context(f, dev::CuDevice) = freeing(ctx -> context!(() -> f(ctx), ctx), CuContext(dev))

"""Frees a context, and unselects it in this task. What was made in it goes on working."""
function destroy(ctx::CuContext)
    filter!(!=(ctx), selection())
    return free(ctx)
end
