// Which memory lies at an address, for checked kernels. They read the map as they run, so a launch
// copies nothing.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "core/backend.hpp"
#include "ptx/interface.h"

namespace kerna::opencl {

class MemoryList {
 public:
  // Kerna's own memory, which overlaps no other such.
  void add(const backend::Memory& memory);
  // Someone else's, of which only a view is known.
  void add_wrapped(const backend::Memory& memory);
  // Makes those bytes of wrapped memory count as Kerna's own, unless some of them already do.
  void add_pinned(const backend::Memory& memory, const backend::Span& span);
  void remove(const backend::Memory& memory);
  // It now holds an array of that many bytes.
  void resize(const backend::Memory& memory, uint64_t bytes);

  // Addresses that are Kerna's alone, so that one there is either in an array or a mistake.
  void add_arena(const backend::Span& span);
  void remove_arena(const backend::Span& span);

  // The array of Kerna's own that has the address, or ends at it.
  std::optional<backend::Span> find(uint64_t address);
  std::vector<backend::Span> spans();

  // Tells a launch where the map is, and which arrays are older than it.
  void describe(ptx::LaunchHeader& header);

 private:
  // Sorted. A kernel may still be reading the room that it has outgrown, so that is kept.
  class Table {
   public:
    explicit Table(ptx::Extents& published) : published_(published) {}

    std::span<ptx::Extent> entries() { return std::span(rooms_.back()).first(published_.count); }
    // The last that starts at or below the address; null if there is none.
    ptx::Extent* find(uint64_t address);
    void insert(const ptx::Extent& extent);
    void erase(uint64_t first);

   private:
    ptx::Extents& published_;
    std::deque<std::vector<ptx::Extent>> rooms_{1};
  };

  class Change;

  std::mutex mutex_;
  ptx::AddressMap map_{};
  Table blocks_{map_.blocks};
  Table arenas_{map_.arenas};
  uint64_t serial_ = 0;
  std::set<const backend::Memory*> wrapped_;
  std::map<const backend::Memory*, uint64_t> pinned_;  // where each starts
};

}  // namespace kerna::opencl
