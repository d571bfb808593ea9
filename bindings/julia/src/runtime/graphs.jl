"""Work that [`capture`](@ref) has recorded, for [`launch`](@ref) to replay."""
mutable struct CuGraph
    const handle::kerna_graph
    const device::CuDevice
    @atomic is_freed::Bool
    CuGraph(handle::kerna_graph, dev::CuDevice) = owned(new(handle, dev, false))
end
@owns CuGraph graph

device(graph::CuGraph) = graph.device

Base.show(io::IO, graph::CuGraph) = print(io, "CuGraph(", graph.device, freed_note(graph), ")")

"""
    capture(f, stream = Kerna.default_stream()) -> CuGraph

Records, and does not run, the launches, fills, copies between `CuArray`s and BLAS calls that `f()`
gives the stream. They are checked now, and the graph keeps alive what they use.
"""
function capture(f, stream::CuStream = default_stream())
    keep_work(f, stream)
    return CuGraph(kerna_graph_end(stream), stream.device)
end

"""
    Kerna.update!(f, graph::CuGraph, stream = Kerna.default_stream(); index = 1) -> graph

`f()` gives the stream one launch, which is checked and does not run. For later replays, it replaces
the graph's launch number `index` of a kernel of that name.
"""
function update!(f, graph::CuGraph, stream::CuStream = default_stream(); index::Integer = 1)
    1 <= index <= typemax(UInt32) || throw(ArgumentError("launches are numbered from 1, not $index"))
    keep_work(f, stream)
    kerna_graph_update(graph, index - 1, stream)
    return graph
end

function keep_work(f, stream::CuStream)
    kerna_graph_begin(stream)
    try
        f()
    catch
        kerna_graph_release(kerna_graph_end(stream))
        rethrow()
    end
end

"""
    launch(graph::CuGraph; stream = nothing)

Replays recorded work, without waiting.
"""
function launch(graph::CuGraph; stream::OptionalStream = nothing)
    return kerna_graph_launch(graph, or_default(stream))
end
