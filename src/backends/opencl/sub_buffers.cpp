#include "backends/opencl/sub_buffers.hpp"

#include <algorithm>

namespace kerna::opencl {

void SubBuffers::make_room() {
  // A launch on NVIDIA's driver slows as its buffer's sub-buffers grow in number.
  constexpr size_t max_kept = 256;
  if (by_age_.size() < max_kept && last_launches_.size() < max_kept) return;
  for (const auto& [queue, launch] : last_launches_) {
    const cl_event event = launch.get();
    check(cl.clWaitForEvents(1, &event), "pass a view");
  }
  clear();
}

cl_mem SubBuffers::get(cl_mem whole, const backend::Span& span) {
  const std::pair key(span.first, span.last);
  if (const auto kept = by_span_.find(key); kept != by_span_.end()) return kept->second;
  const cl_buffer_region region{span.first, span.size()};
  Owned<cl_mem> made(create("pass a view", cl.clCreateSubBuffer, whole, cl_mem_flags{0},
                            cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &region));
  return by_span_[key] = by_age_.emplace_back(std::move(made)).get();
}

void SubBuffers::note_launch(cl_command_queue queue, std::shared_ptr<_cl_event> launch) {
  last_launches_[queue] = std::move(launch);
}

// Pooled memory is idle by now. Only a wrapped buffer can end while it is in use.
void SubBuffers::drop() noexcept {
  if (has_overlap()) {
    for (const auto& [queue, launch] : last_launches_) {
      const cl_event event = launch.get();
      cl.clWaitForEvents(1, &event);  // A launch that failed has ended too.
    }
  }
  clear();
}

bool SubBuffers::has_overlap() const {
  const auto overlap = [](const auto& earlier, const auto& later) {
    return later.first.first < earlier.first.second;
  };
  return std::ranges::adjacent_find(by_span_, overlap) != by_span_.end();
}

void SubBuffers::clear() noexcept {
  last_launches_.clear();
  by_span_.clear();
  while (!by_age_.empty()) by_age_.pop_back();
}

}  // namespace kerna::opencl
