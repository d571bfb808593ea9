"""
    CuStream()
    CuStream(f)

A new queue of work in this task's context; with `f`, it lasts while `f(stream)` runs. Streams may
overlap, except that two uses of the same bytes, one of them a write, keep the order of their calls.
"""
mutable struct CuStream
    const handle::kerna_stream
    const device::CuDevice
    @atomic is_freed::Bool
    CuStream(handle::kerna_stream, dev::CuDevice) = owned(new(handle, dev, false))
end
@owns CuStream stream

CuStream(ctx::CuContext = context()) = CuStream(kerna_stream_create(ctx), ctx.device)
CuStream(f::Function) = freeing(f, CuStream())

"""`nothing` is the default stream of the context that made the function, array or graph."""
const OptionalStream = Union{CuStream,Nothing}

or_default(stream::CuStream) = stream
or_default(::Nothing) = kerna_stream(C_NULL)

"""The stream where a context's work goes unless another is named."""
default_stream(ctx::CuContext = context()) = CuStream(kerna_context_get_stream(ctx), ctx.device)

"""
    unsafe_wrap(CuStream, native::Ptr)

Adopts another library's `CUstream` or `cl_command_queue`, which must outlive the result.
"""
function Base.unsafe_wrap(::Type{CuStream}, native::Ptr)
    return CuStream(kerna_stream_wrap(context(), native), device())
end

"""The driver's handle for a context or stream, such as a `CUstream`. Keep the object alive."""
native(stream::CuStream) = kerna_stream_get_native(stream)
native(ctx::CuContext) = kerna_context_get_native(ctx)

Base.show(io::IO, stream::CuStream) = print(io, "CuStream(", stream.device, freed_note(stream), ")")

"""
    CuEvent(stream = Kerna.default_stream())

An event that happens when the work given to the stream so far has ended.
"""
mutable struct CuEvent
    const handle::kerna_event
    @atomic is_freed::Bool
    CuEvent(stream::CuStream) = owned(new(kerna_event_record(stream), false))
end
@owns CuEvent event

CuEvent() = freeing(CuEvent, default_stream())

Base.show(io::IO, event::CuEvent) = print(io, "CuEvent(", (@atomic event.is_freed) ? "freed)" : ")")

synchronize_for(ctx::CuContext, ns, retry) = kerna_context_synchronize_for(ctx, ns; retry)
synchronize_for(stream::CuStream, ns, retry) = kerna_stream_synchronize_for(stream, ns; retry)
synchronize_for(event::CuEvent, ns, retry) = kerna_event_synchronize_for(event, ns; retry)

"""
    synchronize(context | stream | event | array = context())

Waits for its work to end. Other tasks, the collector and Ctrl-C go on working meanwhile.
"""
synchronize(object = context()) = synchronize_for(object, WAIT_SLICE, keep_waiting)

"""
    isready(context | stream | event)

Whether [`synchronize`](@ref) would return at once.
"""
function Base.isready(object::Union{CuContext,CuStream,CuEvent})
    try
        synchronize_for(object, 0, CAPI.never)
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

"""Work that [`capture`](@ref) has recorded, for [`launch`](@ref) to replay."""
mutable struct CuGraph
    const handle::kerna_graph
    const device::CuDevice
    @atomic is_freed::Bool
    CuGraph(handle::kerna_graph, dev::CuDevice) = owned(new(handle, dev, false))
end
@owns CuGraph graph

Base.show(io::IO, graph::CuGraph) = print(io, "CuGraph(", graph.device, freed_note(graph), ")")

"""
    capture(f, stream = Kerna.default_stream()) -> CuGraph

Records, and does not run, the launches, fills, copies between `CuArray`s and BLAS calls that `f()`
gives the stream. They are checked now, and the graph keeps alive what they use.
"""
function capture(f, stream::CuStream = default_stream())
    kerna_graph_begin(stream)
    try
        f()
    catch
        kerna_graph_release(kerna_graph_end(stream))
        rethrow()
    end
    return CuGraph(kerna_graph_end(stream), stream.device)
end

"""
    Kerna.nvtx_range(f, name)

Calls `f()` inside a named range, which profilers such as Nsight Systems show.
"""
function nvtx_range(f, name::AbstractString)
    task = current_task()
    was_sticky = task.sticky
    kerna_range_push(name)
    task.sticky = true  # A range belongs to a thread.
    try
        return f()
    finally
        kerna_range_pop()
        task.sticky = was_sticky
    end
end
