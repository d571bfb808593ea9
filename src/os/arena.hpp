// Memory for a CPU's arrays, kept away from the process's heap.
//
// A kernel in OpenCL C cannot be checked, and one that runs past its array would overwrite whatever
// malloc had put there. So blocks come from regions of address space that hold nothing else. Each
// block is followed by a gap, and each region has a margin on both sides that is as wide as a
// 32-bit index can reach. All of that may be read and written, and takes no memory until it is.
// Where address space is rationed, as by `ulimit -v`, gaps and margins are narrower.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

namespace kerna {

class Arena {
 public:
  // Gives a block back, from any thread.
  struct Freer {
    void operator()(void* start) const noexcept;

    Arena* arena;
    uint64_t bytes;
  };
  using Block = std::unique_ptr<void, Freer>;

  // Told of each region, margins included, once it is mapped and before it is unmapped.
  using Watcher = std::function<void(uint64_t first, uint64_t last, bool is_mapped)>;

  explicit Arena(Watcher watcher);
  ~Arena();

  // The block starts on a page. Fails if there is no room for it.
  Block allocate(uint64_t bytes);

 private:
  class Region;

  Region& add_region(uint64_t bytes);

  const Watcher watcher_;
  std::mutex mutex_;
  std::list<Region> regions_;
};

}  // namespace kerna
