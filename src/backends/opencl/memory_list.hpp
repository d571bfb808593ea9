// All the memory that has an address, which a checked kernel may reach through a pointer.
#pragma once

#include <mutex>
#include <set>
#include <vector>

#include "core/backend.hpp"

namespace kerna::opencl {

class MemoryList {
 public:
  void add(const backend::Memory& memory);
  void remove(const backend::Memory& memory);
  std::vector<backend::Span> spans();

 private:
  std::mutex mutex_;
  std::set<const backend::Memory*> all_;
};

}  // namespace kerna::opencl
