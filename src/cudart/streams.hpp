// Streams, with the rules of the legacy default stream.
#pragma once

#include <map>

#include "work.hpp"

namespace kerna::cudart {

struct Capture;

// What a cudaStream_t stands for. Its queue keeps no order with others by itself.
struct CudaStream {
  bool is_blocking() const { return (flags & cudaStreamNonBlocking) == 0; }

  Stream queue;
  unsigned flags;
  uint64_t id;

  // If it is blocking: whether it has work that the legacy stream has not waited for, and how much
  // of the legacy stream's work it has waited for.
  bool is_ahead = false;
  uint64_t legacy_work_seen = 0;

  std::shared_ptr<Capture> capture;
  std::vector<cudaGraphNode_t> frontier;       // the captured nodes that its next one follows
  std::vector<cudaGraphEdgeData> plain_edges;  // to them, as the program last read them

  std::map<cudaStreamAttrID, cudaStreamAttrValue> hints;
};

// Whether a null stream means the thread's own; see per_thread.cpp.
inline thread_local bool is_default_per_thread = false;

std::shared_ptr<CudaStream> find_stream(cudaStream_t handle);
std::vector<std::shared_ptr<CudaStream>> all_streams();
bool is_legacy(const CudaStream& stream);

// Enqueues the work in its order; or, during a capture, adds it to the graph.
void submit(cudaStream_t stream, const Work& work);

// Likewise, and then waits for it.
void submit_and_wait(cudaStream_t stream, const Work& work);

}  // namespace kerna::cudart
