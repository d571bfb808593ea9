// Stream capture, which turns the work given to streams into a graph's nodes.
#pragma once

#include <thread>

#include "streams.hpp"

namespace kerna::cudart {

struct Capture {
  cudaGraph_t graph;
  bool owns_graph;
  const CudaStream* origin;
  cudaStreamCaptureMode mode;
  unsigned long long id;
  std::thread::id thread = std::this_thread::get_id();
  bool is_spoiled = false;
};

void capture_work(CudaStream& stream, const Work& work);

// Has the stream's later work follow those nodes, in that capture.
void join_capture(CudaStream& stream, const std::shared_ptr<Capture>& capture,
                  const std::vector<cudaGraphNode_t>& nodes);

// Fails, and so will all later work in the capture.
[[noreturn]] void spoil(Capture& capture, cudaError_t code, const char* message);
void require_intact(const Capture& capture);

// For a call that would wait for a captured stream.
void refuse_during_any_capture();
// For one, such as cudaMalloc, that a replay would not repeat. The modes of capture decide.
void refuse_unsafe_call();

}  // namespace kerna::cudart
