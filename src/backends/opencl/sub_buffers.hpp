// The sub-buffers by which kernels take views of a buffer.
//
// NVIDIA's driver ties a new sub-buffer to an older one that holds its first byte, and crashes if
// the older is destroyed first. A driver destroys a released one when its commands end, which is
// oldest first. So they are kept, and destroyed newest first once nothing uses them. A buffer may
// be wrapped any number of times, so all the memory that stands for it shares one family of them.
#pragma once

#include <memory>

#include "backends/opencl/driver.hpp"
#include "core/backend.hpp"

namespace kerna::opencl {

// One memory's share in its buffer's family. Core destroys memory only after its work has ended, so
// the last share to go need not wait.
//
// The target's lock must be held from make_room() to note_launch().
class SubBuffers {
 public:
  SubBuffers() = default;
  SubBuffers(const SubBuffers&) = delete;
  SubBuffers& operator=(const SubBuffers&) = delete;
  ~SubBuffers();

  // Comes before the other calls, and may be repeated.
  void join(cl_mem whole);
  // For memory that was wrapped as a sub-buffer, which must then outlast those made within it.
  void set_wrapped(cl_mem sub_buffer, const backend::Span& span);

  // Bounds what a program with ever new views can take. When full, this waits for their launches.
  void make_room();
  cl_mem get(cl_mem whole, const backend::Span& span);
  void note_launch(cl_command_queue queue, std::shared_ptr<_cl_event> launch);

 private:
  struct Family;
  struct Families;
  static Families& families();

  Family* family_ = nullptr;
  Owned<cl_mem> wrapped_;
  backend::Span wrapped_span_;
};

}  // namespace kerna::opencl
