// The sub-buffers by which kernels take views of one buffer.
//
// NVIDIA's driver ties a new sub-buffer to an older one that holds its first byte, and crashes if
// the older is destroyed first. A driver destroys a released one when its commands end, which is
// oldest first. So they are kept, and destroyed newest first once nothing uses them.
#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "backends/opencl/driver.hpp"
#include "core/backend.hpp"

namespace kerna::opencl {

// One lock must be held from make_room() to note_launch().
class SubBuffers {
 public:
  ~SubBuffers() { drop(); }

  // Bounds what a program with ever new views can take. When full, this waits for their launches.
  void make_room();
  cl_mem get(cl_mem whole, const backend::Span& span);
  void note_launch(cl_command_queue queue, std::shared_ptr<_cl_event> launch);

  // For the end of the buffer. This waits only for launches on views that overlap.
  void drop() noexcept;

 private:
  bool has_overlap() const;
  void clear() noexcept;

  std::vector<Owned<cl_mem>> by_age_;
  std::map<std::pair<uint64_t, uint64_t>, cl_mem> by_span_;
  std::map<cl_command_queue, std::shared_ptr<_cl_event>> last_launches_;
};

}  // namespace kerna::opencl
