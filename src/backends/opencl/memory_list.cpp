#include "backends/opencl/memory_list.hpp"

namespace kerna::opencl {

void MemoryList::add(const backend::Memory& memory) {
  const std::lock_guard lock(mutex_);
  all_.insert(&memory);
}

void MemoryList::remove(const backend::Memory& memory) {
  const std::lock_guard lock(mutex_);
  all_.erase(&memory);
}

std::vector<backend::Span> MemoryList::spans() {
  const std::lock_guard lock(mutex_);
  std::vector<backend::Span> spans;
  spans.reserve(all_.size());
  for (const auto* memory : all_)
    spans.push_back({memory->address, memory->address + memory->bytes});
  return spans;
}

}  // namespace kerna::opencl
