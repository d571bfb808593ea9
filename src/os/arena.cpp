#include "os/arena.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>

#include "os/process.hpp"
#include "support/error.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

namespace kerna {
namespace {

constexpr uint64_t widest_margin = uint64_t{16} << 32;  // 2^32 elements of 16 bytes
constexpr uint64_t narrowest_margin = 64 << 10;
constexpr uint64_t largest_usual_body = 2 * widest_margin;

uint64_t page_bytes() { return static_cast<uint64_t>(getpagesize()); }

uint64_t whole_pages(uint64_t bytes) {
  return (bytes + page_bytes() - 1) / page_bytes() * page_bytes();
}

void advise(uint64_t first, uint64_t bytes, int advice) {
  madvise(reinterpret_cast<void*>(first), bytes, advice);
}

// Pages that are never touched still count against the process's limits, and against the whole
// machine's if it does not overcommit.
uint64_t affordable_margin() {
  constexpr uint64_t share = 256;
  const uint64_t margin = std::min(widest_margin, address_space_limit() / share);
  const bool is_strict = std::ifstream("/proc/sys/vm/overcommit_memory").get() == '2';
  return std::max(is_strict ? std::min<uint64_t>(margin, 8 << 20) : margin, narrowest_margin);
}

// Zero if the system refuses. The first and last page stay out of reach, so that a loop which
// crosses a whole margin stops there.
uint64_t map_region(uint64_t bytes) {
  void* const start =
      mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return 0;
  const auto first = reinterpret_cast<uint64_t>(start);
  munlock(start, bytes);  // After mlockall, every page would be given memory.
  advise(first, bytes, MADV_NOHUGEPAGE);
  advise(first, bytes, MADV_DONTDUMP);
  char* const inside = static_cast<char*>(start) + page_bytes();
  if (mprotect(inside, bytes - 2 * page_bytes(), PROT_READ | PROT_WRITE) != 0) {
    munmap(start, bytes);
    return 0;
  }
  // Huge pages split the mapping, and vm.max_map_count counts the parts. Linux can join them again
  // only if it was written before its first split.
  *static_cast<volatile char*>(inside) = 0;
  return first;
}

}  // namespace

// A margin, a body and a margin. The body is dealt out by best fit.
class Arena::Region {
 public:
  Region(uint64_t start, uint64_t margin, uint64_t body)
      : first(start), last(start + body + 2 * margin), margin_(margin) {
    add_free(first + margin, body);
  }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() { munmap(reinterpret_cast<void*>(first), last - first); }

  // A block and its gap. The odd pages keep equal blocks out of each other's cache sets.
  static uint64_t extent_of(uint64_t bytes, uint64_t margin) {
    const uint64_t widest = margin / 1024;
    return whole_pages(bytes + std::min(bytes, widest) + std::min(17 * page_bytes(), widest));
  }
  uint64_t extent_of(uint64_t bytes) const { return extent_of(bytes, margin_); }

  bool is_empty() const { return blocks_ == 0; }

  // Zero if there is no room.
  uint64_t take(uint64_t bytes) {
    const uint64_t extent = extent_of(bytes);
    const auto fit = by_size_.lower_bound({extent, 0});
    if (fit == by_size_.end()) return 0;
    const auto [size, start] = *fit;
    if (size > extent) add_free(start + extent, size - extent);
    remove_free(by_start_.find(start));
    ++blocks_;
    return start;
  }

  void put_back(uint64_t start, uint64_t bytes) {
    --blocks_;
    uint64_t end = start + extent_of(bytes);
    if (const auto after = by_start_.find(end); after != by_start_.end()) {
      end += after->second;
      remove_free(after);
    }
    if (auto before = by_start_.lower_bound(start); before != by_start_.begin()) {
      --before;
      if (before->first + before->second == start) {
        start = before->first;
        remove_free(before);
      }
    }
    add_free(start, end - start);
  }

  const uint64_t first;
  const uint64_t last;

 private:
  void add_free(uint64_t start, uint64_t size) {
    by_start_.emplace(start, size);
    by_size_.emplace(size, start);
  }

  void remove_free(std::map<uint64_t, uint64_t>::iterator range) {
    by_size_.erase({range->second, range->first});
    by_start_.erase(range);
  }

  const uint64_t margin_;
  uint64_t blocks_ = 0;
  // The free ranges.
  std::map<uint64_t, uint64_t> by_start_;
  std::set<std::pair<uint64_t, uint64_t>> by_size_;
};

Arena::Arena(Watcher watcher) : watcher_(std::move(watcher)) {}

Arena::~Arena() = default;

Arena::Block Arena::allocate(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  uint64_t start = 0;
  for (auto region = regions_.begin(); start == 0 && region != regions_.end(); ++region) {
    start = region->take(bytes);
  }
  if (start == 0) start = add_region(bytes).take(bytes);
  Block block(reinterpret_cast<void*>(start), {this, bytes});
  advise_huge_pages(block.get(), bytes);
  ASAN_POISON_MEMORY_REGION(reinterpret_cast<void*>(start + bytes), narrowest_margin / 1024);
  return block;
}

Arena::Region& Arena::add_region(uint64_t bytes) {
  for (uint64_t wish = affordable_margin(); wish >= narrowest_margin; wish /= 2) {
    const uint64_t margin = whole_pages(wish) + page_bytes();
    const uint64_t body =
        std::max(Region::extent_of(bytes, margin), std::min(16 * margin, largest_usual_body));
    if (const uint64_t start = map_region(body + 2 * margin)) {
      Region& region = regions_.emplace_back(start, margin, body);
      watcher_(region.first, region.last, true);
      return region;
    }
  }
  fail(KERNA_ERROR_OUT_OF_MEMORY, "out of memory: the system will not map {}.", byte_count(bytes));
}

void Arena::Freer::operator()(void* start) const noexcept {
  const auto address = reinterpret_cast<uint64_t>(start);
  ASAN_UNPOISON_MEMORY_REGION(reinterpret_cast<void*>(address + bytes), narrowest_margin / 1024);
  const std::lock_guard lock(arena->mutex_);
  const auto region = std::ranges::find_if(arena->regions_, [&](const Region& candidate) {
    return candidate.first <= address && address < candidate.last;
  });
  advise(address, region->extent_of(bytes), MADV_DONTNEED);
  advise(address, whole_pages(bytes), MADV_NOHUGEPAGE);
  region->put_back(address, bytes);
  if (!region->is_empty()) return;
  arena->watcher_(region->first, region->last, false);
  arena->regions_.erase(region);
}

}  // namespace kerna
