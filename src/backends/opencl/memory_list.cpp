#include "backends/opencl/memory_list.hpp"

#include <algorithm>
#include <atomic>

namespace kerna::opencl {

// While it lives, the map's version is odd.
class MemoryList::Change {
 public:
  explicit Change(MemoryList& list) : lock_(list.mutex_), version_(list.map_.version) {
    ++version_;
  }
  Change(const Change&) = delete;
  Change& operator=(const Change&) = delete;
  ~Change() { ++version_; }

 private:
  const std::lock_guard<std::mutex> lock_;
  const std::atomic_ref<uint64_t> version_;
};

ptx::Extent* MemoryList::Table::find(uint64_t address) {
  const std::span<ptx::Extent> all = entries();
  const auto next = std::ranges::upper_bound(all, address, {}, &ptx::Extent::first);
  return next == all.begin() ? nullptr : &next[-1];
}

void MemoryList::Table::insert(const ptx::Extent& extent) {
  if (published_.count == rooms_.back().size()) {
    std::vector<ptx::Extent> larger(2 * published_.count + 64);
    std::ranges::copy(entries(), larger.begin());
    published_.entries = reinterpret_cast<uintptr_t>(rooms_.emplace_back(std::move(larger)).data());
  }
  const auto at = std::ranges::upper_bound(entries(), extent.first, {}, &ptx::Extent::first);
  // A kernel reads the count first, so that never exceeds the room that it then finds.
  ++std::atomic_ref(published_.count);
  std::shift_right(at, entries().end(), 1);
  *at = extent;
}

void MemoryList::Table::erase(uint64_t first) {
  ptx::Extent* const found = find(first);
  if (!found || found->first != first) return;
  std::shift_left(found, entries().data() + published_.count, 1);
  --published_.count;
}

void MemoryList::add(const backend::Memory& memory) {
  const Change change(*this);
  const uint64_t end = memory.address + memory.bytes;
  blocks_.insert({memory.address, end, end});
}

void MemoryList::add_wrapped(const backend::Memory& memory) {
  const std::lock_guard lock(mutex_);
  wrapped_.insert(&memory);
}

void MemoryList::add_pinned(const backend::Memory& memory, const backend::Span& span) {
  const Change change(*this);
  const ptx::Extent* const below = blocks_.find(span.last - 1);
  if (below && below->end > span.first) return;
  pinned_[&memory] = span.first;
  wrapped_.erase(&memory);
  blocks_.insert({span.first, span.last, span.last, ++serial_});
}

void MemoryList::remove(const backend::Memory& memory) {
  const Change change(*this);
  if (const auto pinned = pinned_.extract(&memory)) return blocks_.erase(pinned.mapped());
  if (wrapped_.erase(&memory) == 0) blocks_.erase(memory.address);
}

void MemoryList::resize(const backend::Memory& memory, uint64_t bytes) {
  const Change change(*this);
  ptx::Extent* const block = blocks_.find(memory.address);
  if (!block || block->first != memory.address) return;
  block->last = block->first + bytes;
  block->serial = ++serial_;
}

void MemoryList::add_arena(const backend::Span& span) {
  const Change change(*this);
  arenas_.insert({span.first, span.last, span.last});
}

void MemoryList::remove_arena(const backend::Span& span) {
  const Change change(*this);
  arenas_.erase(span.first);
}

std::optional<backend::Span> MemoryList::find(uint64_t address) {
  const std::lock_guard lock(mutex_);
  const ptx::Extent* const block = blocks_.find(address);
  if (!block || address > block->end) return std::nullopt;
  return backend::Span{block->first, block->last};
}

std::vector<backend::Span> MemoryList::spans() {
  const std::lock_guard lock(mutex_);
  std::vector<backend::Span> spans;
  spans.reserve(map_.blocks.count + wrapped_.size());
  for (const ptx::Extent& block : blocks_.entries()) spans.push_back({block.first, block.last});
  for (const auto* memory : wrapped_) {
    spans.push_back({memory->address, memory->address + memory->bytes});
  }
  return spans;
}

void MemoryList::describe(ptx::LaunchHeader& header) {
  const std::lock_guard lock(mutex_);
  header.address_map = reinterpret_cast<uintptr_t>(&map_);
  header.serial = serial_;
}

}  // namespace kerna::opencl
