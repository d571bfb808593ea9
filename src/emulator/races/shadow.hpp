// What the race detector remembers of the memory that one launch has touched.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>

#include "backends/opencl/unwritten.hpp"
#include "ptx/lower/step.hpp"

namespace kerna::races {

// An access's Kind in the low bits, and its time above them. 0 for none.
using Stamp = uint32_t;
enum Kind : Stamp {
  writes = 1,
  strong = 2,    // volatile or atomic
  narrow = 4,    // and only for its own block
  observes = 8,  // it is strong, and its thread heeds what it read
};
constexpr unsigned kind_bits = 4;

// Three accesses to one element: the last plain write, the latest of all others, and the one of the
// rest that is furthest from the latest. Barriers nest, so a thread that they order after those two
// is ordered after all.
struct Cell {
  enum Slot : unsigned { written, furthest, latest };

  uint32_t thread(unsigned slot) const { return threads >> 10 * slot & 1023; }
  void set(unsigned slot, Stamp stamp, uint32_t thread) {
    stamps[slot] = stamp;
    threads = (threads & ~(1023U << 10 * slot)) | thread << 10 * slot;
  }

  std::array<Stamp, 3> stamps;
  uint32_t threads;
};

constexpr uint64_t page_bytes = opencl::UnwrittenArray::page_bytes;

// A page has a Cell for each element, of the size of the smallest access to it so far.
class Page {
 public:
  Page() = default;
  Page(const Page&) = delete;
  Page& operator=(const Page&) = delete;
  ~Page();

  bool has_cells_for(unsigned shift) const { return shift_ <= shift; }
  bool has_cells_of(unsigned shift) const { return shift_ == shift; }
  uint64_t cell_bytes() const { return uint64_t{1} << shift_; }
  void make_cells_for(unsigned shift);
  std::span<Cell> cells(uint64_t at, uint64_t bytes) const {
    return {cells_ + (at % page_bytes >> shift_),
            std::min(bytes, page_bytes - at % page_bytes) >> shift_};
  }

  opencl::UnwrittenArray::Bits written{};
  ptx::Space space = ptx::Space::global;

 private:
  Cell* cells_ = nullptr;
  unsigned shift_ = UINT32_MAX;
};

// In a loop with the grid's stride, each access is to another page, so a look-up must be quick.
class PageTable {
 public:
  // Null until the caller makes the page.
  std::unique_ptr<Page>& operator[](uint64_t at) {
    return directories_[at / directory_bytes][at % directory_bytes / page_bytes];
  }

  void for_each(const auto& visit) const {
    for (const auto& [number, pages] : directories_) {
      for (size_t i = 0; i < pages.size(); ++i) {
        if (pages[i]) visit(number * directory_bytes + i * page_bytes, *pages[i]);
      }
    }
  }

 private:
  static constexpr uint64_t directory_bytes = 512 * page_bytes;

  std::unordered_map<uint64_t, std::array<std::unique_ptr<Page>, directory_bytes / page_bytes>>
      directories_;
};

}  // namespace kerna::races
