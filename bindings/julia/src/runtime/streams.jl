"""
    CuStream(; priority = 0)
    CuStream(f; priority = 0)

A new queue of work in this task's context; with `f`, it lasts while `f(stream)` runs. Streams may
overlap, except that two uses of the same bytes, one of them a write, keep the order of their calls.

It gets the nearest `priority` that the device has. As in CUDA, lower numbers go first.
"""
mutable struct CuStream
    const handle::kerna_stream
    const device::CuDevice
    @atomic is_freed::Bool
    CuStream(handle::kerna_stream, dev::CuDevice) = owned(new(handle, dev, false))
end
@owns CuStream stream

function CuStream(ctx::CuContext = context(); priority::Integer = 0)
    priority == 0 && return CuStream(kerna_stream_create(ctx), ctx.device)
    return CuStream(kerna_stream_create_with_priority(ctx, clamp(priority, Int32)), ctx.device)
end
CuStream(f::Function; priority::Integer = 0) = freeing(f, CuStream(; priority))

"""
    Kerna.priority(stream)

The priority that the stream has.
"""
priority(stream::CuStream) = Int(kerna_stream_get_priority(stream))

"""`nothing` is the default stream of the context that made the function, array or graph."""
const OptionalStream = Union{CuStream,Nothing}

or_default(stream::Union{CuStream,kerna_stream}) = stream
or_default(::Nothing) = kerna_stream(C_NULL)

"""
    Kerna.default_stream(context = context())

The stream where a context's work goes unless another is named.
"""
default_stream(ctx::CuContext = context()) = CuStream(kerna_context_get_stream(ctx), ctx.device)

"""
    unsafe_wrap(CuStream, native::Ptr)

Adopts another library's `CUstream` or `cl_command_queue`, which must outlive the result.
"""
function Base.unsafe_wrap(::Type{CuStream}, native::Ptr)
    return CuStream(kerna_stream_wrap(context(), native), device())
end

"""
    Kerna.native(context | stream | array)

The driver's handle, such as a `CUstream`. For an array, it is the first element's `address`, or on
an OpenCL GPU its `buffer` and `offset`, and its address on the `host`. Keep the object alive.
"""
native(stream::CuStream) = kerna_stream_get_native(stream)
native(ctx::CuContext) = kerna_context_get_native(ctx)

device(stream::CuStream) = stream.device

Base.show(io::IO, stream::CuStream) = print(io, "CuStream(", stream.device, freed_note(stream), ")")

"""
    CuEvent(stream = Kerna.default_stream())

An event that happens when the work given to the stream so far has ended.
"""
mutable struct CuEvent
    const handle::kerna_event
    @atomic is_freed::Bool
    CuEvent(stream::kerna_stream) = owned(new(kerna_event_record(stream), false))
end
@owns CuEvent event

CuEvent(stream::CuStream) = GC.@preserve stream CuEvent(stream.handle)
CuEvent() = freeing(CuEvent, default_stream())

Base.show(io::IO, event::CuEvent) = print(io, "CuEvent(", (@atomic event.is_freed) ? "freed)" : ")")

synchronize_for(ctx::CuContext, ns, retry) = kerna_context_synchronize_for(ctx, ns; retry)
synchronize_for(stream::CuStream, ns, retry) = kerna_stream_synchronize_for(stream, ns; retry)
synchronize_for(event::CuEvent, ns, retry) = kerna_event_synchronize_for(event, ns; retry)

"""
    synchronize(context | stream | event | array = context(); timeout = Inf)

Waits for its work to end. Other tasks, the collector and Ctrl-C go on working meanwhile. After
`timeout` seconds, it throws a [`KernaError`](@ref) whose status is `CAPI.KERNA_ERROR_TIMEOUT`.
"""
function synchronize(object = context(); timeout::Real = Inf)
    timeout == Inf && return synchronize_for(object, WAIT_SLICE, keep_waiting)
    timeout >= 0 || throw(ArgumentError("a timeout is 0 or more seconds, not $timeout"))
    start = time_ns()
    while true
        left = 1e9 * timeout - (time_ns() - start)
        has_ended(object, round(Int, clamp(left, 0, WAIT_SLICE))) && return nothing
        left > WAIT_SLICE || break
        yield()
    end
    throw(KernaError(KERNA_ERROR_TIMEOUT, 0, "the work had not ended after $timeout s."))
end

"""
    isready(context | stream | event | array)

Whether [`synchronize`](@ref) would return at once.
"""
Base.isready(object::Union{CuContext,CuStream,CuEvent}) = has_ended(object)

function has_ended(object, timeout_ns = 0)
    try
        synchronize_for(object, timeout_ns, CAPI.never)
        return true
    catch error
        (error isa KernaError && error.status == KERNA_ERROR_TIMEOUT) || rethrow()
        return false
    end
end

"""
    wait_for(stream, event | other_stream)

Makes the stream's later work wait for an event, or for all that another stream has been given so
far. The caller does not wait.
"""
wait_for(stream::CuStream, event::CuEvent) = kerna_stream_wait_event(stream, event)
wait_for(stream::CuStream, other::CuStream) = kerna_stream_wait_stream(stream, other)

"""
    elapsed(start::CuEvent, stop::CuEvent)
    elapsed(f, stream = Kerna.default_stream())

The device's seconds between two events, or for the work that `f()` gives a stream. Waits for it.
"""
function elapsed(start::CuEvent, stop::CuEvent)
    foreach(synchronize, (start, stop))
    return kerna_event_elapsed(start, stop)
end

function elapsed(f::Function, stream::CuStream = default_stream())
    return freeing(CuEvent(stream)) do start
        f()
        freeing(stop -> elapsed(start, stop), CuEvent(stream))
    end
end
