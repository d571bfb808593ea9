#include "capture.hpp"

#include <algorithm>
#include <set>

#include "graph.hpp"

namespace kerna::cudart {
namespace {

std::vector<std::weak_ptr<Capture>>& captures = *new std::vector<std::weak_ptr<Capture>>;
unsigned long long last_capture_id = 0;
thread_local cudaStreamCaptureMode threads_mode = cudaStreamCaptureModeGlobal;

template <class Forbids>
void refuse_during_capture(Forbids forbids) {
  std::erase_if(captures, [](const auto& capture) { return capture.expired(); });
  for (const auto& held : captures) {
    if (const auto capture = held.lock(); forbids(*capture)) {
      spoil(*capture, cudaErrorStreamCaptureUnsupported,
            "this cannot be called while a stream is being captured.");
    }
  }
}

void add_to_frontier(CudaStream& stream, std::span<const cudaGraphNode_t> nodes) {
  for (const cudaGraphNode_t node : nodes) {
    if (std::ranges::count(stream.frontier, node) == 0) stream.frontier.push_back(node);
  }
}

// Into a new graph, if that is null.
void begin_capture(cudaStream_t handle, cudaGraph_t graph, std::span<const cudaGraphNode_t> nodes,
                   cudaStreamCaptureMode mode) {
  const auto stream = find_stream(handle);
  if (is_legacy(*stream)) {
    fail(cudaErrorStreamCaptureUnsupported, "the legacy default stream cannot be captured.");
  }
  if (stream->capture) fail(cudaErrorIllegalState, "the stream is already being captured.");
  if (graph) require_nodes_of(graph, nodes);
  stream->capture = std::make_shared<Capture>(
      Capture{graph ? graph : create_graph(), !graph, stream.get(), mode, ++last_capture_id});
  stream->frontier.assign(nodes.begin(), nodes.end());
  captures.push_back(stream->capture);
}

std::set<cudaGraphNode_t> with_ancestors(std::vector<cudaGraphNode_t> pending) {
  std::set<cudaGraphNode_t> found;
  while (!pending.empty()) {
    const cudaGraphNode_t node = pending.back();
    pending.pop_back();
    if (!found.insert(node).second) continue;
    std::ranges::copy(find_node(node)->dependencies, std::back_inserter(pending));
  }
  return found;
}

cudaGraph_t end_capture(CudaStream& origin) {
  const auto capture = origin.capture;
  if (!capture) fail(cudaErrorIllegalState, "the stream is not being captured.");
  if (capture->origin != &origin) {
    spoil(*capture, cudaErrorStreamCaptureUnmatched, "the capture began on another stream.");
  }
  if (capture->mode != cudaStreamCaptureModeRelaxed &&
      capture->thread != std::this_thread::get_id()) {
    spoil(*capture, cudaErrorStreamCaptureWrongThread, "the capture began on another thread.");
  }
  const std::set<cudaGraphNode_t> joined = with_ancestors(origin.frontier);
  bool is_joined = true;
  for (const auto& stream : all_streams()) {
    if (stream->capture != capture) continue;
    for (const cudaGraphNode_t node : stream->frontier) is_joined &= joined.contains(node);
    stream->capture = nullptr;
  }
  if (is_joined && !capture->is_spoiled) return capture->graph;
  if (capture->owns_graph) destroy_graph(capture->graph);
  require_intact(*capture);
  fail(cudaErrorStreamCaptureUnjoined,
       "another stream has captured work that this one never waited for.");
}

cudaStreamCaptureStatus status_of(const CudaStream& stream) {
  const auto is_followed = [](const auto& other) { return other->capture && other->is_blocking(); };
  if (is_legacy(stream) && std::ranges::any_of(all_streams(), is_followed))
    fail(cudaErrorStreamCaptureImplicit);
  return !stream.capture              ? cudaStreamCaptureStatusNone
         : stream.capture->is_spoiled ? cudaStreamCaptureStatusInvalidated
                                      : cudaStreamCaptureStatusActive;
}

}  // namespace

void capture_work(CudaStream& stream, const Work& work) {
  require_intact(*stream.capture);
  stream.frontier = {add_node(stream.capture->graph, stream.frontier, work)};
}

void join_capture(CudaStream& stream, const std::shared_ptr<Capture>& capture,
                  const std::vector<cudaGraphNode_t>& nodes) {
  require_intact(*capture);
  if (is_legacy(stream)) {
    spoil(*capture, cudaErrorStreamCaptureImplicit, "the default stream cannot join a capture.");
  }
  if (stream.capture && stream.capture != capture) {
    spoil(*stream.capture, cudaErrorStreamCaptureMerge, "the event is part of another capture.");
  }
  if (!std::exchange(stream.capture, capture)) stream.frontier.clear();
  add_to_frontier(stream, nodes);
}

void spoil(Capture& capture, cudaError_t code, const char* message) {
  capture.is_spoiled = true;
  fail(code, message);
}

void require_intact(const Capture& capture) {
  if (capture.is_spoiled) fail(cudaErrorStreamCaptureInvalidated);
}

void refuse_during_any_capture() {
  refuse_during_capture([](const Capture&) { return true; });
}

void refuse_unsafe_call() {
  if (threads_mode == cudaStreamCaptureModeRelaxed) return;
  refuse_during_capture([](const Capture& capture) {
    return capture.thread == std::this_thread::get_id()
               ? capture.mode != cudaStreamCaptureModeRelaxed
               : capture.mode == cudaStreamCaptureModeGlobal && capture.mode == threads_mode;
  });
}

}  // namespace kerna::cudart

