#pragma once

#include "streams.hpp"

namespace kerna::cudart {

// What a cudaEvent_t stands for.
struct CudaEvent {
  unsigned flags;
  std::shared_ptr<Event> recorded;  // null until it has been

  // If it was last recorded in a capture, in place of that.
  std::weak_ptr<Capture> capture;
  std::vector<cudaGraphNode_t> frontier;
};

cudaEvent_t create_event(unsigned flags);
std::shared_ptr<CudaEvent> find_event(cudaEvent_t handle);

}  // namespace kerna::cudart
