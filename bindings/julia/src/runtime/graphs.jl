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
    launch(graph::CuGraph; stream = nothing)

Replays recorded work, without waiting.
"""
function launch(graph::CuGraph; stream::OptionalStream = nothing)
    return kerna_graph_launch(graph, or_default(stream))
end