using namespace kerna::cudart;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return call([&] { begin_capture(stream, nullptr, {}, mode); });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t* dependencies,
                                          const cudaGraphEdgeData*, size_t numDependencies,
                                          cudaStreamCaptureMode mode) {
  return call([&] {
    find_graph(graph);
    begin_capture(stream, graph, listed(dependencies, numDependencies), mode);
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  return call([&] {
    if (pGraph) *pGraph = nullptr;
    const cudaGraph_t graph = end_capture(*find_stream(stream));
    if (pGraph) *pGraph = graph;
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return query([&] { std::swap(at(mode), threads_mode); });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* pCaptureStatus) {
  return call([&] { at(pCaptureStatus) = status_of(*find_stream(stream)); });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream,
                                     cudaStreamCaptureStatus* captureStatus_out,
                                     unsigned long long* id_out, cudaGraph_t* graph_out,
                                     const cudaGraphNode_t** dependencies_out,
                                     const cudaGraphEdgeData** edgeData_out,
                                     size_t* numDependencies_out) {
  return call([&] {
    const auto found = find_stream(stream);
    at(captureStatus_out) = status_of(*found);
    if (*captureStatus_out != cudaStreamCaptureStatusActive) return;
    found->plain_edges.resize(found->frontier.size());
    if (id_out) *id_out = found->capture->id;
    if (graph_out) *graph_out = found->capture->graph;
    if (dependencies_out) *dependencies_out = found->frontier.data();
    if (edgeData_out) *edgeData_out = found->plain_edges.data();
    if (numDependencies_out) *numDependencies_out = found->frontier.size();
  });
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t* dependencies,
                                                const cudaGraphEdgeData*, size_t numDependencies,
                                                unsigned flags) {
  return call([&] {
    require_flags(flags, cudaStreamSetCaptureDependencies);
    const auto found = find_stream(stream);
    if (!found->capture) fail(cudaErrorIllegalState, "the stream is not being captured.");
    // The list may be the frontier itself.
    const auto given = listed(dependencies, numDependencies);
    const std::vector<cudaGraphNode_t> nodes(given.begin(), given.end());
    require_nodes_of(found->capture->graph, nodes);
    if (flags) found->frontier.clear();
    add_to_frontier(*found, nodes);
  });
}
